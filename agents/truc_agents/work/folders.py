"""Work folders, in which a long job keeps its results and goes on after a kill.

One process writes a folder at a time. Its manifest records its *basis*: the rules, settings, agents
and code that the results rest on. So results of different work are never mixed.
"""

import errno
import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from truc_agents.work.fingerprints import fingerprinted
from truc_env.errors import TrucError, check_version
from truc_env.rules import Rules
from truc_env.system.files import os_errors, write_atomically

VERSION = 1
MANIFEST = "work.json"
Basis = Mapping[str, Any]  # what results rest on, by name
Older = Callable[[Path], bool]
Result = TypeVar("Result")

_LOCK, _SOFT_LOCK = ".lock", ".soft-lock"
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)
_SOFT_SECONDS = 0.2  # one try clears a dead process's lock, and the next takes it
_SOFT_PATIENCE = 3600  # not for ever, as the holder may have died on another machine


class Damaged(TrucError):
    """A stored file that is cut off, changed, or not ours."""


class Busy(TrucError):
    """A folder that another process holds."""


class WorkFolder:
    """A folder that this process holds. `begun` says whether there was work in it already."""

    def __init__(self, path: Path, kind: str, older: Older | None, stack: ExitStack) -> None:
        self.path, self._kind, self._stack = path, kind, stack
        self.begun = not is_empty(path)
        self._basis = _recorded(path, kind, older)

    def rest_on(self, basis: Basis, discard: Callable[[], None] | None = None) -> None:
        """Record what the results rest on. If those that are there rest on anything else, it
        refuses, or calls `discard`, which must remove them.

        Rules, numbers, strings, None and lists are recorded as they are. Anything else, such as an
        agent or a function, is recorded by its fingerprint.
        """
        now = {name: self._entry(value, basis.get("rules")) for name, value in basis.items()}
        now = json.loads(json.dumps(now))
        if discard is not None and (self._basis is None or _changed(self._basis, now)):
            discard()
        elif self._basis is not None:
            refuse_changes(self.path, self._basis, now)
        manifest = {"version": VERSION, "kind": self._kind, "rests_on": now}
        write_atomically(self.path / MANIFEST, json.dumps(manifest, indent=1).encode())
        self._basis = now

    def _entry(self, value: Any, rules: Rules | None) -> Any:
        if isinstance(value, Rules):
            return {"name": value.name, "options": value.differences(Rules())}
        if isinstance(value, str | int | float | None) or type(value) in (list, tuple, dict):
            return value
        return self._stack.enter_context(fingerprinted(value, rules))


@contextmanager
def work_folder(
    path: Path, kind: str, basis: Basis | None = None, older: Older | None = None
) -> Iterator[WorkFolder]:
    """Hold a new folder, or one in which this `kind` of work was begun on the same `basis`.

    Without a basis, call `rest_on` before writing. Up to 0.2.0 each kind had a manifest of its
    own: `older` says whether a folder has one, and may refuse it. Work that fails before it has
    written anything leaves no new folder behind.
    """
    with os_errors("read", path):
        made = [each for each in (path, *path.parents) if not each.exists()]
    _recorded(path, kind, older)  # so that no lock is left in a folder that is not ours
    try:
        with locked(path), ExitStack() as stack:
            folder = WorkFolder(path, kind, older, stack)
            if basis is not None:
                folder.rest_on(basis)
            yield folder
    except Busy:
        raise
    except TrucError:
        remove_if_empty(made)
        raise


def remove_if_empty(folders: list[Path]) -> None:
    """Remove the first folder if it holds no work, and then the others, which are its parents."""
    with suppress(OSError, TrucError):
        if folders and is_empty(folders[0]):
            tidy(folders[0] / MANIFEST, folders[0] / _LOCK)
            for each in folders:
                each.rmdir()


def _recorded(path: Path, kind: str, older: Older | None) -> dict[str, Any] | None:
    """What the work there rests on, or None if there is none or it does not say."""
    empty = is_empty(path)
    if not (path / MANIFEST).exists():
        if empty or (older is not None and older(path)):
            return None
        raise TrucError(f"{path} holds other files. Choose a new folder.")
    found = read_json(path / MANIFEST, "work folder", VERSION).get("kind")
    if not empty and found != kind:
        raise TrucError(f"{path} holds a {found}, not a {kind}. Choose a new folder.")
    return None if empty else basis_of(path)


