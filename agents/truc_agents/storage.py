"""Folders that one process writes at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from truc_env.errors import TrucError
from truc_env.files import os_errors


class Damaged(TrucError):
    """A stored file that is cut off, changed, or not ours."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder's lock. The system frees it if the process dies."""
    lock = FileLock(folder / ".lock", timeout=0)
    with os_errors("write", folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise TrucError(f"another process is writing {folder}.") from None
    try:
        yield
    finally:
        lock.release()


def is_empty(folder: Path) -> bool:
    """Whether a folder is absent, or holds nothing but our lock and half-written files."""
    with os_errors("read", folder):
        names = [path.name for path in folder.iterdir()] if folder.exists() else []
    return all(name == ".lock" or name.endswith(".partial") for name in names)
