"""The agent `equilibrium`. It solves what it needs on first use, and keeps that in a cache."""

import functools
import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from truc_agents.policies.tabular import Strategy, Tabular, TabularPolicy
from truc_agents.solver.cfr import METHOD
from truc_agents.solver.folder import Folder
from truc_agents.solver.scores import shipped_chances
from truc_agents.solver.solving import check_solvable, default_tolerance, settings_of, solve_into
from truc_agents.solver.stored import SOLUTION, Score, read_manifest
from truc_agents.work.folders import contents, locked
from truc_agents.work.progress import progress_bar
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.system.files import os_errors, user_path

EQUILIBRIUM = "equilibrium"

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    chosen = os.environ.get("TRUC_CACHE")
    return user_path(chosen) if chosen else user_cache_path("truc-rl", appauthor=False)


class Equilibrium(Tabular):
    """Where the match's chances ship with the package, each score is solved alone, in a folder of
    its own. Any other match is solved from its end: whole, or back to `start`, and it then plays
    only the scores from there on."""

    def __init__(self, rules: Rules, episode: str, start: Score | None = None) -> None:
        self._rules, self._start = replace(rules, max_hands=Rules.max_hands), start
        check_solvable(self._rules, episode, start)
        super().__init__(EQUILIBRIUM, rules, SOLUTION, episode)
        self._shipped = shipped_chances(rules) if episode == "match" else None
        self._solution = functools.cache(self._open)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self.episode, self._start)

    def rests_on(self) -> object:
        return METHOD, self._rules, self._settings(self._start)

    def chances(self) -> Array:
        return self._solution(self._start).chances() if self._shipped is None else self._shipped

    def played_at(self, score: Score) -> Score:
        return score if self.episode == "match" else self._solution(None).played_at(score)

    def _read(self, score: Score) -> Strategy:
        start = self._start if self._shipped is None else score
        solution = self._solution(start)
        with suppress(TrucError):
            return self._read_entry(solution.folder, solution.entries[score])
        self._solve(solution.folder, start)  # which replaces what is damaged
        return self._read_entry(solution.folder, solution.entries[score])

    def _open(self, start: Score | None) -> TabularPolicy:
        name = "-".join(map(str, (self.episode, *(start or ()))))
        path = cache_folder() / "equilibria" / self._rules.slug / name
        if not ((manifest := self._cached(path)) and manifest["finished"]):
            self._solve(path, start)
        if not (solution := TabularPolicy(path)).solves(self.episode):
            raise TrucError(
                f"the solver's iterations ran out before it found an equilibrium of "
                f"{self._rules.name}. The nearest that it got is the agent {path}."
            )
        return solution

    def _settings(self, start: Score | None) -> dict[str, Any]:
        return settings_of(self.episode, default_tolerance(self.rules, self.episode), start)

    def _cached(self, path: Path) -> dict[str, Any] | None:
        """The manifest there, if it is whole, of these rules, and made as it would be today."""
        with suppress(TrucError):
            rules, manifest = read_manifest(path)
            current = all(entry.get("method") == METHOD for entry in manifest["strategies"])
            return manifest if current and rules == self.rules else None
        return None

    def _solve(self, path: Path, start: Score | None) -> None:
        """Another process may be at the same work. This one then waits, and finds it done."""
        what = self.episode if start is None else "score {}-{}".format(*start)
        log.warning("solving the %s of %s, once, into %s", what, self._rules.name, path)
        with progress_bar(f"solving the {what}") as progress, locked(path, wait=True):
            if self._cached(path) is None:  # a cache holds nothing that cannot be made again
                with os_errors("write", path):
                    for leftover in contents(path):
                        leftover.unlink()
            solve_into(Folder(path, self._rules, self._settings(start)), progress)
