"""Reading files as people save them, and writing files so that nothing is lost."""

import codecs
import io
import json
import os
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from truc_env.errors import TrucError

MAX_TOML = 1_000_000  # characters
PathLike = str | os.PathLike[str]


@contextmanager
def os_errors(verb: str, path: PathLike) -> Iterator[None]:
    """Turn the system's refusal to read or write into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise TrucError(f"cannot {verb} {path}: {error.strerror or error}.") from None


def open_text(path: PathLike) -> TextIO:
    """Open UTF-8 or UTF-16 text, with or without a BOM and with any line ending.

    Bytes of another encoding become U+FFFD: harmless in a comment, and refused in a name.
    """
    with os_errors("read", path):
        raw = Path(path).expanduser().open("rb")
        start = raw.peek(2)[:2]
    wide = start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return io.TextIOWrapper(raw, encoding="utf-16" if wide else "utf-8-sig", errors="replace")


def read_toml(path: PathLike) -> dict[str, Any]:
    """A TOML file's tables, with keys in lower case and `_` between their words."""
    with open_text(path) as file:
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
    """Add lines of JSON to a file of such lines, and keep what it holds."""
    text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    path = Path(path).expanduser()
    with os_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            if file.tell():
                file.seek(0)
                if file.read(256).removeprefix(codecs.BOM_UTF8).lstrip()[:1] not in (b"{", b""):
                    raise TrucError(f"{path} exists, and is not a UTF-8 file of records to add to.")
                file.seek(-1, os.SEEK_END)
                text = text if file.read(1) == b"\n" or not text else "\n" + text
            file.write(text.encode())


def write_atomically(path: PathLike, data: bytes) -> None:
    """Write a file whole or not at all, whenever the process dies."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.partial")
    with os_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
