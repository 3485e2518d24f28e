"""Folders that one process writes at a time."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from truc_env.errors import TrucError
from truc_env.files import os_errors

_LOCK, _SOFT_LOCK = ".lock", ".soft-lock"
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)
_SOFT_SECONDS = 0.2  # one try clears a dead process's lock, and the next takes it
_SOFT_PATIENCE = 3600  # not for ever, as the holder may have died on another machine


class Damaged(TrucError):
    """A stored file that is cut off, changed, or not ours."""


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
        with os_errors("write", folder):
            for kind in ("safetensors", "zlib", "npz"):  # what a killed holder was writing
                for path in folder.rglob(f".*.{kind}.*.partial"):
                    path.unlink()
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
        raise TrucError(f"another process is writing {folder}.") from None
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
    lock = SoftFileLock(folder / _SOFT_LOCK, timeout=_SOFT_PATIENCE if wait else _SOFT_SECONDS)
    try:
        lock.acquire()
        return lock
    except Timeout:
        raise TrucError(
            f"another process is writing {folder}. If it died on another machine, "
            f"delete {folder / _SOFT_LOCK}."
        ) from None


def contents(folder: Path) -> list[Path]:
    """What a folder holds, but for our locks and half-written files."""
    with os_errors("read", folder):
        paths = list(folder.iterdir()) if folder.exists() else []
    return [p for p in paths if p.name not in (_LOCK, _SOFT_LOCK) and not p.match(".*.partial")]


def is_empty(folder: Path) -> bool:
    return not contents(folder)
