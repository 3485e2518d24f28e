"""Writing a solution's folder, so that a kill loses little and the same command goes on."""

import io
import itertools
import logging
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from truc_agents.solver import stored
from truc_agents.solver.cfr import METHOD
from truc_agents.solver.stored import Score
from truc_agents.work.folders import refuse_changes, tidy, work_folder
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.system.files import os_errors, write_atomically

UNFINISHED = "unfinished.npz"  # the iterations so far at the scores that are being solved
_SHORT_MANIFEST, _COMMIT_SECONDS = 200, 5.0

log = logging.getLogger(__name__)


class Folder:
    """A solution or a best response that is being written. The manifest is written after the
    strategies, so it lists only those that are whole."""

    def __init__(self, path: Path, rules: Rules, settings: Mapping[str, Any]) -> None:
        self.path, self.rules = path, rules
        self._committed = time.monotonic()
        begun = _begun(path, rules, settings)
        given = {name: value for name, value in settings.items() if value is not None}
        self.manifest: dict[str, Any] = begun or {**given, "finished": False, "strategies": []}
        if begun:
            self._drop_damaged()
        else:
            self.commit()

    def _drop_damaged(self) -> None:
        """Forget a damaged score, and all earlier scores of the match, whose values rest on it."""
        entries = self.manifest["strategies"]
        checked: set[Path] = set()
        for entry in entries:
            for path in set(stored.files_of(self.path, self.rules, entry["score"])) - checked:
                checked.add(path)
                if not _is_whole(path):
                    log.warning("%s is damaged, so the work goes on from its score.", path)
                    kept = [e for e in entries if sum(e["score"]) > sum(entry["score"])]
                    self.commit(finished=False, strategies=kept)
                    path.unlink(missing_ok=True)
                    return

    def entries(self) -> dict[Score, dict[str, Any]]:
        return {tuple(entry["score"]): entry for entry in self.manifest["strategies"]}

    def add(self, score: Score, branches: Array, shares: Array, **figures: Any) -> None:
        entry = stored.write_strategy(self.path, self.rules, score, branches, shares)
        others = [each for each in self.manifest["strategies"] if tuple(each["score"]) != score]
        self.manifest["strategies"] = [*others, entry | figures]

    def clear(self) -> None:
        """Remove every strategy and tree, listed or not."""
        self.manifest.pop("attempt", None)
        self.commit(finished=False, strategies=[])
        tidy(*self.path.glob("*.npz"))
        for score in itertools.product(range(self.rules.target), repeat=2):
            for path in stored.files_of(self.path, self.rules, (score[0], score[1])):
                with os_errors("remove", path):
                    path.unlink(missing_ok=True)

    def commit(self, **fields: Any) -> None:
        self.manifest |= fields
        stored.write_manifest(self.path, self.rules, self.manifest)
        self._committed = time.monotonic()

    def commit_if_due(self) -> None:
        """Write a long manifest only now and then, as that takes longer than to solve a score."""
        waited = time.monotonic() - self._committed
        if len(self.manifest["strategies"]) <= _SHORT_MANIFEST or waited >= _COMMIT_SECONDS:
            self.commit()


def _is_whole(path: Path) -> bool:
    """Whether it decompresses. Lacking the right to read it is an error, and not damage."""
    with os_errors("read", path):
        try:
            zlib.decompress(path.read_bytes())
        except (FileNotFoundError, zlib.error):
            return False
    return True


@contextmanager
def open_folder(
    path: Path, rules: Rules, settings: Mapping[str, Any], **answering: Any
) -> Iterator[Folder]:
    """Hold a new folder, or one that was begun with the same rules and settings.

    For a best response, `answering` has its agent and score. An unfinished response to another
    agent or score is deleted, and a finished one is refused.
    """

    def older(path: Path) -> bool:
        return _begun(path, rules, settings) is not None

    def discard() -> None:
        if folder.manifest["finished"]:
            raise TrucError(f"{path} already holds a best response. Choose a new folder.")
        folder.clear()

    with work_folder(path, settings["kind"], older=older) as work:
        folder = Folder(path, rules, settings)
        work.rest_on({"rules": rules, **answering}, discard if answering else None)
        yield folder


def _begun(path: Path, rules: Rules, settings: Mapping[str, Any]) -> dict[str, Any] | None:
    """The manifest of this same work, or None if there is no manifest. Any other is refused."""
    if not (path / stored.MANIFEST).exists():
        return None
    stored_rules, manifest = stored.read_manifest(path)
    theirs = {name: manifest.get(name) for name in settings}
    refuse_changes(path, {"rules": stored_rules, **theirs}, {"rules": rules, **settings})
    return {key: manifest[key] for key in manifest if key not in ("version", "rules")}


class Solver(Protocol):
    STATE: ClassVar[tuple[str, ...]]  # the attributes that it needs to go on


def _key(score: Score, name: str) -> str:
    return f"{score} {name} of method {METHOD}"


def save_iterations(path: Path, solvers: Mapping[Score, Solver], best: Array) -> None:
    state: dict[str, Any] = {"best": best}
    for score, solver in solvers.items():
        state |= {_key(score, name): getattr(solver, name) for name in solver.STATE}
    write_arrays(path, state)


def restore_iterations(path: Path, solvers: Mapping[Score, Solver], best: Array) -> None:
    """Go on from the iterations that were saved, if they are whole and are this group's."""
    shapes = {
        _key(s, n): np.shape(getattr(solvers[s], n)) for s in solvers for n in solvers[s].STATE
    }
    if (state := read_arrays(path, shapes | {"best": best.shape})) is None:
        return
    best[:] = state["best"]
    for score, solver in solvers.items():
        for name in solver.STATE:
            value = state[_key(score, name)]
            setattr(solver, name, value if value.ndim else int(value))


def write_arrays(path: Path, arrays: Mapping[str, Any], compressed: bool = False) -> None:
    buffer = io.BytesIO()
    (np.savez_compressed if compressed else np.savez)(buffer, **arrays)
    write_atomically(path, buffer.getvalue())


def read_arrays(path: Path, shapes: Mapping[str, tuple[int, ...] | None]) -> dict[str, Any] | None:
    """The arrays that `shapes` names. None if the file is damaged, lacks one, or has one in
    another shape than is given."""
    if not path.exists():
        return None
    try:
        with zipfile.ZipFile(path) as archive:  # NumPy may stop reading before a checksum
            if archive.testzip() is not None:
                raise ValueError("it does not match its checksum")
        with np.load(path, allow_pickle=False) as state:
            arrays = {name: state[name] for name in shapes}
        if any(shape not in (None, arrays[name].shape) for name, shape in shapes.items()):
            raise ValueError("it is of another size")
    except KeyError:  # left by the score before, which did finish
        return None
    except Exception as error:  # a damaged zip header can name any decompressor, with its errors
        log.warning("%s is damaged (%s), so its score starts again.", path, error)
        return None
    return arrays
