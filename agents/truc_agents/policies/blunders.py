"""Moves that lose the match for certain, or that turn down a certain win.

Training keeps every move a little alive, and a network only approximates, so it would now and then
refuse an envit at match point. These moves are barred when it plays instead. The cards are certain
if the result holds even when each hidden card is the strongest that is left, or the weakest.

All of it runs on NumPy and on torch, as `xp`, so that an exported agent plays the same.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from truc_agents.policies.slots import output_count
from truc_env.engine import envit
from truc_env.engine.moves import verdict
from truc_env.engine.state import ANSWER_BRINK, ANSWER_ENVIT, ANSWER_RAISE, TIE, Array, ruleset
from truc_env.rules import Rules
from truc_env.rules.constants import FIRST_CARD, HAND, NONE
from truc_env.rules.kinds import kind_count, kind_powers

Field = Callable[[str], Any]  # gives a field of the views by its name
_ORDERS = np.array(list(itertools.permutations(range(HAND))))  # two for each first card
_LOST, _WON = -1, 1


def at_match_point(field: Field) -> Any:
    """Whether the match may hang on each view's move. No other view has a blunder."""
    asked = field("asked")
    offered = (asked == ANSWER_RAISE) | (asked == ANSWER_BRINK)
    stakes = field("stake_wins") + field("raise_wins") * offered[:, None]
    return (stakes.sum(1) > 0) | (asked == ANSWER_ENVIT)


def blunders(rules: Rules, field: Field, xp: Any) -> Any:
    """bool[n, slots]. A view always has an open slot that is not among them."""
    asked, score = field("asked"), field("score")
    wins, loses = (field("stake_wins")[:, side] != 0 for side in (0, 1))
    would_win, would_lose = (field("raise_wins")[:, side] != 0 for side in (0, 1))
    offered = (asked == ANSWER_RAISE) | (asked == ANSWER_BRINK)
    worst, best = _card_results(rules, field, xp)
    sure, hopeless = (worst == _WON).any(1), (best == _LOST).all(1)

    fold = loses | sure & (wins | offered & would_win)
    accept = offered & would_lose & ~loses & hopeless
    cards = (wins & sure)[:, None] & (worst != _WON)
    cards = cards | (loses & ~hopeless)[:, None] & (best == _LOST)
    if rules.envits:
        unbeaten = (field("count") == _top_count(rules)) & (field("leader") == 0)
        refusal = score[:, 1] + field("envit_cost") >= rules.target
        refusal = refusal | unbeaten & (score[:, 0] + field("envit_offer") >= rules.target)
        fold = xp.where(asked == ANSWER_ENVIT, refusal, fold)
    never = xp.zeros_like(fold)[:, None]
    calls = [never] * (output_count(rules) - FIRST_CARD - cards.shape[1])
    return xp.concatenate([fold[:, None], accept[:, None], never, cards, *calls], 1)


def _card_results(rules: Rules, field: Field, xp: Any) -> tuple[Any, Any]:
    """[n, card slots]: how the tricks end at worst and at best, if that card is played next.

    Views are on the last axis while it works, which is several times faster in NumPy.
    """
    hand, played = field("hand").T, xp.moveaxis(field("played"), 0, 2)  # [trick, seat, n]
    hidden = xp.moveaxis(field("face_down"), 0, 2) != 0

    def table(values: Any) -> Any:
        return xp.asarray(values, device=hand.device)

    powers = table(np.array([*kind_powers(rules), NONE], np.int8))  # that of NONE is the last
    left = table(ruleset(rules)["copies"][0, :, : kind_count(rules)].T.copy())
    left = left[:, field("turned").clip(0)]
    seen = xp.concatenate([hand, played.reshape(HAND * rules.players, -1)])
    unseen = left > (seen[:, None] == table(np.arange(kind_count(rules)))[:, None]).sum(0)
    strongest = xp.amax(xp.where(unseen, powers[:-1, None], NONE), 0)
    weakest = xp.amin(xp.where(unseen, powers[:-1, None], powers.max()), 0)

    laid, shown = (played != NONE) | hidden, xp.where(hidden, NONE, powers[played])
    own = powers[hand][table(_ORDERS)]  # [order, turn, n]
    if rules.face_down:
        own = xp.concatenate([own, xp.where(table(np.arange(HAND) == 0)[:, None], NONE, own)])
    for trick in range(HAND - 1):  # a card that is already played puts the others off
        own = xp.where(laid[trick, 0], xp.roll(own, 1, 1), own)
    own = xp.where(laid[:, 0], shown[:, 0], own)

    def result(of_partners: Any, of_rivals: Any) -> Any:
        ours = own
        for seat in range(2, rules.players, 2):
            ours = xp.maximum(ours, xp.where(laid[:, seat], shown[:, seat], of_partners))
        theirs = xp.amax(xp.where(laid, shown, of_rivals)[:, 1::2], 1)
        won = xp.sign(ours - theirs) + 1
        cell = ((field("leader") % 2 * 3 + won[:, 0]) * 3 + won[:, 1]) * 3 + won[:, 2]
        results = table(_verdicts(rules))[cell]
        return xp.maximum(results[::2], results[1::2]).T

    return result(weakest, strongest), result(strongest, weakest)


@functools.lru_cache(maxsize=256)
def _verdicts(rules: Rules) -> Array:
    """For the side that led and three tricks, each lost, tied or won: the same of the hand."""
    winners, record, found = (1, TIE, 0), ruleset(rules)[0], []
    for leader, first, second, third in itertools.product((0, 1), winners, winners, winners):
        early, late = (verdict(record, first, second, last, leader) for last in (NONE, third))
        found.append(winners.index(late if early == NONE else early) - 1)
    return np.array(found, np.int8)


@functools.lru_cache(maxsize=256)
def _top_count(rules: Rules) -> int:
    record, hands = ruleset(rules)[0], itertools.combinations(range(kind_count(rules)), HAND)
    return max(envit.count(record, *hand) for hand in hands)
