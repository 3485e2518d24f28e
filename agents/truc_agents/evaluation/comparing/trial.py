"""One seed of one recipe: train it if need be, and measure it along the way."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from truc_agents.analysis.bluffs.bluffing import bluffs
from truc_agents.evaluation.comparing.recipes import basis_now
from truc_agents.policies.checkpoint import Checkpoint, checkpoints_of, latest
from truc_agents.policies.loading import checkpoint_of, load
from truc_agents.solver.response import best_response, exploitability_function
from truc_agents.solver.scores import outcome_points
from truc_agents.solver.size import is_routine, responding
from truc_agents.training.exploiter import Exploiter
from truc_agents.training.run import monitor
from truc_agents.training.run.exploitability import logs_exactly
from truc_agents.training.run.folder import CONFIG
from truc_agents.training.run.loop import run_training
from truc_agents.training.run.resolving import config_of, stored_config
from truc_agents.training.run.settings import Config
from truc_agents.work.fingerprints import fingerprint
from truc_agents.work.folders import Damaged, kept
from truc_env.agents.policy import Policy
from truc_env.errors import TrucError
from truc_env.rules import Rules

BLUFF_MEASURES = ("raise_rate", "bluff_share", "bluff_success")
_METHOD = 2  # a kept figure is used only if it was measured in this way
_EXACT_POINTS = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)  # shares of a run
_BOUND_POINTS = (1 / 4, 1)  # each of these trains an exploiter
_SMALL_DECK = 12  # with more cards a whole match takes minutes to answer exactly
_BLUFFING = {"hand": 10_000, "match": 500}


@dataclass(frozen=True)
class Measure:
    """How a game's agents are judged: in which episode, and exactly or by a trained exploiter."""

    episode: str
    exact: bool

    @classmethod
    def of(cls, rules: Rules, episode: str) -> "Measure":
        exact = logs_exactly(rules)
        whole = exact and rules.deck <= _SMALL_DECK and is_routine(rules, responding(), episode)
        return cls(episode if whole else "hand", exact)

    @property
    def points(self) -> tuple[float, ...]:
        return _EXACT_POINTS if self.exact else _BOUND_POINTS


def logging_for(config: Config) -> dict[str, Any]:
    """A comparison's own defaults: one core a run, and only the checkpoints that it needs."""
    points = Measure.of(config.rules, config.episode).points[:-1]
    usual: dict[str, Any] = {"threads": 1, "matches": 0}
    if config.steps is None:
        return usual | {"checkpoint_seconds": 60 * (config.minutes or 3) * points[0]}
    counts = [max(round(config.steps * share), 1) for share in points]
    return usual | {"checkpoint_steps": counts, "checkpoint_seconds": 60}


def run_trial(job: Mapping[str, Any], progress: Callable[[float], None]) -> dict[str, Any]:
    """`job` has the run's `folder`, its `settings` and `basis` unless it is finished, its `model`,
    the `exploiter_steps`, and a folder for the figures that are `kept`."""
    folder, figures = Path(job["folder"]), Path(job["kept"])
    if job["settings"] is not None:
        with basis_now(config_of(job["settings"]), job["settings"]) as basis:
            for name in (name for name in basis if basis[name] != job["basis"][name]):
                raise TrucError(f"its {name} has changed since this command began. Run it again.")

        def report(done: float, text: str) -> None:
            progress(0.6 * done)

        with _quiet(monitor.log):  # about counts that are passed, where a curve has the real ones
            begun = (folder / CONFIG).exists()
            run = run_training(out=folder, resume=begun, progress=report, **job["settings"])
        if run.interrupted:
            raise KeyboardInterrupt
        if run.config.progress(run.decisions, run.seconds) < 1:
            raise TrucError("its callback stopped it early, and only whole runs can be compared.")
    config = stored_config(folder / CONFIG)
    rules, measure = config.rules, Measure.of(config.rules, config.episode)
    steps, curve = None if measure.exact else job["exploiter_steps"], []
    for path in _checkpoints(folder, config, measure):
        agent = load(path, rules, model=job["model"], strict=False)
        clock = _checkpoint(agent).training
        found = _kept(figures, agent, _exploitability, measure.episode, steps)
        curve.append([clock["decisions"], clock["seconds"], found])
        progress(0.6 + 0.4 * len(curve) / (len(measure.points) + 1))
    return {"curve": curve, "bluffs": _kept(figures, agent, _bluffing, config.episode)}


@contextmanager
def _quiet(log: logging.Logger) -> Iterator[None]:
    before, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = before


def _checkpoints(run: Path, config: Config, measure: Measure) -> list[Path]:
    """Those nearest to the run's `checkpoint_steps`, or else to the usual shares, and the last."""
    last, final = latest(run)
    total, trained = final.training["decisions"], checkpoints_of(run)[1:]
    wanted = config.log.checkpoint_steps or [share * total for share in measure.points[:-1]]
    paths = [path for path in trained if int(path.stem) < int(last.stem) and _is_whole(path)]
    nearest = [min([*paths, last], key=lambda path: abs(int(path.stem) - n)) for n in wanted]
    return [*nearest, last]


def _is_whole(path: Path) -> bool:
    with suppress(Damaged):
        return bool(Checkpoint.read(path))
    return False


def _checkpoint(agent: Policy) -> Checkpoint:
    checkpoint = checkpoint_of(agent)
    assert checkpoint is not None
    return checkpoint


def _kept(folder: Path, agent: Policy, measure: Callable[..., Any], *arguments: Any) -> Any:
    """`measure(agent, rules, *arguments)`, worked out only once for the same network."""
    rules = _checkpoint(agent).rules
    key = fingerprint([_METHOD, measure.__name__, agent, rules, arguments, _BLUFFING])
    return kept(folder / f"{key}.json", lambda: measure(agent, rules, *arguments))


def _exploitability(agent: Policy, rules: Rules, episode: str, steps: int | None) -> float:
    if steps is None:
        if rules.players > 2:  # which spares the figures of one seat and of open hands
            return exploitability_function(rules)(agent, outcome_points(rules))
        exact = best_response(agent, rules, episode, (0, 0), None, lambda done, text: None)
        return exact.exploitability
    return Exploiter(agent, rules, episode, steps=steps, threads=1).bound()


def _bluffing(agent: Policy, rules: Rules, episode: str) -> dict[str, float]:
    found = bluffs(agent, rules, _BLUFFING[episode], episode=episode)
    return {name: getattr(found, name) for name in BLUFF_MEASURES}
