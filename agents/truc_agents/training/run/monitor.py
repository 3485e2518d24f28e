"""Watching a run: its progress, its scalars, and what is measured at each checkpoint."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from statistics import fmean

from truc_agents.analysis.bluffs.bluffing import bluff_rates
from truc_agents.evaluation.duels import duel
from truc_agents.policies.scripted import SCRIPTED
from truc_agents.solver.response import HandJudge
from truc_agents.training.learner import Learner
from truc_agents.training.run.folder import RunFolder
from truc_env.policy import Policy

_LOG_SECONDS = 1.0
_JUDGING_SHARE = 0.08  # of the run's time; what a judgement takes varies, so this leaves room
_SLOTS_A_SECOND = 2e6  # a cautious guess at the first judgement's speed


class Monitor:
    def __init__(
        self, learner: Learner, folder: RunFolder, progress: Callable[[float, str], None] | None
    ) -> None:
        self._learner, self._folder, self._progress = learner, folder, progress
        self._config = config = learner.config
        self._judge = HandJudge(config.rules) if config.log.exploitability else None
        self._judging, self._judged = 0.0, 0.0  # seconds: the last judgement, and all of them
        if self._judge is not None:
            self._judging = self._judge.slots / _SLOTS_A_SECOND
        self._scalars: dict[str, list[float]] = defaultdict(list)
        self._headline = ""

    def begin(self) -> None:
        if self._folder.latest is None:
            checkpoint = self._learner.checkpoint()
            self._folder.log(0, self._duels(checkpoint.policy()))
            self._folder.save(checkpoint)
        self._begun = self._saved = self._logged = time.monotonic()
        self._logged_decisions = self._learner.clock.decisions

    def due(self) -> bool:
        return time.monotonic() - self._saved >= self._config.log.checkpoint_seconds

    def step(self, scalars: Mapping[str, float], saving: bool, hurried: bool) -> None:
        """Take in an update's scalars. Their means are logged once a second."""
        clock = self._learner.clock
        for tag, value in scalars.items():
            self._scalars[tag].append(value)
        if saving or time.monotonic() - self._logged >= _LOG_SECONDS:
            speed = (clock.decisions - self._logged_decisions) / (time.monotonic() - self._logged)
            means = {tag: fmean(values) for tag, values in self._scalars.items()}
            self._folder.log(clock.decisions, means | {"speed/decisions_per_second": speed})
            self._scalars.clear()
            self._logged, self._logged_decisions = time.monotonic(), clock.decisions
        if saving:
            checkpoint = self._learner.checkpoint()
            if not hurried:
                self._folder.log(clock.decisions, self._measure(checkpoint.policy()))
            self._folder.save(checkpoint)
            self._saved = time.monotonic()
        if self._progress is not None:
            speed = clock.decisions / max(clock.seconds, 1e-9)
            text = f"{clock.decisions / 1e6:.1f}M decisions, {speed / 1e3:.0f}k/s{self._headline}"
            self._progress(self._learner.progress, text)

    def _duels(self, policy: Policy) -> dict[str, float]:
        config, seed = self._config, self._learner.clock.updates
        measured = {
            f"win_rate/{name}": duel(
                policy, name, config.rules, config.log.matches, seed, episode=config.episode
            ).win_rate
            for name in (SCRIPTED if config.log.matches else ())
        }
        if measured:
            self._headline = f", {measured['win_rate/honest']:.0%} against honest"
            rates = bluff_rates(
                policy, config.rules, config.episode, config.log.matches // 2 + 1, seed
            )
            measured |= {f"bluff/{name}": rate for name, rate in rates.items()}
        return measured

    def _measure(self, policy: Policy) -> dict[str, float]:
        measured = self._duels(policy)
        start = time.monotonic()
        affordable = self._judged + self._judging <= _JUDGING_SHARE * (start - self._begun)
        if self._judge is not None and (affordable or self._learner.progress >= 1):
            measured["exploitability/hand"] = self._judge(policy, self._learner.equity.opening())
            self._judging = time.monotonic() - start
            self._judged += self._judging
        return measured
