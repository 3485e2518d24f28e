"""The text environment, with the methods of a TextArena one (arXiv 2504.11442)."""

from typing import Any

from truc_env.errors import TrucError, quoted
from truc_env.files import PathLike, append_json
from truc_env.render.prompts import Prompt, prompt, story
from truc_env.render.replies import Exchange, with_replies
from truc_env.rules import Rules, RulesLike
from truc_env.tables.copying import Independent
from truc_env.tables.game import Game
from truc_env.tables.tables import check_episode
from truc_env.views.seat import seat_view


class TextEnv(Independent):
    """With `record`, each finished hand is added to that file, with the replies.

    >>> env = TextEnv("mini", "hand")
    >>> env.reset(num_players=2, seed=0)
    >>> seat, observation = env.get_observation()
    >>> env.step("My cards are poor. [Fold]")[0], env.close()[0][seat]
    (True, -1)
    """

    def __init__(
        self,
        rules: RulesLike = "catalan",
        episode: str = "match",
        *,
        record: PathLike | None = None,
        **options: Any,
    ) -> None:
        self.rules, self._episode = Rules.load(rules, **options), check_episode(episode)
        self._record = record
        self._dealt: Game | None = None
        if record is not None:
            append_json(record, [])

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_record": None}

    def reset(self, num_players: int | None = None, seed: int | None = None) -> None:
        if num_players not in (None, self.rules.players):
            raise TrucError(
                f"{self.rules.name} has {self.rules.players} players, not {quoted(num_players)}. "
                "Change that with TextEnv(players=...)."
            )
        self._dealt = Game(self.rules, self._episode, seed)
        self._exchange: Exchange | None = None
        self._said: dict[int, Exchange] = {}
        counts = {"turn_count": 0, "invalid_move": False, "unreadable": 0, "defaulted": 0}
        self._info: dict[int, dict[str, Any]] = {
            seat: {"role": f"Player {seat}", **counts} for seat in range(self.rules.players)
        }

    @property
    def _game(self) -> Game:
        if self._dealt is None:
            raise TrucError("call reset() first.")
        return self._dealt

    def get_observation(self) -> tuple[int, str]:
        """The seat to move, and all that it needs to know. After the end, seat 0's last hand."""
        game = self._game
        if game.seat is None:
            return 0, "\n".join(story(seat_view(game.hand, 0), self.rules))
        return game.seat, self._asking().question

    def step(self, action: str) -> tuple[bool, dict[str, Any]]:
        """Gives whether the game is over. `reason` in the info says why a reply was not read."""
        game, seat = self._game, self._game.seat
        if seat is None:
            raise TrucError("the game is over. Call reset().")
        if not isinstance(action, str):
            raise TrucError(f"an action is the text of a reply, not {quoted(action)}.")
        exchange, info = self._asking(), self._info[seat]
        fault = exchange.hear(action)
        info["unreadable"] += fault is not None
        if exchange.action is not None:
            info["turn_count"] += 1
            info["defaulted"] += exchange.defaulted
            info["invalid_move"] |= exchange.defaulted
            self._play(exchange, exchange.action)
        return game.over, {} if fault is None else {"reason": str(fault)}

    def close(self) -> tuple[dict[int, int] | None, dict[int, dict[str, Any]]]:
        """Each seat's reward, or None before the end, and its counts."""
        game = self._game
        info = {seat: dict(counts) for seat, counts in self._info.items()}
        if not game.over:
            return None, info
        lead = game.score[0] - game.score[1]
        if self._episode == "match":
            lead = 0 if game.winner is None else 1 - 2 * game.winner
        return {seat: -lead if seat & 1 else lead for seat in info}, info

    def _asking(self) -> Exchange:
        self._exchange = self._exchange or Exchange(self._prompt())
        return self._exchange

    def _prompt(self) -> Prompt:
        return prompt(seat_view(self._game.hand, self._game.seat), self.rules, self._episode)

    def _play(self, exchange: Exchange, action: int) -> None:
        game = self._game
        self._said[len(game.hand.moves)], self._exchange = exchange, None
        game.play(action)
        if game.over or not game.hand.moves:
            said, self._said = self._said, {}
            if self._record is not None and game.last_hand is not None:
                append_json(self._record, [with_replies(game.last_hand.record(), said)])
