"""The folder of a duel that saves as it goes. docs/reference/formats.md has its format.

A duel's cards follow from its seed. So to go on, it is played again from the start, and every
question that was answered before gets that answer.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from truc_agents.work.folders import read_json, refuse_changes, work_folder
from truc_env.rules import PRESETS, Rules
from truc_env.system.files import os_errors, write_atomically

HANDS = "hands.jsonl"
_OLDER_MANIFEST = "duel.json"
_ROLES = ("first agent", "second agent", "partner")


class Answers:
    """One block's. `fresh` says whether any is new."""

    def __init__(self, folder: Path, block: int) -> None:
        self._path, self.fresh = folder / f"block-{block}.jsonl", False
        # Release 0.2.0 knew an agent only by its name. A policy can be asked again, so of what it
        # stored only the replies are used.
        older = _read(folder / f"answers-{block}.jsonl").items()
        self._known = {key: text for key, text in older if isinstance(text, str)}
        self._known |= _read(self._path)

    def get(self, key: str) -> Any:
        return self._known.get(key)

    def keep(self, answers: Mapping[str, Any]) -> None:
        with os_errors("write", self._path), self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(answers)}")
        self._known.update(answers)
        self.fresh = True


def _read(path: Path) -> dict[str, Any]:
    known: dict[str, Any] = {}
    with os_errors("read", path):
        lines = path.read_bytes().splitlines() if path.exists() else []
    for line in lines:
        with suppress(ValueError, TypeError):  # what a kill cut short is asked again
            known.update(json.loads(line))
    return known


@contextmanager
def duel_folder(
    path: Path, names: Sequence[str], agents: Sequence[Any], rules: Rules, episode: str, seed: int
) -> Iterator[None]:
    """Hold a new folder, or one of this same duel. Its hands are written anew from the answers."""
    game = {"rules": rules, "episode": episode, "seed": seed}

    def older(path: Path) -> bool:
        if not (path / _OLDER_MANIFEST).exists():
            return False
        known = [getattr(a, "identity", "") or name for name, a in zip(names, agents, strict=True)]
        then = read_json(path / _OLDER_MANIFEST, "duel", 1)
        if then.get("rules") in [[name, rules.differences(each)] for name, each in PRESETS.items()]:
            then["rules"] = rules
        refuse_changes(path, then, {"version": 1, "agents": known, **game})
        return True

    with work_folder(path, "duel", game | dict(zip(_ROLES, agents, strict=False)), older) as folder:
        if folder.begun:
            write_atomically(path / HANDS, b"")
        yield