def read_json(path: Path, what: str, newest: int) -> dict[str, Any]:
    """Read a manifest, and refuse one that is damaged or of a version after `newest`."""
    try:
        with os_errors("read", path):
            manifest = dict(json.loads(path.read_bytes()))
        check_version(what, manifest["version"], newest)
    except TrucError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError):
        raise Damaged(f"{path} is damaged. Choose a new folder.") from None
    return manifest


def basis_of(path: Path) -> dict[str, Any]:
    """What a folder says that its results rest on. One of release 0.2.0 says nothing."""
    if not (path / MANIFEST).exists():
        return {}
    basis = read_json(path / MANIFEST, "work folder", VERSION).get("rests_on")
    if not isinstance(basis, dict):
        raise Damaged(f"{path / MANIFEST} is damaged. Choose a new folder.")
    return basis


def refuse_changes(path: Path, then: Basis, now: Basis) -> None:
    for name in _changed(then, now):
        was, value = then.get(name), now.get(name)
        if _is_fingerprint(was) or _is_fingerprint(value):
            raise TrucError(
                f"{path} was made with another {name}: its code, settings or weights differ, or "
                "the version of Python does. Put it back as it was, or choose a new folder."
            )
        raise TrucError(
            f"{path} was made with {name} {_shown(was)}, not {_shown(value)}. Choose a new folder."
        )


def _shown(entry: Any) -> Any:
    return entry["name"] if _is_rules(entry) else getattr(entry, "name", entry)


def _changed(then: Basis, now: Basis) -> list[str]:
    return [name for name in {**now, **then} if not _same(then.get(name), now.get(name))]


def _same(first: Any, second: Any) -> bool:
    if _is_rules(first) and _is_rules(second):  # a new preset may give the same rules a new name
        return bool(first["options"] == second["options"])
    if not (_is_fingerprint(first) and _is_fingerprint(second)):
        return bool(first == second)
    plays = [each["plays"] for each in (first, second) if "plays" in each]
    alike = len(plays) < 2 or math.isclose(*plays, rel_tol=1e-6)  # processors round differently
    return alike and first["fingerprint"] == second["fingerprint"]


def _is_rules(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.keys() == {"name", "options"}


def _is_fingerprint(entry: Any) -> bool:
    return isinstance(entry, dict) and "fingerprint" in entry


def kept(path: Path, work: Callable[[], Result]) -> Result:
    """The result of `work`, cached in this JSON file."""
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    write_atomically(path, data := json.dumps(work()).encode())
    return json.loads(data)


def tidy(*paths: Path) -> None:
    """Delete files that are only in the way. One that cannot be deleted, as on Windows while
    another program has it open, is left for another time."""
    for path in paths:
        with suppress(OSError):
            path.unlink()


@contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """Hold a folder's lock, which a dead process does not keep. Unless told to `wait`, it refuses
    a folder that another holds.

    This leaves a file in the folder, so first make sure that the folder is ours or empty.
    """
    with os_errors("write", folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = _acquire(folder, wait)
    try:
        for kind in ("safetensors", "zlib", "npz"):  # what a killed holder was writing
            tidy(*folder.rglob(f".*.{kind}.*.partial"))
        yield
    finally:
        lock.release()


def _acquire(folder: Path, wait: bool) -> BaseFileLock:
    # filelock's own fallback reuses the file's name, and so deletes the lock of whoever holds it.
    lock: BaseFileLock = FileLock(folder / _LOCK, timeout=-1 if wait else 0, fallback_to_soft=False)
    try:
        lock.acquire()
        return lock
    except Timeout:
        raise Busy(f"another process is writing {folder}.") from None
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
    lock = SoftFileLock(folder / _SOFT_LOCK, timeout=_SOFT_PATIENCE if wait else _SOFT_SECONDS)
    try:
        lock.acquire()
        return lock
    except Timeout:
        raise Busy(
            f"another process is writing {folder}. If it died on another machine, "
            f"delete {folder / _SOFT_LOCK}."
        ) from None


def contents(folder: Path) -> list[Path]:
    """What a folder holds, but for our manifest, locks and half-written files."""
    with os_errors("read", folder):
        paths = list(folder.iterdir()) if folder.exists() else []
    ours = (MANIFEST, _LOCK, _SOFT_LOCK)
    return [path for path in paths if path.name not in ours and not path.match(".*.partial")]


def is_empty(folder: Path) -> bool:
    return not contents(folder)
