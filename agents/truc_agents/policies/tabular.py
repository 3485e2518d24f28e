"""A strategy that is written out for every information set, as a policy."""

import functools
import logging
import math
import threading
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from weakref import WeakSet

import numpy as np

from truc_agents.solver.solved import Solved
from truc_agents.solver.stored import (
    BRANCH,
    SOLUTION,
    Score,
    read_array,
    read_manifest,
    slot_action,
    state_index,
    strategy_path,
    tree_id,
    tree_path,
)
from truc_agents.storage import Damaged
from truc_agents.wording import EPISODES
from truc_env.engine.jit import compiled_with, signed
from truc_env.engine.moves import advance, is_face_down
from truc_env.engine.state import TABLE, Array, ruleset
from truc_env.engine.views import next_move, rewind
from truc_env.errors import TrucError
from truc_env.machine import memory
from truc_env.rules.constants import FIRST_CARD, HAND, NONE
from truc_env.rules.kinds import action_count, kind_count
from truc_env.views import Views

_MEMORY_SHARE = 0.5

log = logging.getLogger(__name__)


class _Strategy(NamedTuple):
    tree: Array
    starts: Array
    shares: Array
    unit: int


@compiled_with(boundscheck=True)  # the arrays come from a file
def _look_up(
    ruleset: Array,
    views: Array,
    rows: Array,
    tree: Array,
    starts: Array,
    shares: Array,
    unit: int,
    table: Array,
) -> None:
    rules, scratch = ruleset[0], np.zeros(1, TABLE)[0]
    for row in rows:
        view, node = views[row], 0
        rewind(rules, view, scratch)
        while node != NONE:
            action = next_move(rules, view, scratch)
            if action == NONE:
                break
            advance(rules, scratch, action)
            label = rules.actions if is_face_down(rules, action) else action
            end, node = node + tree[node].size, node + 1
            while node < end and tree[node].label != label:
                node += tree[node].size
            node = node if node < end else NONE
        if node == NONE:  # a last card with nothing to decide
            table[row, FIRST_CARD + view.hand[0]] = 1
            continue
        second = view.played[1, 0] if view.face_down[1, 0] else NONE
        third = view.played[2, 0] if view.face_down[2, 0] else NONE
        branch, below = tree[node], 0
        at = starts[node] + state_index(rules.kinds, view.hand, second, third)
        for slot in range(signed(branch.width)):
            upto = unit if slot == branch.width - 1 else signed(shares[at + slot * branch.states])
            table[row, slot_action(rules, view, signed(branch.calls), slot)] += (
                upto - below
            ) / unit
            below = upto


class TabularPolicy(Solved):
    """A solution folder as an agent. Each score's strategy is read when play first gets there.

    At a score that the folder lacks it warns, and plays the nearest one that has the same tree.
    """

    thread_safe = True
    # All folders share one allowance of memory, as a tournament may have many.
    _lock = threading.Lock()
    _all: ClassVar["WeakSet[TabularPolicy]"] = WeakSet()

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rules, self.manifest = read_manifest(folder)
        if not self.manifest["finished"]:
            raise TrucError(f"{folder} is unfinished. Run the command that began it again.")
        self.kind: str = self.manifest["kind"]
        self.episode: str = self.manifest["episode"]
        self._entries = {entry["score"]: entry for entry in self.manifest["strategies"]}
        self._tree = functools.cache(self._read_tree)
        self._nearest = functools.cache(self._find_nearest)
        self._strategies: dict[Score, _Strategy] = {}  # the one used longest ago comes first
        self._bytes, self._warned = 0, False
        with self._lock:
            self._all.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder,)

    def probabilities(self, views: Views) -> Array:
        table = np.zeros((len(views), action_count(self.rules)), np.float32)
        ours, theirs = views.score.T
        keys = np.where(views.leader == 0, ours * 256 + theirs, theirs * 256 + ours)
        order = np.argsort(keys, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(views) else ():
            with self._lock:
                strategy = self._strategy(self._nearest(divmod(int(keys[rows[0]]), 256)))
            try:
                _look_up(ruleset(self.rules), views.records, rows, *strategy, table)
            except IndexError:
                raise Damaged(f"the files in {self.folder} do not fit its rules.") from None
        return table

    def free_strategies(self) -> None:
        if len(self._entries) > 4:
            with self._lock:
                self._strategies.clear()
                self._bytes = 0

    def warn_unless_solved_for(self, episode: str) -> None:
        if episode != self.episode:
            self._warn(f"was solved for {EPISODES[self.episode]}. In {EPISODES[episode]}")

    def _warn(self, where: str) -> None:
        if not self._warned:
            self._warned = True
            claim = "equilibrium" if self.kind == SOLUTION else self.kind
            log.warning("%s %s it plays on, but is no %s.", self.folder, where, claim)

    def _find_nearest(self, score: Score) -> Score:
        if score in self._entries:
            return score
        number = tree_id(self.rules, score)
        alike = [other for other in self._entries if tree_id(self.rules, other) == number]
        if not alike:
            raise TrucError(f"{self.folder} has no strategy for a hand at the score {score}.")
        self._warn(
            f"was solved for {EPISODES[self.episode]}, and not at the score "
            f"{score[0]}-{score[1]}. At such scores"
        )
        return min(alike, key=lambda other: abs(np.subtract(other, score)).sum())

    def _strategy(self, score: Score) -> _Strategy:
        strategy = self._strategies.pop(score, None)
        if strategy is None:
            self._make_room()
            strategy = self._read_strategy(score)
            self._bytes += strategy.shares.nbytes
        self._strategies[score] = strategy
        return strategy

    def _make_room(self) -> None:
        policies, allowed = list(self._all), max(_MEMORY_SHARE * memory(), 0)
        while sum(policy._bytes for policy in policies) > allowed:
            largest = max(policies, key=lambda policy: policy._bytes)
            largest._bytes -= largest._strategies.pop(next(iter(largest._strategies))).shares.nbytes

    def _read_tree(self, number: int, nodes: int) -> tuple[Array, Array]:
        path = tree_path(self.folder, number)
        tree = read_array(path, BRANCH, nodes)
        if not (tree["size"].all() and tree["width"].all()):
            raise Damaged(f"{path} is not a tree.")
        if tree["states"][0] != math.comb(kind_count(self.rules) + HAND - 1, HAND):
            raise Damaged(f"the files in {self.folder} do not fit its rules.")
        lengths = (tree["width"].astype(np.int64) - 1) * tree["states"]
        return tree, np.concatenate([[0], np.cumsum(lengths)])

    def _read_strategy(self, score: Score) -> _Strategy:
        entry = self._entries[score]
        tree, starts = self._tree(tree_id(self.rules, score), entry["nodes"])
        shares = read_array(strategy_path(self.folder, score), f"<u{entry['bytes']}", starts[-1])
        return _Strategy(tree, starts, shares, 256 ** entry["bytes"] - 1)
