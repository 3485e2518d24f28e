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


class Damaged(TrucError):
    """A stored file that is cut off, changed, or not ours."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder's lock, which a dead process does not keep.

    This leaves a file in the folder, so first make sure that the folder is ours or empty.
    """
    with os_errors("write", folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = _acquire(folder)
    try:
        with os_errors("write", folder):
            for kind in ("safetensors", "zlib", "npz"):  # what a killed holder was writing
                for path in folder.rglob(f".*.{kind}.*.partial"):
                    path.unlink()
        yield
    finally:
        lock.release()


def _acquire(folder: Path) -> BaseFileLock:
    # filelock's own fallback reuses the file's name, and so deletes the lock of whoever holds it.
    lock: BaseFileLock = FileLock(folder / _LOCK, timeout=0, fallback_to_soft=False)
    try:
        lock.acquire()
        return lock
    except Timeout:
        raise TrucError(f"another process is writing {folder}.") from None
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
    lock = SoftFileLock(folder / _SOFT_LOCK, timeout=_SOFT_SECONDS)
    try:
        lock.acquire()
        return lock
    except Timeout:
        raise TrucError(
            f"another process is writing {folder}. If it died on another machine, "
            f"delete {folder / _SOFT_LOCK}."
        ) from None


def is_empty(folder: Path) -> bool:
    """Whether a folder is absent, or holds nothing but our locks and half-written files."""
    with os_errors("read", folder):
        names = [path.name for path in folder.iterdir()] if folder.exists() else []
    return all(
        name in (_LOCK, _SOFT_LOCK) or (name.startswith(".") and name.endswith(".partial"))
        for name in names
    )
