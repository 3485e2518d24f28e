"""A strategy that is written out for every information set, as a policy."""

import logging
import math
import os
import threading
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from weakref import WeakSet

import numpy as np

from truc_agents.solver.scores import DEALS, LEADS, shipped_chances, worth_between
from truc_agents.solver.solving import default_tolerance
from truc_agents.solver.stored import (
    BRANCH,
    SOLUTION,
    Score,
    Solved,
    read_array,
    read_manifest,
    slot_action,
    state_of,
    strategy_path,
    tree_id,
    tree_path,
)
from truc_agents.work.folders import Damaged
from truc_agents.work.wording import EPISODES
from truc_env.engine.jit import compiled_with, signed
from truc_env.engine.moves import advance, is_face_down
from truc_env.engine.state import TABLE, Array, ruleset
from truc_env.engine.views import next_move, rewind
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.rules.actions import action_count
from truc_env.rules.constants import FIRST_CARD, HAND, NONE
from truc_env.rules.kinds import kind_count
from truc_env.system.files import os_errors
from truc_env.system.machine import memory
from truc_env.views import Views

_MEMORY_SHARE = 0.5

log = logging.getLogger(__name__)


class Strategy(NamedTuple):
    tree: Array
    starts: Array
    shares: Array
    unit: int


@compiled_with(boundscheck=True)  # the arrays come from a file
def _child(tree: Array, parent: int, label: int) -> int:
    end, node = parent + signed(tree[parent].size), parent + 1
    while node < end and tree[node].label != label:
        node += signed(tree[node].size)
    return node if node < end else NONE


@compiled_with(boundscheck=True)
def _look_up(
    ruleset: Array,
    views: Array,
    rows: Array,
    tree: Array,
    starts: Array,
    shares: Array,
    unit: int,
    table: Array,
    tables: Array,
) -> None:
    rules, scratch = ruleset[0], tables[0]
    for row in rows:
        view = views[row]
        node = _child(tree, 0, signed(view.turned)) if rules.turns_a_card else 0
        rewind(rules, view, scratch)
        while node != NONE:
            action = next_move(rules, view, scratch)
            if action == NONE:
                break
            advance(rules, scratch, action)
            node = _child(tree, node, rules.actions if is_face_down(rules, action) else action)
        if node == NONE:  # a last card with nothing to decide
            table[row, FIRST_CARD + view.hand[0]] = 1
            continue
        branch, below = tree[node], 0
        at = starts[node] + state_of(rules, view)
        for slot in range(signed(branch.width)):
            upto = unit if slot == branch.width - 1 else signed(shares[at + slot * branch.states])
            table[row, slot_action(rules, view, signed(branch.calls), slot)] += (
                upto - below
            ) / unit
            below = upto


