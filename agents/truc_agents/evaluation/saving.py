"""The folder of a duel that saves as it goes. docs/formats.md has its format.

A duel's cards follow from its seed. So to go on, it is played again from the start, and every
question that was answered before gets that answer.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from truc_agents.storage import Damaged, is_empty, locked
from truc_env.errors import TrucError, check_version
from truc_env.files import os_errors, write_atomically

VERSION = 1
MANIFEST, HANDS = "duel.json", "hands.jsonl"


class Answers:
    """One block's. `fresh` says whether any is new."""

    def __init__(self, folder: Path, block: int) -> None:
        self._path, self.fresh = folder / f"answers-{block}.jsonl", False
        self._known: dict[str, Any] = {}
        with os_errors("read", self._path):
            lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        for line in lines:
            with suppress(ValueError, TypeError):  # what a kill cut short is asked again
                self._known.update(json.loads(line))

    def get(self, key: str) -> Any:
        return self._known.get(key)

    def keep(self, answers: Mapping[str, Any]) -> None:
        with os_errors("write", self._path), self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(answers)}")
        self._known.update(answers)
        self.fresh = True


@contextmanager
def duel_folder(path: Path, settings: Mapping[str, Any]) -> Iterator[None]:
    """Hold a new folder, or one of this same duel. Its hands are written anew from the answers."""
    settings = json.loads(json.dumps(settings))
    _check(path, settings)  # so that no lock is left in a folder that is refused
    with locked(path):
        if _check(path, settings):
            with os_errors("write", path / HANDS):
                (path / HANDS).unlink(missing_ok=True)
        else:
            write_atomically(path / MANIFEST, json.dumps({"version": VERSION, **settings}).encode())
        yield


def _check(path: Path, settings: Mapping[str, Any]) -> bool:
    """Whether the duel has begun there."""
    if is_empty(path):
        return False
    if not (path / MANIFEST).exists():
        raise TrucError(f"{path} holds other files. Choose a new folder.")
    with os_errors("read", path / MANIFEST):
        text = (path / MANIFEST).read_bytes()
    try:
        begun = dict(json.loads(text))
    except (ValueError, TypeError):
        raise Damaged(f"{path / MANIFEST} is damaged. Choose a new folder.") from None
    check_version("duel", begun.get("version"), VERSION)
    for name, value in settings.items():
        if begun.get(name) != value:
            raise TrucError(
                f"{path} was made with {name} {begun.get(name)}, not {value}. Choose a new folder."
            )
    return True
