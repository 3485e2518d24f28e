"""Watching a run: its progress, its scalars, and what is measured at each checkpoint."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

from truc_agents.analysis.bluffs.bluffing import bluff_rates
from truc_agents.analysis.duplicate import head_to_head
from truc_agents.policies.checkpoint import Checkpoint
from truc_agents.policies.networks.policy import frozen
from truc_agents.policies.scripted import SCRIPTED
from truc_agents.training.algorithms.base import Algorithm
from truc_agents.training.collector import Collector
from truc_agents.training.hooks import Callback, Scalars
from truc_agents.training.run.exploitability import Metric, exploitability_metric
from truc_agents.training.run.folder import RunFolder
from truc_env.agents.policy import Policy

_LOG_SECONDS = 1.0
_JUDGING_SHARE = 0.08  # of the run's time; what a judgement takes varies, so this leaves room

log = logging.getLogger(__name__)


class Monitor:
    def __init__(
        self,
        algorithm: Algorithm,
        collector: Collector,
        folder: RunFolder,
        progress: Callable[[float, str], None] | None,
    ) -> None:
        self._algorithm, self._collector, self._folder = algorithm, collector, folder
        self._config, self._clock, self._progress = collector.config, collector.clock, progress
        self._metric: Metric | None = None
        self._judging, self._judged = 0.0, 0.0  # seconds: the last judgement, and all of them
        if self._config.log.exploitability:
            self._metric, self._judging = exploitability_metric(algorithm, collector)
        self._scalars: dict[str, list[float]] = defaultdict(list)
        self._headline = ""

    def begin(self, checkpoint: Callable[[], Checkpoint], callback: Callback | None) -> None:
        self._checkpoint, self._callback = checkpoint, callback
        if self._folder.latest is None:
            self._folder.events.log(0, self._duels(self._policy()))
            self._folder.save(checkpoint(), [0])
        self._begun = self._saved = self._logged = time.monotonic()
        self._logged_decisions = self._saved_decisions = self._clock.decisions

    def due(self) -> bool:
        late = time.monotonic() - self._saved >= self._config.log.checkpoint_seconds
        return late or bool(self._counts_passed())

    def step(self, scalars: Scalars, saving: bool, done: bool, interrupted: bool) -> bool:
        """Take in an update's scalars, whose means are logged once a second, and maybe measure and
        save. Gives whether the callback lets the run go on."""
        clock, asked, goes_on = self._clock, self._counts_passed(), True
        seconds = time.monotonic() - self._logged
        speed = (clock.decisions - self._logged_decisions) / max(seconds, 1e-9)
        rate, measured = {"speed/decisions_per_second": speed}, {}
        if saving and (asked or not interrupted):
            measured = self._measure(self._policy(), in_full=done or bool(asked))
        if self._callback is not None:
            scalars, goes_on = self._callback(scalars, vars(clock) | rate | measured)
        if not (goes_on or done):
            measured, saving, done = self._measure(self._policy(), in_full=True), True, True
        for tag, value in scalars.items():
            self._scalars[tag].append(value)
        if saving or seconds >= _LOG_SECONDS:
            means = {tag: fmean(values) for tag, values in self._scalars.items()}
            self._folder.events.log(clock.decisions, means | rate)
            self._scalars.clear()
            self._logged, self._logged_decisions = time.monotonic(), clock.decisions
        if saving:
            self._save(measured, done)
        if self._progress is not None:
            speed = clock.decisions / max(clock.seconds, 1e-9)
            text = f"{clock.decisions / 1e6:.1f}M decisions, {speed / 1e3:.0f}k/s{self._headline}"
            self._progress(self._algorithm.trainer.progress, text)
        return goes_on

    def _counts_passed(self) -> list[int]:
        steps = self._config.log.checkpoint_steps
        return [count for count in steps if self._saved_decisions < count <= self._clock.decisions]

    def _save(self, measured: Scalars, done: bool) -> None:
        """A count that the user asked for names the checkpoint, so that seeds line up."""
        asked, decisions = self._counts_passed(), self._clock.decisions
        if asked and decisions > 1.1 * asked[0]:
            message = "the checkpoint for %d decisions has had %d. Lower hands to come closer."
            log.warning(message, asked[0], decisions)
        for count in (asked or [decisions]) if measured else ():
            self._folder.events.log(count, measured)
        counts = [*asked, decisions] if done or not asked else asked
        self._folder.save(self._checkpoint(), sorted(set(counts)))
        self._saved, self._saved_decisions = time.monotonic(), decisions
        if done and (unreached := [n for n in self._config.log.checkpoint_steps if n > decisions]):
            log.warning("the run ends before its checkpoint at %d decisions.", unreached[0])

    def _policy(self) -> Policy:
        config = self._config
        return frozen(self._algorithm.policy, config.rules, config.ppo.sharpen, config.episode)

    def _duels(self, policy: Policy) -> dict[str, float]:
        config, seed = self._config, self._clock.updates
        measured = {
            f"win_rate/{name}": head_to_head(
                policy, other, config.rules, config.episode, config.log.matches, seed
            ).win_rate.value
            for name, other in SCRIPTED.items()
            if config.log.matches
        }
        if measured:
            self._headline = f", {measured['win_rate/honest']:.0%} against honest"
            rates = bluff_rates(
                policy, config.rules, config.episode, config.log.matches // 2 + 1, seed
            )
            measured |= {f"bluff/{name}": rate for name, rate in rates.items()}
        return measured

    def _measure(self, policy: Policy, in_full: bool) -> dict[str, float]:
        measured = self._duels(policy)
        start = time.monotonic()
        affordable = self._judged + self._judging <= _JUDGING_SHARE * (start - self._begun)
        if self._metric is not None and (affordable or in_full):
            measured |= self._metric(policy)
            self._judging = time.monotonic() - start
            self._judged += self._judging
        return measured