class Tabular(Solved):
    """Plays the strategies in solution folders. Each is read when play first gets to its score."""

    thread_safe = True
    # All of them share one allowance of memory, as a tournament may have many.
    _lock = threading.RLock()
    _all: ClassVar["WeakSet[Tabular]"] = WeakSet()

    def __init__(self, name: str, rules: Rules, kind: str, episode: str) -> None:
        self.name, self.rules, self.kind, self.episode = name, rules, kind, episode
        self.folds_idly = kind != SOLUTION
        self._trees: dict[int, tuple[Array, Array]] = {}
        self._strategies: dict[Score, Strategy] = {}  # the one used longest ago comes first
        self._bytes, self._warned = 0, False
        with self._lock:
            self._all.add(self)

    @abstractmethod
    def chances(self) -> Array:
        """[role, ours, theirs]: the chances in the match, if it `solves` that."""

    @abstractmethod
    def played_at(self, score: Score) -> Score:
        """The score whose strategy it plays at this one."""

    @abstractmethod
    def _read(self, score: Score) -> Strategy: ...

    def solves(self, episode: str) -> bool:
        """Whether it is an equilibrium of this episode, at every score that it plays."""
        return (self.kind, self.episode) == (SOLUTION, episode)

    def shares(self, score: Score) -> Array:
        """The strategy at a score, as it is stored."""
        return self._strategy(score).shares

    def probabilities(self, views: Views) -> Array:
        table = np.zeros((len(views), action_count(self.rules)), np.float32)
        for score, rows in by_score(views):
            try:
                _look_up(
                    ruleset(self.rules),
                    views.records,
                    rows,
                    *self._strategy(score),
                    table,
                    np.zeros(1, TABLE),
                )
            except IndexError:
                raise Damaged(f"the files in {self.name} do not fit its rules.") from None
        return table

    def free_strategies(self) -> None:
        if self.episode == "match":
            with self._lock:
                self._strategies.clear()
                self._bytes = 0

    def stand_in_note(self, episode: str) -> str | None:
        if episode == self.episode:
            return None
        claim = "equilibrium" if self.kind == SOLUTION else self.kind
        note = (
            f"{self.name} was solved for {EPISODES[self.episode]}. In {EPISODES[episode]} it "
            f"plays on, but is no {claim}."
        )
        if not self._warned:
            self._warned = True
            log.warning("%s", note)
        return note

    def _strategy(self, score: Score) -> Strategy:
        with self._lock:
            score = self.played_at(score)
            strategy = self._strategies.pop(score, None)
            if strategy is None:
                self._make_room()
                strategy = self._read(score)
                self._bytes += strategy.shares.nbytes
            self._strategies[score] = strategy
            return strategy

    def _make_room(self) -> None:
        policies, allowed = list(self._all), max(_MEMORY_SHARE * memory(), 0)
        while sum(policy._bytes for policy in policies) > allowed:
            largest = max(policies, key=lambda policy: policy._bytes)
            largest._bytes -= largest._strategies.pop(next(iter(largest._strategies))).shares.nbytes

    def _read_entry(self, folder: Path, entry: dict[str, Any]) -> Strategy:
        number = tree_id(self.rules, entry["score"])
        if number not in self._trees:
            self._trees[number] = self._read_tree(tree_path(folder, number), entry["nodes"])
        tree, starts = self._trees[number]
        path = strategy_path(folder, entry["score"])
        shares = read_array(path, f"<u{entry['bytes']}", starts[-1])
        return Strategy(tree, starts, shares, 256 ** entry["bytes"] - 1)

    def _read_tree(self, path: Path, nodes: int) -> tuple[Array, Array]:
        tree = read_array(path, BRANCH, nodes)
        if not (tree["size"].all() and tree["width"].all()):
            raise Damaged(f"{path} is not a tree.")
        if tree["states"][0] != math.comb(kind_count(self.rules) + HAND - 1, HAND):
            raise Damaged(f"the files in {path.parent} do not fit its rules.")
        lengths = (tree["width"].astype(np.int64) - 1) * tree["states"]
        return tree, np.concatenate([[0], np.cumsum(lengths)])


class TabularPolicy(Tabular):
    """A solution folder as an agent.

    One of single hands plays the same at every score that has the same tree. One of a match
    refuses a score that it lacks.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        rules, self.manifest = read_manifest(folder)
        if not self.manifest["finished"]:
            raise TrucError(f"{folder} is unfinished. Run the command that began it again.")
        super().__init__(str(folder), rules, self.manifest["kind"], self.manifest["episode"])
        self.entries = {entry["score"]: entry for entry in self.manifest["strategies"]}
        self._alike = {tree_id(rules, score): score for score in self.entries}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder,)

    def rests_on(self) -> object:
        """The last four bytes of a zlib file are the checksum of what it holds."""
        sums = []
        for score in self.entries:
            path = strategy_path(self.folder, score)
            with os_errors("read", path), path.open("rb") as file:
                file.seek(-4, os.SEEK_END)
                sums.append((score, file.read()))
        return sums

    def solves(self, episode: str) -> bool:
        """Not if it stopped short of the default tolerance."""
        most = default_tolerance(self.rules, episode)
        return super().solves(episode) and self.manifest["exploitability"] <= most

    def chances(self) -> Array:
        if self.manifest.get("score") and (shipped := shipped_chances(self.rules)) is not None:
            return shipped
        best = np.zeros((2, self.rules.target, self.rules.target))
        for score, entry in self.entries.items():
            best[LEADS, *score], best[DEALS, *score[::-1]] = entry["best_responses"]
        return worth_between(best, 0.5)

    def played_at(self, score: Score) -> Score:
        alike = self._alike.get(tree_id(self.rules, score)) if self.episode == "hand" else score
        if alike is None or alike not in self.entries:
            raise TrucError(
                f"{self.folder} was not solved at the score {score[0]}-{score[1]}, so it cannot "
                "play there. Make one for the whole match, with no --score."
            )
        return alike

    def _read(self, score: Score) -> Strategy:
        return self._read_entry(self.folder, self.entries[score])


def by_score(views: Views) -> Iterator[tuple[Score, Array]]:
    """Each score of some views, with its rows."""
    ours, theirs = views.score.T
    keys = np.where(views.leader & 1 == 0, ours * 256 + theirs, theirs * 256 + ours)
    order = np.argsort(keys, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(views) else ():
        yield divmod(int(keys[rows[0]]), 256), rows
