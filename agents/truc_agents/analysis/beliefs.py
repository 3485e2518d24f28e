"""A seat's belief about the cards that it has not seen, given how the other seats play.

The hidden hands are dealt one seat at a time, and each is weighed at once by the chance that the
seat would have made its moves with it. The next seat is then dealt to the likely deals only
(sequential importance resampling), so the weights do not collapse late in a hand.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truc_agents.analysis.particles import distinct, room_for, survive
from truc_env.agents.policy import Policy, ask, sample
from truc_env.engine import envit
from truc_env.engine.jit import compiled
from truc_env.engine.moves import sees_partner
from truc_env.engine.state import (
    MAX_KINDS,
    TABLE,
    VIEW,
    Array,
    Ruleset,
    ruleset,
)
from truc_env.engine.unseen import (
    DEAL,
    Deal,
    cards_played,
    count_unseen,
    deal_again,
    fitting_counts,
    move_again,
    past_decisions,
    write_known,
)
from truc_env.engine.views import observe, rewind
from truc_env.rules.actions import actions_of
from truc_env.rules.constants import HAND, MAX_PLAYERS, NONE
from truc_env.views import Views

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
    fitting, together = (
        np.empty((len(views), MAX_PLAYERS), np.int64),
        np.empty(len(views), np.bool_),
    )
    _read_views(rules, views.records, known, unseen, fitting, together, np.zeros(1, TABLE))
    deals, weights = known.repeat(replicates), np.ones(count)
    deals["belief"] = np.arange(count)

    def deal(seat: int) -> None:
        nonlocal deals, weights
        weights = samples * _normalised(deals, weights)
        for place in range(HAND):
            if (known["cards"][:, seat, place] != NONE).all():
                continue
            given, left = (
                (known, unseen, fitting, replicates, seat, place, deals),
                np.empty(MAX_KINDS),
            )
            if (fitting[:, seat] != NONE).any():
                _weigh_by_count(rules, *given, weights, left)
                weights = samples * _normalised(deals, weights)
            room = room_for(weights, MAX_KINDS)
            more, shares = np.empty(room, DEAL), np.empty(room)
            made = _draw(
                rules, views.records, *given, weights, rng.random(len(deals)), more, shares, left
            )
            firsts, places = distinct(more[:made])
            deals, weights = more[firsts], np.bincount(places, shares[:made]).astype(float)

    def weigh(seat: int, among: Array) -> None:
        """A seat whose cards are all known tells nothing about the others'."""
        hidden = (known["cards"][:, seat] == NONE).any(axis=1) | (together & bool(seat & 1))
        rows = np.flatnonzero((among & hidden)[deals["belief"] // replicates])
        if len(rows):
            own, seats = deals[rows], np.arange(MAX_PLAYERS)
            own["belief"] //= replicates
            shares = together[own["belief"], None] & (seats & seat & 1 == 1)
            own["cards"][~shares & (seats != seat)] = NONE
            firsts, places = distinct(own)
            weights[rows] *= _likelihoods(views, own[firsts], seat, lineup[seat])[places]

    rivals = range(1, views.rules.players, 2)
    for seat in rivals:
        deal(seat)
        weigh(seat, ~together)
    if views.rules.signals:
        deals, weights = _with_gestures(
            views, lineup, deals, samples * _normalised(deals, weights), replicates, rng
        )
    for seat in rivals:
        weigh(seat, together)  # its moves depend on its partners' cards, or on their gestures
    for seat in range(2, views.rules.players, 2):
        deal(seat)
        weigh(seat, np.ones(len(views), np.bool_))
    return Beliefs(deals, _normalised(deals, weights), replicates)


def _with_gestures(
    views: Views,
    lineup: Sequence[Policy],
    deals: Array,
    weights: Array,
    replicates: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Draw which gestures are caught, where the viewer cannot know, and those that it missed."""
    rules, copies = views.rules, np.ceil(weights).astype(np.int64)
    deals, weights = deals.repeat(copies), (weights / copies).repeat(copies)
    owners, seats = deals["belief"] // replicates, np.arange(rules.players)
    made = ((seats - views.leader[:, None]) % rules.players < views.signalled[:, None])[owners]
    open_question = (seats & 1 == 0) | ~made
    deals["caught"] |= (open_question & (rng.random(made.shape) < rules.catch)) @ (1 << seats)
    for move in range(rules.players):
        movers, every = (views.leader[owners] + move) % rules.players, np.arange(len(deals))
        missed = made[every, movers] & (deals["signals"][every, movers] == NONE)
        for seat in np.unique(movers[missed]).tolist():
            rows = np.flatnonzero(missed & (movers == seat))
            seen, scratch = np.empty(len(rows), VIEW), np.zeros(1, TABLE)
            _look_after(
                ruleset(rules), views.records, owners[rows], deals[rows], move, scratch, seen
            )
            actions = sample(ask(lineup[seat], Views(rules, seen)), rng)
            deals["signals"][rows, seat] = actions - actions_of(rules).signals.start
    return deals, weights


def _normalised(deals: Array, weights: Array) -> Array:
    return weights / np.bincount(deals["belief"], weights)[deals["belief"]]


def _likelihoods(views: Views, deals: Array, seat: int, policy: Policy) -> Array:
    """For each deal, whose `belief` numbers its view, the chance of all of a seat's moves."""
    room = len(deals) * int((views.moves[..., 0] == seat).sum(axis=1).max()) + 1
    seen, (owners, actions, copies) = np.empty(room, VIEW), np.empty((3, room), np.int64)
    given = ruleset(views.rules), views.records, deals, seat, np.zeros(1, TABLE)
    count = past_decisions(*given, seen, owners, actions, copies)
    if not count:
        return np.ones(len(deals))
    chances = ask(policy, Views(views.rules, seen[:count]))[np.arange(count), actions[:count]]
    # A deal says which card was played, and the action only which kind.
    logs = np.log(np.maximum(chances.astype(float), _LEAST_CHANCE) / copies[:count])
    return np.exp(np.bincount(owners[:count], logs, len(deals)))


@compiled
def _read_views(
    ruleset: Array,
    views: Array,
    known: Array,
    unseen: Array,
    fitting: Array,
    together: Array,
    scratch: Array,
) -> None:
    rules, table = ruleset[0], scratch[0]
    for row in range(len(views)):
        write_known(views[row], known[row])
        count_unseen(rules, views[row], unseen[row])
        for seat in range(rules.players):
            fitting[row, seat] = fitting_counts(rules, views[row], seat, table)
        rewind(rules, views[row], table)
        together[row] = sees_partner(rules, table, 1) or rules.signals > 0


@compiled
def _look_after(
    ruleset: Array,
    views: Array,
    owners: Array,
    deals: Array,
    moves: int,
    scratch: Array,
    seen: Array,
) -> None:
    rules, table = ruleset[0], scratch[0]
    for row in range(len(deals)):
        deal_again(rules, views[owners[row]], deals[row], table)
        for _ in range(moves):
            move_again(rules, views[owners[row]], deals[row], table)
        observe(rules, table, table.seat, seen[row])


@compiled
def _next_card(
    rules: Ruleset,
    shown: Array,
    unseen: Array,
    counts: int,
    deal: Deal,
    seat: int,
    place: int,
    left: Array,
) -> float:
    """Write how many of each kind a seat may be dealt next. Its last card must make one of the
    `counts` that fit what it said. Gives the share of the cards that do."""
    for kind in range(rules.kinds):
        left[kind] = unseen[kind]
    for other in range(1, rules.players):
        for at in range(HAND):
            if shown[other, at] == NONE and deal.cards[other, at] != NONE:
                left[deal.cards[other, at]] -= 1
    first, second = deal.cards[seat, (place + 1) % HAND], deal.cards[seat, (place + 2) % HAND]
    if counts == NONE or min(first, second) == NONE:
        return 1.0
    before = left[: rules.kinds].sum()
    for kind in range(rules.kinds):
        left[kind] *= 1 if counts >> envit.count(rules, first, second, kind) & 1 else _LEAST_CHANCE
    return left[: rules.kinds].sum() / before


@compiled
def _weigh_by_count(
    ruleset: Array,
    known: Array,
    unseen: Array,
    fitting: Array,
    replicates: int,
    seat: int,
    place: int,
    deals: Array,
    weights: Array,
    left: Array,
) -> None:
    for row in range(len(deals)):
        view = deals[row].belief // replicates
        if known[view].cards[seat, place] == NONE:
            weights[row] *= _next_card(
                ruleset[0],
                known[view].cards,
                unseen[view],
                fitting[view, seat],
                deals[row],
                seat,
                place,
                left,
            )


@compiled
def _draw(
    ruleset: Array,
    views: Array,
    known: Array,
    unseen: Array,
    fitting: Array,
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
    rules, kinds, count = ruleset[0], ruleset[0].kinds, 0
    for row in range(len(deals)):
        view = deals[row].belief // replicates
        shown = known[view].cards
        if shown[seat, place] != NONE:
            more[count], shares[count] = deals[row], weights[row]
            count += 1
            continue
        _next_card(rules, shown, unseen[view], fitting[view, seat], deals[row], seat, place, left)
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
