"""A file of records that is sent for review. What is wrong with one is said in a plain sentence."""

import itertools
import tempfile
from pathlib import Path
from typing import NamedTuple

from truc_agents.analysis.record_file import Record, RecordFile
from truc_agents.web.errors import Conflict
from truc_env import records
from truc_env.errors import TrucError
from truc_env.rules import Rules

MAX_HANDS = 200
_NO_RECORDS = "that file holds no records of hands of Truc."


class Hands(NamedTuple):
    rules: Rules
    episode: str
    records: list[Record]


def read_upload(data: bytes, episode: str | None) -> Hands:
    """A `Conflict` asks for the `episode`, where the file does not show it."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "upload")).write_bytes(data)
        _check_lines(path)
        try:
            file = RecordFile(path, None, episode)
        except TrucError:
            raise Conflict("that file holds both matches and single hands.") from None
        if file.episode is None:
            raise Conflict("that file does not say how its hands were played.")
        return Hands(file.rules, file.episode, [line.record for line in file])


def _check_lines(path: Path) -> None:
    try:
        lines = list(itertools.islice(records.lines(path), MAX_HANDS + 1))
    except TrucError:
        lines = []
    if not lines:
        raise TrucError(_NO_RECORDS)
    games = set()
    for number, text in lines:
        try:
            games.add(records.rules_of(records.parse(text)))
        except TrucError:
            damaged = f"line {number} of that file is cut off or damaged. Remove it, and try again."
            raise TrucError(_NO_RECORDS if number == lines[0][0] else damaged) from None
        if error := records.check(number, text).error:
            raise TrucError(f"the hand on line {number} does not follow the rules: {error}")
    if len(games) > 1:
        raise TrucError("that file holds hands of several games. Send each in a file of its own.")
    if len(lines) > MAX_HANDS:
        raise TrucError(f"a file may have {MAX_HANDS} hands. For more, use truc review.")
