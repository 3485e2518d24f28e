"""An OpenSpiel state: the deal, and then one hand."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyspiel

from truc_env.adapters.openspiel import dealing
from truc_env.engine import arrays, match
from truc_env.engine.legality import LEGAL
from truc_env.engine.state import VIEW, Array, new_tables, ruleset
from truc_env.errors import IllegalMove, TrucError, check_int
from truc_env.render.text import describe
from truc_env.rules.actions import action_names
from truc_env.rules.constants import NONE
from truc_env.tables.tables import illegal_action, legal_actions
from truc_env.views import Views
from truc_env.views.hand import Hand
from truc_env.views.seat import seat_view

_ROW = np.zeros(1, np.int64)


def view(state: TrucState, seat: int | None = None) -> Views:
    """A seat's view of an OpenSpiel state, for any Policy. By default it is the seat to move."""
    if state.table is None:
        raise TrucError("the cards are still being dealt.")
    if seat is None and state.is_terminal():
        raise TrucError("the hand is over, so nobody is to move. Name a seat.")
    rules, records = state.get_game().rules, np.empty(1, VIEW)
    seat = check_int("seat", state.current_player() if seat is None else seat, 0, rules.players - 1)
    arrays.observe(ruleset(rules), state.table, _ROW, np.array([seat], np.int8), records)
    return Views(rules, records)


class TrucState(pyspiel.State):
    """Chance deals, as `dealing.py` describes, and then seat 0 leads."""

    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self.dealt: list[int] = []
        self.table: Array | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _after, (self.get_game(), self.history())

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

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if self.table is not None:
            raise TrucError("this is not a chance node: the cards are dealt.")
        return dealing.outcomes(self.get_game().rules, self.dealt)

    def resample_from_infostate(self, player_id: int, sampler: dealing.Sampler) -> TrucState:
        """A state that the seat cannot tell from this one, with the unseen cards dealt again."""
        game = self.get_game()
        seat = check_int("seat", player_id, 0, game.rules.players - 1)
        if self.table is not None:
            hand = Hand(game.rules, self.table[0])
            return _after(game, dealing.resampled_history(hand, view(self, seat), seat, sampler))
        state = game.new_initial_state()  # nobody sees a card until the deal is over
        for _ in self.dealt:
            state.apply_action(pyspiel.sample_action(state.chance_outcomes(), sampler())[0])
        return state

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
        count = dealing.card_count(rules)
        if len(self.dealt) >= count and action not in (0, 1):
            raise IllegalMove(
                f"a gesture is caught (1) or not (0), and chance cannot give {action}."
            )
        if len(self.dealt) < count and (not 0 <= action < rules.deck or action in self.dealt):
            raise IllegalMove(f"chance cannot deal card {action}.")
        self.dealt.append(action)
        if len(self.dealt) == game.max_chance_nodes_in_history():
            self.table = new_tables(np.zeros(1, np.uint64))
            self.table["score"], self.table["dealer"] = game.score, rules.players - 1
            turned = dealing.turned_count(rules)
            cards = self.dealt[turned:count] + self.dealt[:turned]
            self.table["caught"][0, : rules.players] = self.dealt[count:] or rules.catch == 1
            arrays.stack_decks(self.table, _ROW, np.array(list(enumerate(cards))))
            arrays.redeal(compiled, self.table, _ROW)

    def _action_to_string(self, player: int, action: int) -> str:
        rules = self.get_game().rules
        catching = self.table is None and len(self.dealt) >= dealing.card_count(rules)
        if player == pyspiel.PlayerId.CHANCE and catching:
            return ("unseen", "caught")[check_int("an outcome", action, 0, 1)]
        if player == pyspiel.PlayerId.CHANCE:
            return f"deal {rules.card_name(check_int('a card', action, 0, rules.deck - 1))}"
        names = action_names(rules, NONE if self.table is None else int(self.table["turned"][0]))
        return names[check_int("an action", action, 0, len(names) - 1)]

    def __str__(self) -> str:
        rules = self.get_game().rules
        if self.table is None:
            count = dealing.card_count(rules)
            cards = map(rules.card_name, self.dealt[:count])
            return " ".join(["Dealing:", *cards, *map(str, self.dealt[count:])])
        hand = Hand(rules, self.table[0])
        return describe(seat_view(hand)) + (f"\nCaught: {hand.caught}" if rules.signals else "")


def _after(game: Any, history: list[int]) -> TrucState:
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state
