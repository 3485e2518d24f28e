"""One hand as an OpenSpiel game. Importing this registers `python_truc`; it needs `open_spiel`."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyspiel

from truc_env.engine import arrays, match
from truc_env.engine.legality import LEGAL
from truc_env.engine.state import MAX_MOVES, VIEW, Array, new_tables, ruleset
from truc_env.errors import IllegalMove, TrucError
from truc_env.render.text import describe
from truc_env.rules import OPTIONS, Rules, RulesLike
from truc_env.rules.actions import action_names
from truc_env.rules.constants import HAND, NONE
from truc_env.rules.kinds import action_count
from truc_env.tables.refusals import illegal_action, legal_actions
from truc_env.tables.tables import check_score
from truc_env.views import Views
from truc_env.views.hand import Hand
from truc_env.views.observation import layout

__all__ = ["load_game", "view"]

NAME = "python_truc"
_ROW = np.zeros(1, np.int64)
# Each rule option is a parameter too. Left empty, it is that of `rules`. Lists are as in "1 2 3".
_PARAMETERS = {"rules": "catalan", "players": 0, "score": "0 0"} | {
    option: "" for option in OPTIONS if option not in ("players", "max_hands")
}
_TYPE = pyspiel.GameType(
    short_name=NAME,
    long_name="One hand of Truc",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=4,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_PARAMETERS,
)


def load_game(rules: RulesLike = "catalan", score: Sequence[int] = (0, 0), **options: Any) -> Any:
    """`pyspiel.load_game` for any rules. Seat 0 leads, and `score` is by side."""
    rules = Rules.load(rules, **options)
    base, changes = rules.nearest_preset()
    changes.pop("max_hands", None)
    # The brackets stop OpenSpiel from reading "3" or "True" back as another type.
    parameters = {name: v if name == "players" else _spell(v) for name, v in changes.items()}
    score_text = "{} {}".format(*check_score(rules, score))
    return pyspiel.load_game(NAME, {"rules": base, "score": score_text, **parameters})


def _spell(value: Any) -> str:
    return f"[{' '.join(map(str, value if isinstance(value, list) else [value]))}]"


def _read(name: str, text: str) -> Any:
    words = text.strip("[]").split()
    if name in ("stakes", "target", "score"):
        try:
            numbers = [int(word) for word in words]
        except ValueError:
            raise TrucError(f"{name} must be whole numbers, not {text!r}.") from None
        return numbers[0] if name == "target" and len(numbers) == 1 else numbers
    return words if name == "trumps" and words not in (["none"], ["turned"]) else " ".join(words)


def view(state: TrucState, seat: int | None = None) -> Views:
    """A seat's view of an OpenSpiel state, for any Policy. By default it is the seat to move."""
    if state.table is None:
        raise TrucError("the cards are still being dealt.")
    rules, records = state.get_game().rules, np.empty(1, VIEW)
    seats = np.array([state.current_player() if seat is None else seat], np.int8)
    if not 0 <= seats[0] < rules.players:
        raise TrucError(f"name a seat from 0 to {rules.players - 1}.")
    arrays.look(ruleset(rules), state.table, _ROW, seats, records)
    return Views(rules, records)


class TrucGame(pyspiel.Game):
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        given = _PARAMETERS | (params or {})
        options = {name: _read(name, str(given[name])) for name in given if given[name]}
        self.rules = rules = Rules.load(
            str(given["rules"]),
            **{name: options[name] for name in options if name in OPTIONS and name != "players"},
            **({"players": given["players"]} if given["players"] else {}),
        )
        self.score = check_score(rules, options["score"])
        self.turns = int(rules.trumps == "turned")
        info = pyspiel.GameInfo(
            num_distinct_actions=action_count(rules),
            max_chance_outcomes=rules.deck,
            num_players=rules.players,
            min_utility=-float(rules.stakes[-1]),
            max_utility=float(rules.stakes[-1]),
            utility_sum=0.0,
            max_game_length=MAX_MOVES,
        )
        super().__init__(_TYPE, info, params or {})

    def new_initial_state(self) -> TrucState:
        return TrucState(self)

    def max_chance_nodes_in_history(self) -> int:
        return self.turns + HAND * self.rules.players

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> _Observer:
        return _Observer(self.rules)


