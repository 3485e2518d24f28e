"""A run folder: the resolved config, the checkpoints, and TensorBoard's events."""

import itertools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from truc_agents.policies.checkpoint import (
    CONFIG,
    FOLDER,
    Checkpoint,
    checkpoint_path,
    checkpoints_of,
    latest,
)
from truc_agents.training.run.events import Events
from truc_agents.training.run.opponent import COPY, Opponent
from truc_agents.training.run.settings import CODE, Config
from truc_agents.work.folders import (
    Basis,
    Damaged,
    WorkFolder,
    basis_of,
    refuse_changes,
    remove_if_empty,
    tidy,
    work_folder,
)
from truc_env.errors import TrucError
from truc_env.system.files import os_errors, read_toml, write_atomically

KEPT = 20  # checkpoints, beside those of `checkpoint_steps`
RUNS = Path("runs")

log = logging.getLogger(__name__)


def is_run(path: Path) -> bool:
    """Whether a folder has a config that a run wrote, and not one of the user's own."""
    with os_errors("read", path):
        if not (path / CONFIG).is_file():
            return False
        if (path / FOLDER).is_dir() and checkpoints_of(path):
            return True
    return {"version", "rules", "network", "ppo", "log"} <= set(read_toml(path / CONFIG))


def newest_run() -> Path:
    configs = list(RUNS.glob(f"*/{CONFIG}"))
    if not configs:
        raise TrucError(f"there is no run in {RUNS}/ to resume. Name its folder with --out.")
    return max(configs, key=lambda path: path.stat().st_mtime).parent


def _new_folder(config: Config) -> Path:
    """Only one process can make a folder, so runs that start together get one each."""
    with os_errors("write", RUNS):
        RUNS.mkdir(exist_ok=True)
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (path := RUNS / f"{config.rules.slug}-{number}").mkdir()
                break
    return path


@contextmanager
def open_run(
    path: Path | None,
    config: Config,
    code: Basis,
    resume: bool,
    restore: Callable[[Checkpoint], None],
) -> Iterator["RunFolder"]:
    """Hold a run's folder. A run that is refused before its first update leaves nothing behind.

    `code` has the fingerprints of the user's code. They are checked before `restore`, which writes
    to that code's variables.
    """
    made = []
    if path is None:
        made = [] if RUNS.exists() else [RUNS]
        made.insert(0, path := _new_folder(config))
    try:
        with work_folder(path, "run", older=is_run) as work:
            folder = RunFolder(work, config, code, resume, restore)
            try:
                yield folder
            except TrucError:
                folder.discard_if_untrained()
                raise
    except TrucError:
        remove_if_empty(made)
        raise


class RunFolder:
    """Scalars are written with the checkpoint that follows them, so a kill doubles none."""

    def __init__(
        self,
        work: WorkFolder,
        config: Config,
        code: Basis,
        resume: bool,
        restore: Callable[[Checkpoint], None],
    ) -> None:
        path = self.path = work.path
        self._work, self._config, self._new = work, config, not is_run(path)
        self.resumed: Checkpoint | None = None
        self.latest: Path | None = None
        if self._new and resume:
            log.warning("%s has no run yet, so one starts.", path)
        elif not self._new and not resume:
            raise TrucError(f"{path} already holds a run. Add --resume, or choose a new folder.")
        elif checkpoints_of(path):

            def check(checkpoint: Checkpoint) -> None:
                self._refuse_changes(checkpoint)
                then = basis_of(path)
                named = then.keys() & code.keys()
                refuse_changes(path, {n: then[n] for n in named}, {n: code[n] for n in named})
                restore(checkpoint)

            self.latest, self.resumed = latest(path, check)
        self.events = Events(path, self.resumed.training["decisions"] + 1 if self.resumed else 0)

    def _refuse_changes(self, checkpoint: Checkpoint) -> None:
        if "settings" not in checkpoint.training:
            problem = Damaged if "updates" in checkpoint.training else TrucError
            raise problem(f"{self.path} holds a policy, but not the state of its training.")
        stored = Config().fixed() | checkpoint.training["settings"]  # an older one has fewer
        for name, value in self._config.fixed().items():
            if _identity(name, stored.get(name)) != _identity(name, value):
                raise TrucError(
                    f"cannot resume {self.path} with {name} = {value}: "
                    f"it was trained with {name} = {stored.get(name)}."
                )

    def begin(self, opponent: Opponent | None, basis: Basis) -> None:
        """Write the first files, unless the opponent or the user's code has changed. The settings
        are in the config, and `basis` has the fingerprints of all else."""
        if opponent is not None and self.resumed is not None:
            opponent.refuse_if_changed(self.path, self.resumed, self._config)
        if self.resumed is not None and (start := basis_of(self.path).get("start_from")):
            basis = {**basis, "start_from": start}  # which is no longer loaded
        self._work.rest_on(basis)
        write_atomically(self.path / CONFIG, self._config.toml().encode())
        if opponent is not None and not (self.resumed and (self.path / COPY).exists()):
            opponent.copy_into(self.path)
        paths = checkpoints_of(self.path)
        for damaged in paths[paths.index(self.latest) + 1 :] if self.latest else ():
            with suppress(OSError):  # where it stays, it is passed over again
                damaged.replace(damaged.with_suffix(".damaged"))

    def save(self, checkpoint: Checkpoint, counts: list[int]) -> None:
        """Store a checkpoint under each of these counts of decisions."""
        for count in counts:
            checkpoint.write(checkpoint_path(self.path, count))
            self.latest = checkpoint_path(self.path, count)
        self.events.flush()
        self._thin()
        if checkpoint.training.get("memories"):
            self._drop_memories(len(counts))

    def discard_if_untrained(self) -> None:
        first = checkpoint_path(self.path, 0)
        if self._new and self.latest in (None, first):
            tidy(first, self.events.path, self.path / COPY, self.path / CONFIG)
            with suppress(OSError):
                first.parent.rmdir()

    def _drop_memories(self, added: int) -> None:
        """They are large, so all but the two newest checkpoints keep only their agents."""
        for path in checkpoints_of(self.path)[-2 - added : -2]:
            with suppress(TrucError):  # it is damaged, or open in another program
                Checkpoint.read(path).agent().write(path)

    def _thin(self) -> None:
        """Keep the first, the two newest, and between them a spread that is as even as can be."""
        asked = self._config.log.checkpoint_steps
        paths = [path for path in checkpoints_of(self.path) if int(path.stem) not in asked]
        while len(paths) > KEPT:
            at = [int(path.stem) for path in paths]
            tidy(paths.pop(min(range(1, len(at) - 2), key=lambda n: at[n + 1] - at[n - 1])))


def _identity(name: str, value: object) -> object:
    """A class is `__main__:Net` in its own script, and `mine:Net` to a command."""
    return value.rpartition(":")[2] if name in CODE and isinstance(value, str) else value
