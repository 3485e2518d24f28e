"""What each move is worth, by playing it out over the seat's belief. It needs only the view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truc_agents.analysis.beliefs import beliefs
from truc_agents.analysis.intervals import Interval
from truc_agents.analysis.particles import distinct, room_for, survive
from truc_agents.policies.slots import output_count
from truc_agents.solver.scores import outcome_points, outcomes
from truc_env.agents.policy import Policy, ask_exactly
from truc_env.engine import arrays
from truc_env.engine.jit import compiled
from truc_env.engine.match import draw
from truc_env.engine.moves import play
from truc_env.engine.state import GESTURE, MAX_RAISES, TABLE, VIEW, Array, ruleset
from truc_env.engine.unseen import deal_again, move_again
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.rules.constants import MAX_ENVITS, MAX_PLAYERS, NONE
from truc_env.rules.ladder import ENVIT_CALLS
from truc_env.views import Views

_CHUNK = 32_768  # samples at a time, so that their tables stay in the cache
_BELIEF_SAMPLES = 2  # times the rollouts, since a deal costs less to weigh than to play out
_FEWEST_DEALS = 32  # each may be dropped by chance, and a belief must keep some
_LADDER = MAX_ENVITS + ENVIT_CALLS  # more than its calls
_GRAIN = 2**15  # of a uniform number


@dataclass(frozen=True)
class MoveValues:
    """`replicates[view, r, action]` are independent estimates, with NaN for an illegal action.

    All actions are played out on the same deals with the same random numbers, so the difference
    of two values is more precise than either. Take its error from the replicates.
    """

    replicates: Array

    @property
    def values(self) -> Array:
        return self.replicates.mean(axis=1)

    @property
    def errors(self) -> Array:
        """The standard error of each value."""
        return standard_error(self.replicates)


def standard_error(replicates: Array) -> Array:
    return replicates.std(axis=1, ddof=1) / np.sqrt(replicates.shape[1])


def interval_of(replicates: Array) -> Interval:
    """The 95% interval of the mean of one value's replicates, by Student's t."""
    from scipy.special import stdtrit  # slow to import, and exact values need no interval

    half = stdtrit(len(replicates) - 1, 0.975) * standard_error(replicates[None])[0]
    return float(replicates.mean() - half), float(replicates.mean() + half)


def move_values(
    views: Views,
    lineup: Sequence[Policy],
    rng: np.random.Generator,
    samples: int = 2048,
    replicates: int = 8,
    payoffs: Array | None = None,
) -> MoveValues:
    """Each action's value to the viewer's side, if every seat goes on as its policy in `lineup`.

    The lineup starts with the viewer. Values are the hand's points, or else `payoffs[view,
    outcome]` or `payoffs[view, replicate, outcome]`, with the outcomes of `outcome_points`.
    `samples` are shared between the replicates.
    """
    if len(lineup) != views.rules.players:
        raise TrucError(f"the lineup needs a policy for each of {views.rules.players} seats.")
    if views.waiting.any():
        raise TrucError("only a seat that is to move has moves to value.")
    points = outcome_points(views.rules)
    if payoffs is None or payoffs.ndim < 3:
        payoffs = np.broadcast_to(points if payoffs is None else payoffs, (len(views), len(points)))
    each, step = max(samples // replicates, 1), max(_CHUNK // samples, 1)
    found = np.empty((len(views), replicates, views.mask.shape[1]))
    for start in range(0, len(views), step):
        part = slice(start, start + step)
        found[part] = _roll_out(views[part], lineup, rng, each, replicates, payoffs[part])
    return MoveValues(found)


def table_values(
    rules: Rules, tables: Array, policy: Policy, samples: int, payoffs: Array
) -> Array:
    """What side 0 gets at each table, of `payoffs[table, outcome]`, if all play on as `policy`.
    Where a move must be drawn, the table's own generator draws it."""
    totals, paid = np.zeros((len(tables), 2)), _by_points(rules, payoffs)
    particles = tables.copy(), np.full(len(tables), float(samples)), np.arange(len(tables))
    _finish(rules, [policy] * rules.players, particles, len(tables), paid, totals)
    return totals[:, 1] / totals[:, 0]


def _by_points(rules: Rules, payoffs: Array) -> Array:
    """[row, our points, theirs], with the leading axes as rows."""
    rows = payoffs.reshape(-1, payoffs.shape[-1])
    return rows[:, outcomes(rules).index].astype(float, order="C")


def _roll_out(
    views: Views,
    lineup: Sequence[Policy],
    rng: np.random.Generator,
    samples: int,
    replicates: int,
    payoffs: Array,
) -> Array:
    rules, actions = ruleset(views.rules), views.mask.shape[1]
    belief = beliefs(views, lineup, max(_BELIEF_SAMPLES * samples, _FEWEST_DEALS), replicates, rng)
    # For each replicate and first action: the sum of the weights, and that of the payoffs.
    totals = np.zeros((len(views) * replicates * actions, 2))
    paid = _by_points(views.rules, payoffs)
    now = _room(len(belief.deals) * int(views.mask.sum(axis=1).max()))
    seeds = rng.integers(2**64, size=len(belief.deals), dtype=np.uint64)
    given = views.records, views.mask, replicates, belief.deals, samples * belief.weights, seeds
    count = _begin(rules, *given, rng.random(), np.zeros(1, TABLE), *now, paid, totals)
    _finish(views.rules, lineup, now, count, paid, totals)
    with np.errstate(invalid="ignore"):
        return (totals[:, 1] / totals[:, 0]).reshape(len(views), replicates, actions)


def _finish(
    rules: Rules,
    lineup: Sequence[Policy],
    now: tuple[Array, Array, Array],
    count: int,
    paid: Array,
    totals: Array,
) -> None:
    """Play `count` particles to the ends of their hands."""
    while count:
        tables, weights, cells = (column[:count] for column in now)
        chances, places = _chances(rules, lineup, tables)
        now = _room(room_for(weights, output_count(rules)))
        count = _step(ruleset(rules), tables, weights, cells, chances, places, *now, paid, totals)


def _room(count: int) -> tuple[Array, Array, Array]:
    """For particles: each has a table, a weight, and the cell of the totals that it adds to."""
    return np.empty(count, TABLE), np.empty(count), np.empty(count, np.int64)


def _chances(rules: Rules, lineup: Sequence[Policy], tables: Array) -> tuple[Array, Array]:
    """The probabilities at each different view of a mover, and each table's place among them."""
    seats = np.ascontiguousarray(tables["seat"])
    movers = np.array([[p is q for q in lineup].index(True) for p in lineup])[seats]
    answers, places, before = [], np.empty(len(tables), np.int64), 0
    for mover, policy in enumerate(lineup):
        rows = np.flatnonzero(movers == mover)
        if len(rows):
            records = np.empty(len(rows), VIEW)
            arrays.observe(ruleset(rules), tables, rows, seats[rows], records)
            firsts, among = distinct(records)
            answers.append(ask_exactly(policy, Views(rules, records)[firsts]))
            places[rows], before = before + among, before + len(firsts)
    return np.concatenate(answers), places


@compiled
def _settled(
    tables: Array, weights: Array, cells: Array, at: int, paid: Array, totals: Array
) -> bool:
    """If a particle's hand is over, add what it paid to its totals."""
    table, cell = tables[at], cells[at]
    if table.seat == NONE:
        payoff = paid[cell // (len(totals) // len(paid)), table.points[0], table.points[1]]
        totals[cell, 0] += weights[at]
        totals[cell, 1] += weights[at] * payoff
    return table.seat == NONE


@compiled
def _begin(
    ruleset: Array,
    views: Array,
    masks: Array,
    replicates: int,
    deals: Array,
    shares: Array,
    seeds: Array,
    owed: float,
    scratch: Array,
    tables: Array,
    weights: Array,
    cells: Array,
    paid: Array,
    totals: Array,
) -> int:
    """Lay out each deal, and make a particle for each legal action. Gives their count."""
    rules, table, count = ruleset[0], scratch[0], 0
    for row in range(len(deals)):
        weight, owed = survive(shares[row], owed)
        if not weight:
            continue
        view = deals[row].belief // replicates
        deal_again(rules, views[view], deals[row], table)
        while move_again(rules, views[view], deals[row], table) != NONE:
            pass
        table.rng = seeds[row]
        for action in range(rules.actions):
            if masks[view, action]:
                tables[count], weights[count] = table, weight
                cells[count] = deals[row].belief * rules.actions + action
                play(rules, tables[count], action)
                count += not _settled(tables, weights, cells, count, paid, totals)
    return count


@compiled
def _step(
    ruleset: Array,
    tables: Array,
    weights: Array,
    cells: Array,
    chances: Array,
    places: Array,
    next_tables: Array,
    next_weights: Array,
    next_cells: Array,
    paid: Array,
    totals: Array,
) -> int:
    """Move every particle on by one action. Gives the count of those that go on."""
    rules, count = ruleset[0], 0
    for row in range(len(tables)):
        # A deal has one random number for each spot in a hand, whichever action came first.
        table, seed = tables[row], tables[row].rng
        spot = (table.trick * MAX_PLAYERS + table.seat) * (GESTURE + 1) + table.asked
        spot = (spot * (MAX_RAISES + 1) + table.offered) * _LADDER + table.envit_calls.sum()
        table.rng += np.uint64(spot) << np.uint64(32)
        owed = (draw(table, _GRAIN) + 0.5) / _GRAIN
        table.rng = seed
        for action in range(rules.actions):
            weight, owed = survive(weights[row] * chances[places[row], action], owed)
            if weight:
                next_tables[count], next_weights[count] = table, weight
                next_cells[count] = cells[row]
                play(rules, next_tables[count], action)
                count += not _settled(next_tables, next_weights, next_cells, count, paid, totals)
    return count
