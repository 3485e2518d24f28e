"""The training loop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from truc_agents.policies.loading import Agent, agent_name, load
from truc_agents.solver.size import require_solvable
from truc_agents.storage import locked
from truc_agents.training.learner import Learner
from truc_agents.training.run.folder import RunFolder, settle
from truc_agents.training.run.monitor import Monitor
from truc_agents.training.run.ranks import Ranks, joined
from truc_agents.training.run.settings import Config
from truc_env.errors import TrucError
from truc_env.files import PathLike

_MAX_WORKERS = 4  # Python threads; further cores serve only the optimiser's matrix products


@dataclass(frozen=True)
class Run:
    """`decisions` and `seconds` count the whole run, also before it was resumed."""

    decisions: int
    seconds: float
    checkpoint: Path
    folder: Path
    interrupted: bool
    config: Config = field(repr=False)


def train(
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
    rule options. Ctrl-C saves the run and returns.
    """
    settings["opponent"] = None if opponent is None else agent_name(opponent)
    with joined() as ranks, ExitStack() as stack:
        resolved, path = ranks.share(lambda: settle(config, settings, out, resume))
        opponent = resolved.opponent if opponent is None else opponent
        frozen = None if opponent is None else load(opponent, resolved.rules)
        if resolved.log.exploitability:
            require_solvable(resolved.rules)
        learner = Learner(resolved, ranks, frozen)
        folder = None
        if ranks.writes:
            stack.enter_context(locked(path))
            folder = RunFolder(path, resolved, resume)
        if (resumed := ranks.share(lambda: folder.resumed if folder else None)) is not None:
            learner.restore(resumed)
        monitor = None if folder is None else Monitor(learner, folder, progress)
        try:
            interrupted = _run(learner, ranks, monitor)
        except FloatingPointError as error:
            raise TrucError(
                f"{error} is no longer finite, after {learner.clock.decisions:,} decisions. The "
                f"checkpoints in {path} are intact. Train again with a lower learning_rate."
            ) from None
        checkpoint = ranks.share(lambda: folder.latest if folder else None)
    assert checkpoint is not None
    clock = learner.clock
    return Run(clock.decisions, clock.seconds, checkpoint, path, interrupted, resolved)


def _run(learner: Learner, ranks: Ranks, monitor: Monitor | None) -> bool:
    """Update until the run is done. Gives whether it was interrupted first."""
    config, clock = learner.config, learner.clock
    cores = config.threads or ranks.cores()
    workers = 1 if learner.actor.device.type != "cpu" else min(cores, _MAX_WORKERS)
    interrupted = False
    with _stop_requests() as stop, _threads(cores // workers), ThreadPoolExecutor(workers) as pool:
        if monitor is not None:
            monitor.begin()
        begun, origin = time.monotonic(), None
        while learner.progress < 1 and not interrupted:
            scalars = learner.update(pool if workers > 1 else None, workers)
            if origin is None:  # the first update may have to compile, which is not training
                origin = max(begun, time.monotonic() - 1) - clock.seconds
            due = monitor is not None and monitor.due()
            # Every rank goes by the writer's clock, and stops if any was asked to.
            seconds = (time.monotonic() - origin) * ranks.writes
            news = torch.tensor([seconds, due, stop.is_set()], dtype=torch.float64)
            clock.seconds, due, stopping = ranks.sum(news).tolist()
            interrupted = bool(stopping) and learner.progress < 1
            saving = bool(due) or interrupted or learner.progress >= 1
            if monitor is not None:
                monitor.step(scalars, saving, hurried=interrupted)
            if saving and ranks.size > 1:  # unlike processors round differently, and would drift
                learner.restore(ranks.share(learner.checkpoint))
    return interrupted


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count, "blas"):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Let Ctrl-C and SIGTERM wait for the end of an update."""
    stop = threading.Event()
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
