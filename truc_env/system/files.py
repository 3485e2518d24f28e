"""Reading files as people save them, and writing files so that nothing is lost."""

import codecs
import io
import json
import os
import secrets
import shutil
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from truc_env.errors import TrucError, quoted

MAX_TOML = MAX_LINE = 1_000_000  # characters
RECORD_KEYS = ("rules", "dealer", "hands", "moves", "points")  # those that every record has
PathLike = str | os.PathLike[str]


@contextmanager
def os_errors(verb: str, path: PathLike) -> Iterator[None]:
    """Turn the system's refusal to read or write into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise TrucError(f"cannot {verb} {path}: {error.strerror or error}.") from None


def user_path(path: PathLike) -> Path:
    """A path as a user typed it. Unlike `Path.expanduser`, this takes an unknown `~name` as is."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise TrucError(f"{quoted(path)} is not the name of a file.")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def open_text(path: PathLike) -> TextIO:
    """Open UTF-8 or UTF-16 text, with or without a BOM and with any line ending.

    Bytes of another encoding become U+FFFD: harmless in a comment, and refused in a name.
    """
    with os_errors("read", path):
        raw = user_path(path).open("rb")
        start = raw.peek(2)[:2]
    wide = start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return io.TextIOWrapper(raw, encoding="utf-16" if wide else "utf-8-sig", errors="replace")


def read_toml(path: PathLike) -> dict[str, Any]:
    """A TOML file's tables, with keys in lower case and `_` between their words."""
    with open_text(path) as file, os_errors("read", path):
        text = file.read(MAX_TOML + 1)
    if len(text) > MAX_TOML:
        raise TrucError(f"{path} is too long for a settings file: over {MAX_TOML:,} characters.")
    try:
        return _plain_keys(tomllib.loads(text.replace("\xa0", " ")))
    except (ValueError, RecursionError) as error:
        curly = any(quote in text for quote in "\u201c\u201d\u2018\u2019")
        hint = " It has curly quotes, and TOML needs straight ones." if curly else ""
        raise TrucError(f"{path} is not valid TOML: {error}.{hint}") from None


def _plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if name in result:
            raise ValueError(f'"{name}" is set twice')
        result[name] = _plain_keys(value) if isinstance(value, dict) else value
    return result


def append_json(path: PathLike, rows: Iterable[object]) -> None:
    """Add records to a file of records, a line each. All of them arrive, or none.

    Writers take turns, by a lock on a hidden file beside it.
    """
    from filelock import FileLock  # slow to import, and most programs record nothing

    data = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows).encode()
    with os_errors("write", path):
        target = _destination(path)
        if target.is_char_device():
            target.write_bytes(data)
            return
        with FileLock(_beside(target, "lock")), target.open("a+b", buffering=0) as file:
            _check_records(target, path)
            size = file.seek(0, os.SEEK_END)
            if size and data:
                file.seek(size - 1)
                data = data if file.read(1) == b"\n" else b"\n" + data
            try:
                while data:
                    data = data[file.write(data) :]
            except BaseException:  # a full disk, or Ctrl-C
                file.truncate(size)
                raise


def _check_records(target: Path, name: PathLike) -> None:
    """Refuse a file whose first line is not a record."""
    with target.open("rb") as file:
        lines = iter(lambda: file.readline(MAX_LINE), b"")
        first = next((line for line in lines if line.removeprefix(codecs.BOM_UTF8).strip()), None)
    if first is None:
        return
    try:
        record = json.loads(first.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        record = None
    keys = {key.strip().lower() for key in record} if isinstance(record, dict) else set()
    if not keys.issuperset(RECORD_KEYS):
        raise TrucError(f"{name} exists, and is not a UTF-8 file of records to add to.")


def write_atomically(path: PathLike, data: bytes) -> None:
    """Write a file whole or not at all, whenever the process dies and whoever else writes it."""
    with os_errors("write", path):
        target = _destination(path)
        if target.is_char_device():
            target.write_bytes(data)
            return
        partial = _beside(target, f"{secrets.token_hex(8)}.partial")
        try:
            with partial.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # it is new, or this file system has no permissions
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _destination(path: PathLike) -> Path:
    """The file to write: past any link, in a folder that exists, and not protected."""
    given = user_path(path)
    if given.is_char_device():  # such as /dev/null, which is written to and never replaced
        return given
    if given.exists() and not given.is_file():
        raise TrucError(f"cannot write {path}: it is not a regular file.")
    if given.exists() and not os.access(given, os.W_OK):
        raise TrucError(f"cannot write {path}: it is read-only.")
    target = Path(os.path.realpath(given))
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _beside(target: Path, suffix: str) -> Path:
    """A hidden file next to another. Its name is short enough, however long the other's is."""
    return target.with_name(f".{target.name[:50]}.{suffix}")
