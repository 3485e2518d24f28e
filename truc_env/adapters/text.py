"""Views as prompts, and an environment with the methods of a TextArena one (arXiv 2504.11442)."""

from typing import Any

from truc_env.errors import TrucError, check_list, quoted
from truc_env.render.prompts import Prompt, story
from truc_env.render.prompts import prompt as seat_prompt
from truc_env.render.reading import Unreadable
from truc_env.render.replies import Exchange, Replies, Reply, with_replies
from truc_env.rules import Rules, RulesLike
from truc_env.rules.options import most_points
from truc_env.system.files import PathLike, append_json
from truc_env.tables.determinize import determinize
from truc_env.tables.game import Game
from truc_env.tables.tables import Independent, check_episode
from truc_env.views import Views
from truc_env.views.seat import seat_view


def prompts(views: Views, episode: str) -> list[Prompt]:
    if not views.mask.any(axis=1).all():
        raise TrucError("a prompt is for the seat to move, and one of these views is not.")
    seen = (seat_view(determinize(views, row), 0) for row in range(len(views)))
    return [seat_prompt(view, views.rules, episode) for view in seen]


def prompt(views: Views, episode: str = "match") -> list[str]:
    """For each view, what a text agent is asked: the rules, the hand so far and the legal moves."""
    return [each.text for each in prompts(views, check_episode(episode))]


def read_replies(views: Views, replies: list[str]) -> list[int | None]:
    """For each view, the action that its reply chooses, or None if that is no one legal move.

    >>> read_replies(Game("mini", seed=0).view(), ["<think>Or [fold]?</think> I will [raise]."])
    [2]
    """
    actions: list[int | None] = []
    replies = check_list("replies", replies, len(views))
    for asked, reply in zip(prompts(views, "match"), replies, strict=True):
        try:
            actions.append(asked.read(check_reply(reply).text))
        except Unreadable:
            actions.append(None)
    return actions


def check_reply(text: object) -> Reply:
    if not isinstance(text, str):
        raise TrucError(f"a reply must be a string, not {quoted(text)}.")
    return Reply(text)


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
        self._counts = [Replies()] * self.rules.players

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
        exchange = self._asking()
        fault = exchange.hear(check_reply(action))
        if exchange.action is not None:
            self._counts[seat] = self._counts[seat].plus(exchange)
            self._play(exchange, exchange.action)
        return game.over, {} if fault is None else {"reason": str(fault)}

    def close(self) -> tuple[dict[int, int] | None, dict[int, dict[str, Any]]]:
        """Each seat's reward, or None before the end, and its counts.

        A side forfeits if too many of its moves were default moves, whose result is not its own.
        """
        game = self._game
        info = {
            seat: {
                "role": f"Player {seat}",
                "turn_count": counts.decisions,
                "invalid_move": counts.defaulted > 0,
                "unreadable": counts.unreadable,
                "defaulted": counts.defaulted,
            }
            for seat, counts in enumerate(self._counts)
        }
        if not game.over:
            return None, info
        lead, most = game.score[0] - game.score[1], most_points(self.rules)
        if self._episode == "match":
            lead, most = 0 if game.winner is None else 1 - 2 * game.winner, 1
        own = [sum(self._counts[side::2], Replies()).are_own for side in range(2)]
        if not all(own):
            return {seat: most if own[seat & 1] else -most for seat in info}, info
        return {seat: -lead if seat & 1 else lead for seat in info}, info

    def _asking(self) -> Exchange:
        self._exchange = self._exchange or Exchange(self._prompt())
        return self._exchange

    def _prompt(self) -> Prompt:
        return seat_prompt(seat_view(self._game.hand, self._game.seat), self.rules, self._episode)

    def _play(self, exchange: Exchange, action: int) -> None:
        game = self._game
        self._said[len(game.hand.moves)], self._exchange = exchange, None
        game.play(action)
        if game.over or not game.hand.moves:
            said, self._said = self._said, {}
            if self._record is not None and game.last_hand is not None:
                append_json(self._record, [with_replies(game.last_hand.record(), said)])
