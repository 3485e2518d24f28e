"""Writing a solution folder, safely against kills and against other writers."""

import itertools
import logging
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from truc_agents.solver import stored
from truc_agents.solver.stored import Score
from truc_agents.work.folders import refuse_changes, tidy, work_folder
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.files import os_errors
from truc_env.rules import Rules

_SHORT_MANIFEST, _COMMIT_SECONDS = 200, 5.0

log = logging.getLogger(__name__)


class Folder:
    """The manifest is written last, so it lists only strategies that are whole."""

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
        """Forget each damaged score, and all that were worked out after it, and so rest on it."""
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
        """A manifest of thousands of scores takes longer to write than a score to solve."""
        waited = time.monotonic() - self._committed
        if len(self.manifest["strategies"]) <= _SHORT_MANIFEST or waited >= _COMMIT_SECONDS:
            self.commit()


def _is_whole(path: Path) -> bool:
    """A file that may not be read is an error, and no reason to throw it away."""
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
    """A new folder, or one that was begun with the same rules and settings.

    `answering` is what else a best response rests on. An unfinished one to anything else is
    dropped.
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
