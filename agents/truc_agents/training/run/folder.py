"""A run folder: the resolved config, the checkpoints, and TensorBoard's events."""

import io
import itertools
import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from truc_agents.policies.checkpoint import Checkpoint, checkpoint_path, checkpoints_of, latest
from truc_agents.policies.loading import load
from truc_agents.policies.neural import NeuralPolicy
from truc_agents.storage import is_empty
from truc_agents.training.run.settings import Config, Network, resolve
from truc_env.errors import TrucError
from truc_env.files import PathLike, os_errors, write_atomically

CONFIG = "config.toml"
KEPT = 20  # checkpoints
RUNS = Path("runs")

log = logging.getLogger(__name__)


def newest_run() -> Path:
    configs = list(RUNS.glob(f"*/{CONFIG}"))
    if not configs:
        raise TrucError(f"there is no run in {RUNS}/ to resume. Name its folder with --out.")
    return max(configs, key=lambda path: path.stat().st_mtime).parent


def new_run(config: Config) -> Path:
    names = (RUNS / f"{config.rules.slug}-{number}" for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def settle(
    file: PathLike | None, settings: Mapping[str, Any], out: PathLike | None, resume: bool
) -> tuple[Config, Path]:
    """A run's config and its folder. A resumed run starts from the config that it stored."""
    path = (newest_run() if resume else None) if out is None else Path(out).expanduser()
    if resume and path is not None and (path / CONFIG).exists():
        return resolve(file, settings, resolve(path / CONFIG, {})), path
    if resume and file is None and all(value is None for value in settings.values()):
        raise TrucError(f"there is no run in {path} to resume.")
    config = resolve(file, settings)
    agent = None if config.start_from is None else load(config.start_from, config.rules)
    if isinstance(agent, NeuralPolicy):  # its shape stands in for the default one
        shape = Network(width=agent.width, depth=agent.depth)
        config = resolve(file, settings, Config(network=shape))
    return config, path or new_run(config)


class RunFolder:
    """Scalars are written with the checkpoint that follows them, so a kill doubles none."""

    def __init__(self, path: Path, config: Config, resume: bool) -> None:
        self.path = path
        self.resumed: Checkpoint | None = None
        self.latest: Path | None = None
        if not (path / CONFIG).exists():
            if not is_empty(path):
                raise TrucError(f"{path} holds other files, and is not a run. Choose a new folder.")
            if resume:
                log.warning("%s has no run yet, so one starts.", path)
        elif not resume:
            raise TrucError(f"{path} already holds a run. Add --resume, or choose a new folder.")
        elif checkpoints_of(path):
            self._reopen(config)
        write_atomically(path / CONFIG, config.toml().encode())
        self._events = path / f"events.out.tfevents.{time.time_ns()}"
        self._waiting = [Event(wall_time=time.time(), file_version="brain.Event:2")]
        if self.resumed is not None:  # TensorBoard then drops what an earlier start logged later
            start, step = SessionLog(status=SessionLog.START), self.resumed.training["decisions"]
            self._waiting.append(Event(wall_time=time.time(), step=step + 1, session_log=start))

    def _reopen(self, config: Config) -> None:
        self.latest, self.resumed = latest(self.path)
        if "settings" not in self.resumed.training:
            raise TrucError(f"{self.latest} holds a policy, but not the state of its training.")
        stored = self.resumed.training["settings"]
        for name, value in config.fixed().items():
            if name in stored and stored[name] != value:
                raise TrucError(
                    f"cannot resume {self.path} with {name} = {value}: "
                    f"it was trained with {name} = {stored[name]}."
                )
        paths = checkpoints_of(self.path)
        for damaged in paths[paths.index(self.latest) + 1 :]:
            with os_errors("rename", damaged):
                damaged.replace(damaged.with_suffix(".damaged"))

    def log(self, step: int, scalars: Mapping[str, float]) -> None:
        event = Event(wall_time=time.time(), step=step)
        for tag, value in scalars.items():
            event.summary.value.add(tag=tag, simple_value=value)
        self._waiting.append(event)

    def save(self, checkpoint: Checkpoint) -> None:
        path = checkpoint_path(self.path, checkpoint.training["decisions"])
        checkpoint.write(path)
        self.latest = path
        buffer = io.BytesIO()
        for event in self._waiting:
            RecordWriter(buffer).write(event.SerializeToString())
        with os_errors("write", self._events), self._events.open("ab") as file:
            file.write(buffer.getvalue())
        self._waiting.clear()
        self._thin()

    def _thin(self) -> None:
        """Keep the first, the two newest, and between them a spread that is as even as can be."""
        while len(paths := checkpoints_of(self.path)) > KEPT:
            at = [int(path.stem) for path in paths]
            crowded = min(range(1, len(paths) - 2), key=lambda n: at[n + 1] - at[n - 1])
            with os_errors("remove", paths[crowded]):
                paths[crowded].unlink()
