"""What each move is worth against a strategy, exactly, to a seat that then plays its best."""

import numpy as np

from truc_agents.solver.cfr import SLIP
from truc_agents.solver.stored import slot_action, state_of
from truc_agents.solver.tree import Tree
from truc_agents.solver.walk import MAX_WIDTH, Walker, chances_at, descend, respond, response_job
from truc_env.engine.jit import compiled, compiled_with, signed
from truc_env.engine.moves import advance, is_face_down
from truc_env.engine.state import TABLE, Array, ruleset
from truc_env.engine.views import next_move, rewind
from truc_env.rules.constants import FOLD, NONE
from truc_env.views import Views

RARE = 0.2  # a view is off the path if slips would account for this share of its chance
_SCALE = np.float32(1e15)  # of the ranges, so that several slips stay within single precision
_PLACE = np.dtype([("node", "i8"), ("state", "i8"), ("mass", "f8"), ("off_path", "?")])


class Values:
    """Exact move values at one score. `payoffs` are the leader's and the dealer's, each by its own
    outcome, and `opening` is what each expects before the deal."""

    def __init__(self, walker: Walker, strategy: Array, payoffs: tuple[Array, Array]) -> None:
        self._walker, self._strategy, self._payoffs = walker, strategy, np.array(payoffs)
        self._found = np.zeros_like(strategy)
        self._scratch = np.zeros_like(strategy)  # costs nothing until it is written to
        self.opening = respond(walker, strategy, payoffs, self._found)

    def of(self, views: Views, known: bool = False) -> tuple[Array, Array]:
        """[view, action], with NaN for an illegal action, and whether each view is off the path.

        A view is off the path if the strategy hardly ever makes the other seat's moves. They are
        then taken for possible slips, as likely with one hand as another. If that seat is `known`
        to follow the strategy, only moves that it never makes count as slips.
        """
        tree, rules = self._walker.tree, ruleset(views.rules)
        places = np.empty(len(views), _PLACE)
        reach = np.zeros((len(views), tree.cards.shape[1]), np.float32)
        rare, scratch = 1.0 if known else RARE, np.zeros(1, TABLE)
        _locate(rules, tree, self._strategy, views.records, rare, places, reach, scratch)
        nodes, seats = tree.nodes[places["node"]], -views.leader % 2
        values = np.full(views.mask.shape, np.nan)

        # The walk from the root keeps no value for a lone move, and never gets past a slip.
        unwalked = (nodes["width"] < 2) | (places["off_path"])
        rows = np.flatnonzero(~unwalked)
        _read(rules, tree.nodes, views.records, places, rows, self._found, reach[0], values)
        values[rows] *= _SCALE
        rows, walks = np.flatnonzero(unwalked), 2 * places["node"] + places["off_path"]
        rows = rows[np.argsort(walks[rows], kind="stable")]
        for same in np.split(rows, np.flatnonzero(np.diff(walks[rows])) + 1):
            if len(same):
                seat, node = int(seats[same[0]]), int(places["node"][same[0]])
                job = response_job(seat, self._payoffs[seat], self._strategy, self._scratch)
                lone = self._walker.walk_below(job, node, reach[same[0]])
                _read(rules, tree.nodes, views.records, places, same, self._scratch, lone, values)
        values /= places["mass"][:, None]

        nothing = len(views.rules.stakes)
        values += self._payoffs[seats, nothing, None]
        values[:, FOLD] = self._payoffs[seats, nothing - 1 - views.level]  # idle ones too
        return values, places["off_path"]


@compiled
def _child(nodes: Array, parent: int, label: int) -> int:
    at = parent + 1
    while nodes[at].label != label:
        at = signed(nodes[at].end)
    return at


@compiled_with()
def _locate(
    ruleset: Array,
    tree: Tree,
    strategy: Array,
    views: Array,
    rare: float,
    places: Array,
    reach: Array,
    scratch: Array,
) -> None:
    """Follow each view's moves down the tree, with the other seat's range. That allows for slips
    only off the path."""
    rules, table, states = ruleset[0], scratch[0], reach.shape[1]
    chances, ranges = np.zeros((MAX_WIDTH, states), np.float32), np.zeros((3, states), np.float32)
    for row in range(len(views)):
        view, seat, at = views[row], views[row].leader & 1, 0
        for state in range(len(tree.orders)):
            ranges[0, state] = ranges[1, state] = _SCALE * tree.orders[state]
        if rules.turns_a_card:
            at = _child(tree.nodes, at, signed(view.turned))
        rewind(rules, view, table)
        action = next_move(rules, view, table)
        while action != NONE:
            advance(rules, table, action)
            label = rules.actions if is_face_down(rules, action) else action
            node, at = tree.nodes[at], _child(tree.nodes, at, label)
            if node.seat != seat:
                chances_at(node, strategy, chances)
                for slips in range(2):
                    descend(tree, node, tree.nodes[at], ranges[slips], chances, ranges[2])
                    for state in range(states):
                        ranges[slips, state] = ranges[2, state]
                        for slot in range(node.width):
                            chances[slot, state] = max(chances[slot, state], SLIP)
            action = next_move(rules, view, table)
        place, pair = places[row], tree.pairs[tree.nodes[at].pair]
        place.node, place.state = at, state_of(rules, view)
        steady = slipping = 0.0
        for other in range(pair.states[1 - seat]):
            at = signed(pair.start[seat] + other * pair.states[seat]) + place.state
            steady += tree.weights[at] * ranges[0, other]
            slipping += tree.weights[at] * ranges[1, other]
        place.off_path = steady <= (1 - rare) * slipping
        place.mass = slipping if place.off_path else steady
        for other in range(pair.states[1 - seat]):
            reach[row, other] = ranges[int(place.off_path), other]


@compiled
def _read(
    ruleset: Array,
    nodes: Array,
    views: Array,
    places: Array,
    rows: Array,
    found: Array,
    lone: Array,
    values: Array,
) -> None:
    """Copy out each action's counterfactual value. `lone` has it where there is no choice."""
    for row in rows:
        node, state = nodes[places[row].node], places[row].state
        for slot in range(max(signed(node.width), 1)):
            action = slot_action(ruleset[0], views[row], signed(node.calls), slot)
            at = signed(node.start) + slot * signed(node.states) + state
            values[row, action] = found[at] if node.width > 1 else lone[state]