class TrucState(pyspiel.State):
    """Chance turns a card, if the rules do, and then deals each seat its kinds from weak to strong.

    So no two deals are the same to the players, and OpenSpiel's tree is as small as it can be.
    """

    def __init__(self, game: TrucGame) -> None:
        super().__init__(game)
        self.dealt: list[int] = []
        self.table: Array | None = None

    def current_player(self) -> int:
        if self.table is None:
            return pyspiel.PlayerId.CHANCE
        seat = int(self.table["seat"][0])
        return pyspiel.PlayerId.TERMINAL if seat == NONE else seat

    def is_terminal(self) -> bool:
        return self.table is not None and bool(self.table["seat"][0] == NONE)

    def returns(self) -> list[float]:
        points = (0, 0) if self.table is None else self.table["points"][0].tolist()
        lead = float(points[0] - points[1])
        return [lead, 0.0 - lead] * (self.num_players() // 2)

    def _kinds(self) -> list[int]:
        """Each card's kind in this hand."""
        game = self.get_game()
        turned = self.dealt[0] // len(game.rules.suits) if game.turns else 0
        return ruleset(game.rules)["kind_of"][0, turned, : game.rules.deck].tolist()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """The first card that is left of each kind stands for that kind."""
        game = self.get_game()
        rules = game.rules
        if len(self.dealt) < game.turns:
            return [(card, 1 / len(rules.ranks)) for card in range(0, rules.deck, len(rules.suits))]
        kinds, place = self._kinds(), (len(self.dealt) - game.turns) % HAND
        floor = kinds[self.dealt[-1]] if place else 0
        left = [card for card in range(rules.deck) if card not in self.dealt]
        held = [kinds[card] for card in self.dealt[len(self.dealt) - place :]]
        ways = _completions([kinds[card] for card in left], held, floor)
        first = {kinds[card]: card for card in reversed(left)}
        return sorted((first[kind], count / sum(ways.values())) for kind, count in ways.items())

    def _legal_actions(self, player: int) -> list[int]:
        assert self.table is not None
        return legal_actions(self.get_game().rules, self.table, 0)

    def _apply_action(self, action: int) -> None:
        game = self.get_game()
        rules, compiled = game.rules, ruleset(game.rules)
        if self.table is not None:
            if arrays.refusal(compiled, self.table, 0, action) != LEGAL:
                raise illegal_action(rules, self.table, 0, action)
            arrays.play_one(compiled, self.table, 0, action, match.ONE_HAND)
            return
        if not 0 <= action < rules.deck or action in self.dealt:
            raise IllegalMove(f"chance cannot deal card {action}.")
        self.dealt.append(action)
        if len(self.dealt) == game.max_chance_nodes_in_history():
            self.table = new_tables(np.zeros(1, np.uint64))
            self.table["score"], self.table["dealer"] = game.score, rules.players - 1
            cards = self.dealt[game.turns :] + self.dealt[: game.turns]
            arrays.stack_decks(self.table, _ROW, np.array(list(enumerate(cards))))
            arrays.redeal(compiled, self.table, _ROW)

    def _action_to_string(self, player: int, action: int) -> str:
        rules = self.get_game().rules
        if player == pyspiel.PlayerId.CHANCE:
            return f"deal {rules.card_name(action)}"
        return action_names(rules, NONE if self.table is None else int(self.table["turned"][0]))[
            action
        ]

    def __str__(self) -> str:
        rules = self.get_game().rules
        if self.table is None:
            return " ".join(["Dealing:", *map(rules.card_name, self.dealt)])
        return describe(Hand(rules, self.table[0]))


def _completions(left: list[int], held: list[int], floor: int) -> dict[int, int]:
    """For each kind, the hands that have it as their weakest card after those `held`."""
    needed, ways = HAND - len(held), {}
    for kind in sorted({kind for kind in left if kind >= floor}):
        same, stronger = left.count(kind), sum(other > kind for other in left)
        before = held.count(kind)
        # Of the `same + before` cards of this kind, the hand takes `before + more`. The ways for
        # the weaker kinds are common to all, but those for `floor` change if it takes no more.
        count = sum(
            math.comb(same + before, before + more) * math.comb(stronger, needed - more)
            for more in range(1, needed + 1)
        )
        if held and kind != floor:
            count *= math.comb(left.count(floor) + held.count(floor), held.count(floor))
        if count:
            ways[kind] = count
    return ways


class _Observer:
    """A view is an information state with perfect recall, so it serves as the observation too."""

    def __init__(self, rules: Rules) -> None:
        self.tensor = np.zeros(layout(rules).size, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: TrucState, player: int) -> None:
        self.tensor[:] = 0 if state.table is None else view(state, player).observation[0]

    def string_from(self, state: TrucState, player: int) -> str:
        if state.table is None:
            return f"seat {player}, dealing"
        seen = view(state, player)
        record, moves = seen.records[0], seen.moves[0, :, 1].tolist()
        cards = {name: record[name].tolist() for name in ("hand", "partner", "turned")}
        return json.dumps({"seat": player, **cards, "moves": [m for m in moves if m != NONE]})


pyspiel.register_game(_TYPE, TrucGame)
