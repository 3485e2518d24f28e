"""The training loop."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch

from truc_agents.policies.checkpoint import Checkpoint
from truc_agents.policies.importing import Diverged, raising_as_itself, users_code
from truc_agents.policies.loading import Agent, load
from truc_agents.policies.networks.building import seeded
from truc_agents.training.hooks import Callback, Scalars, as_scalars
from truc_agents.training.run.assembly import assemble
from truc_agents.training.run.folder import RunFolder, open_run
from truc_agents.training.run.footprint import check_fits
from truc_agents.training.run.monitor import Monitor
from truc_agents.training.run.opponent import Opponent, recall
from truc_agents.training.run.planning import opponent_part, own_parts, plan
from truc_agents.training.run.ranks import Ranks, joined
from truc_agents.training.run.settings import AGENTS, CODE, Config
from truc_agents.training.run.state import State
from truc_agents.training.run.stopping import Abandoned, stop_requests
from truc_agents.training.run.workers import MAX_WORKERS
from truc_agents.work.folders import Basis
from truc_agents.work.results import Result
from truc_env.errors import TrucError, seed_sequence
from truc_env.system.files import PathLike


@dataclass(frozen=True)
class Run(Result):
    """What `train` gives. `decisions` and `seconds` count the whole run, over every resume."""

    decisions: int
    seconds: float
    checkpoint: Path
    folder: Path
    interrupted: bool
    config: Config = field(repr=False)


def run_training(
    config: PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    opponent: Agent | None = None,
    progress: Callable[[float, str], None] | None = None,
    **settings: Any,
) -> Run:
    """Train an agent by self-play, or against a frozen `opponent`.

    Settings come from the defaults, then the TOML file `config`, then keywords, which may also be
    rule options. `model`, `algorithm`, `shaping`, `extra_loss` and `callback` take your own code,
    as an object or as `module:name`. Ctrl-C saves the run and returns.
    """
    settings["opponent"] = opponent
    objects = {
        name: value
        for name in (*CODE, *AGENTS)
        if not isinstance(value := settings.get(name), str | os.PathLike | None)
    }
    with joined() as ranks, ExitStack() as stack:
        resolved, path, start = ranks.share(lambda: plan(config, settings, objects, out, resume))
        check_fits(resolved, min(ranks.cores(resolved.threads), MAX_WORKERS))
        basis = stack.enter_context(own_parts(resolved, objects, start))
        session = _Session(resolved, objects, start, ranks)
        session.open(stack, path, basis, resume, progress)
        return session.run(basis | stack.enter_context(opponent_part(resolved, session.opponent)))


# The commands call `run_training` itself, and say in one line what went wrong.
train = raising_as_itself(run_training)


class _Session:
    """One process's part in a run, from a start or a resumption to the next stop."""

    def __init__(
        self, config: Config, objects: dict[str, Any], start: Checkpoint | None, ranks: Ranks
    ) -> None:
        self._config, self._ranks, self._given = config, ranks, config.flat() | objects
        self._algorithm, self._collector = assemble(config, objects, start, ranks)
        self._state = State(self._algorithm, self._collector)
        callback = self._given["callback"]
        self._callback = None if callback is None or not ranks.writes else Callback(callback)
        self._opponent: Opponent | None = None
        self._folder: RunFolder | None = None
        self._monitor: Monitor | None = None

    def open(
        self,
        stack: ExitStack,
        path: Path | None,
        code: Basis,
        resume: bool,
        progress: Callable[[float, str], None] | None,
    ) -> None:
        """Take the folder, and go on from its newest checkpoint if it has one."""
        config, ranks, given = self._config, self._ranks, self._given
        if ranks.writes:
            opened = open_run(path, config, code, resume, self._state.resume)
            self._folder = stack.enter_context(opened)
            self._monitor = Monitor(self._algorithm, self._collector, self._folder, progress)
        folder = self._folder
        self._path, resumed = ranks.share(lambda: folder and (folder.path, folder.resumed))  # type: ignore[misc]
        if resumed is not None and not ranks.writes:
            self._state.resume(resumed)
        if config.opponent is not None and resumed is not None:
            self._collector.opponent = recall(
                self._path, resumed, config, given["opponent"], given["model"]
            )
        elif config.opponent is not None:
            self._collector.opponent = load(
                given["opponent"],
                config.rules,
                model=given["model"],
                episode=config.episode,
                strict=False,
            )

    @property
    def opponent(self) -> object:
        return self._collector.opponent

    def run(self, basis: Basis) -> Run:
        clock, folder = self._collector.clock, self._folder
        try:
            with stop_requests() as stop, self._collector.threads(self._algorithm.policy):
                self._begin(basis)
                interrupted = self._update_until_done(stop)
        except KeyboardInterrupt:
            raise Abandoned(self._path, self._config) from None
        except Diverged as error:
            raise TrucError(
                f"{error} is no longer finite, after {clock.decisions:,} decisions. Any "
                f"checkpoints in {self._path} are intact. Train again with a lower learning_rate."
            ) from None
        checkpoint = self._ranks.share(lambda: folder.latest if folder else None)
        assert checkpoint is not None
        return Run(
            clock.decisions, clock.seconds, checkpoint, self._path, interrupted, self._config
        )

    def _begin(self, basis: Basis) -> None:
        policy = self._collector.opponent
        if policy is not None:
            self._opponent = Opponent.meet(policy, self._config.rules)
        if self._folder is not None and self._monitor is not None:
            self._folder.begin(self._opponent, basis)
            self._monitor.begin(self._checkpoint, self._callback)
        self._ranks.gather(None)  # the clock starts when all are ready

    def _update_until_done(self, stop: threading.Event) -> bool:
        """Gives whether the run was interrupted first."""
        ranks, monitor, clock = self._ranks, self._monitor, self._collector.clock
        trainer, begun, origin = self._algorithm.trainer, time.monotonic(), None
        done, interrupted = trainer.progress >= 1, False
        while not (done or interrupted):
            scalars = self._update()
            if origin is None:  # the first update may have to compile, which is not training
                origin = max(begun, time.monotonic() - 1) - clock.seconds
            # Every rank goes by the writer's clock, and stops if any was asked to.
            seconds = time.monotonic() - origin if ranks.writes else 0
            news = [seconds, monitor is not None and monitor.due(), stop.is_set()]
            summed = ranks.sum(torch.tensor(news, dtype=torch.float64))
            clock.seconds, due, stopping = summed.tolist()
            done = trainer.progress >= 1
            interrupted = bool(stopping) and not done
            saving = bool(due) or done or interrupted
            ended = monitor is not None and not monitor.step(scalars, saving, done, interrupted)
            if self._config.log.callback is not None and ranks.share(partial(bool, ended)):
                done, interrupted = True, False
            if saving and ranks.size > 1:  # unlike processors round differently, and would drift
                self._state.restore(ranks.share(self._checkpoint))
        return interrupted

    def _update(self) -> Scalars:
        collector, name = self._collector, self._config.algorithm
        stream = seed_sequence(self._config.seed, collector.clock.updates, self._ranks.rank)
        collector.begin_update()
        with (
            seeded(stream, collector.runner.device),
            users_code(f"{name} failed", running=True)
            if self._config.users_code()
            else nullcontext(),
        ):
            scalars = self._algorithm.update()
        return as_scalars(scalars, f"{name}'s update") | collector.end_update()

    def _checkpoint(self) -> Checkpoint:
        checkpoint = self._state.save()
        return checkpoint if self._opponent is None else self._opponent.noted_in(checkpoint)
