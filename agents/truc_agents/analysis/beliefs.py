"""A seat's belief about the cards that it has not seen, given how the other seats play.

The hidden hands are dealt one seat at a time, and each is weighed at once by the chance that the
seat would have made its moves with it. The next seat is then dealt to the likely deals only
(sequential importance resampling), so the weights do not collapse late in a hand.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truc_agents.analysis.particles import distinct, room_for, survive
from truc_env.engine.jit import compiled
from truc_env.engine.moves import kind_played, sees_partner
from truc_env.engine.state import MAX_KINDS, MAX_MOVES, TABLE, VIEW, Array, ruleset
from truc_env.engine.unseen import cards_played, count_unseen, deal_again, move_again, write_known
from truc_env.engine.views import look, rewind
from truc_env.policy import Policy, ask
from truc_env.rules.constants import FIRST_CARD, HAND, MAX_PLAYERS, NONE
from truc_env.views import Views

# `cards` is as in `engine/unseen.py`. `belief` numbers the sample that the deal belongs to.
DEAL = np.dtype([("belief", "i4"), ("cards", "i1", (MAX_PLAYERS, HAND))])
# Where no hand explains a seat's move, those that explain most of its other moves are left.
_LEAST_CHANCE = 1e-12


@dataclass(frozen=True)
class Beliefs:
    """`replicates` independent samples for each view. Sample b is of view `b // replicates`."""

    deals: Array
    weights: Array  # each sample's sum to 1
    replicates: int


def beliefs(
    views: Views, lineup: Sequence[Policy], samples: int, replicates: int, rng: np.random.Generator
) -> Beliefs:
    """`lineup` has a policy for each seat, from the viewer on. Each sample has `samples` deals,
    or fewer and weightier ones where there are few ways for the cards to lie."""
    rules, count = ruleset(views.rules), len(views) * replicates
    known, unseen = np.empty(len(views), DEAL), np.empty((len(views), MAX_KINDS), np.int64)
    open_rivals = np.empty(len(views), np.bool_)
    _read_views(rules, views.records, known, unseen, open_rivals, np.zeros(1, TABLE))
    deals, weights = known.repeat(replicates), np.ones(count)
    deals["belief"] = np.arange(count)

    def deal(seat: int) -> None:
        nonlocal deals, weights
        weights = samples * _normalised(deals, weights)
        for place in range(HAND):
            if (known["cards"][:, seat, place] != NONE).all():
                continue
            room = room_for(weights, MAX_KINDS)
            more, shares = np.empty(room, DEAL), np.empty(room)
            given = views.records, known, unseen, replicates, seat, place, deals, weights
            made = _draw(rules, *given, rng.random(len(deals)), more, shares, unseen[0].copy())
            firsts, places = distinct(more[:made])
            deals, weights = more[firsts], np.bincount(places, shares[:made]).astype(float)

    def weigh(seat: int, among: Array) -> None:
        """A seat whose cards are all known tells nothing about the others'."""
        hidden = (known["cards"][:, seat] == NONE).any(axis=1) | (open_rivals & bool(seat & 1))
        rows = np.flatnonzero((among & hidden)[deals["belief"] // replicates])
        if len(rows):
            own = deals[rows]
            own["belief"] //= replicates
            own["cards"][:, [other for other in range(MAX_PLAYERS) if (other ^ seat) & 1]] = NONE
            if seat != 2:
                own["cards"][~open_rivals[own["belief"]], seat ^ 2] = NONE
            firsts, places = distinct(own)
            weights[rows] *= _likelihoods(views, own[firsts], seat, lineup[seat])[places]

    every = np.ones(len(views), np.bool_)
    deal(1)
    weigh(1, ~open_rivals)
    if views.rules.players == MAX_PLAYERS:
        deal(3)
        weigh(1, open_rivals)  # its moves depend on its partner's cards too
        weigh(3, every)
        deal(2)
        weigh(2, every)
    return Beliefs(deals, _normalised(deals, weights), replicates)


def _normalised(deals: Array, weights: Array) -> Array:
    return weights / np.bincount(deals["belief"], weights)[deals["belief"]]


def _likelihoods(views: Views, deals: Array, seat: int, policy: Policy) -> Array:
    """For each deal, whose `belief` numbers its view, the chance of all of a seat's moves."""
    room = len(deals) * int((views.moves[..., 0] == seat).sum(axis=1).max()) + 1
    seen, (owners, actions, copies) = np.empty(room, VIEW), np.empty((3, room), np.int64)
    given = ruleset(views.rules), views.records, deals, seat, np.zeros(1, TABLE)
    count = _past_decisions(*given, seen, owners, actions, copies)
    if not count:
        return np.ones(len(deals))
    chances = ask(policy, Views(views.rules, seen[:count]))[np.arange(count), actions[:count]]
    # A deal says which card was played, and the action only which kind.
    logs = np.log(np.maximum(chances.astype(float), _LEAST_CHANCE) / copies[:count])
    return np.exp(np.bincount(owners[:count], logs, len(deals)))


@compiled
def _read_views(
    ruleset: Array, views: Array, known: Array, unseen: Array, open_rivals: Array, scratch: Array
) -> None:
    for row in range(len(views)):
        write_known(views[row], known[row].cards)
        count_unseen(ruleset[0], views[row], unseen[row])
        rewind(ruleset[0], views[row], scratch[0])
        open_rivals[row] = sees_partner(ruleset[0], scratch[0], 1)


@compiled
def _draw(
    ruleset: Array,
    views: Array,
    known: Array,
    unseen: Array,
    replicates: int,
    seat: int,
    place: int,
    deals: Array,
    weights: Array,
    uniforms: Array,
    more: Array,
    shares: Array,
    left: Array,
) -> int:
    """Deal one more card in every deal that lacks it. Gives the count of the new deals."""
    kinds, count = ruleset[0].kinds, 0
    for row in range(len(deals)):
        view = deals[row].belief // replicates
        shown = known[view].cards
        if shown[seat, place] != NONE:
            more[count], shares[count] = deals[row], weights[row]
            count += 1
            continue
        for kind in range(kinds):
            left[kind] = unseen[view, kind]
        for other in range(1, MAX_PLAYERS):
            for at in range(HAND):
                if shown[other, at] == NONE and deals[row].cards[other, at] != NONE:
                    left[deals[row].cards[other, at]] -= 1
        each, owed = weights[row] / left[:kinds].sum(), uniforms[row]
        first_held = cards_played(views[view], seat)
        for kind in range(kinds):
            share, owed = survive(each * left[kind], owed)
            if share:
                more[count], shares[count] = deals[row], share
                cards, at = more[count].cards, place
                while at > first_held and cards[seat, at - 1] > kind:  # so that equal hands merge
                    cards[seat, at] = cards[seat, at - 1]
                    at -= 1
                cards[seat, at] = kind
                count += 1
    return count


@compiled
def _past_decisions(
    ruleset: Array,
    views: Array,
    deals: Array,
    seat: int,
    scratch: Array,
    seen: Array,
    owners: Array,
    actions: Array,
    copies: Array,
) -> int:
    """List what a seat saw and did at each move, and its copies of the kind that it played."""
    rules, table, count = ruleset[0], scratch[0], 0
    for row in range(len(deals)):
        view, cards = views[deals[row].belief], deals[row].cards
        deal_again(rules, view, cards, table)
        for _ in range(MAX_MOVES):
            moves = table.seat == seat
            if moves:
                look(rules, table, seat, seen[count])
            action = move_again(rules, view, cards, table)
            if action == NONE:
                break
            if moves:
                owners[count], actions[count], copies[count] = row, action, action < FIRST_CARD
                for place in range(HAND if action >= FIRST_CARD else 0):
                    copies[count] += seen[count].hand[place] == kind_played(rules, action)
                count += 1
    return count
