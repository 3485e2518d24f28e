"""The little wording that results and messages need below `reports/`, which has the rest."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from truc_env.errors import TrucError
from truc_env.render.replies import Replies

EPISODES = {"match": "matches", "hand": "single hands"}


def printable(text: str) -> str:
    """Text that any Unicode file can hold, though a file's name may have bytes that are no text."""
    return text.encode(errors="backslashreplace").decode()


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a cell such as "=1+1" as a formula."""
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") else text


def csv_of(rows: Iterable[Mapping[str, Any]]) -> str:
    """For a spreadsheet, where text stays text. A NaN or None is an empty cell."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return spreadsheet_text(printable(value))
        return None if isinstance(value, float) and math.isnan(value) else value

    listed, text = list(rows), io.StringIO()
    csv.writer(text).writerows([listed[0], *(map(cell, row.values()) for row in listed)])
    return text.getvalue()


def one_line(text: str, most: int = 300) -> str:
    """Someone's text for a terminal, which would obey its control characters."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line if len(line) <= most else f"{line[: most // 2]} (...) {line[-most // 2 :]}"


def counted(replies: Replies) -> dict[str, Replies]:
    """Those in records, which do not name their agents. Too many default moves are refused."""
    if not replies.are_own:
        raise TrucError(replies.refusal("the text agent in these records"))
    return {"A text agent": replies} if replies.decisions else {}


def worth(value: float, interval: Sequence[float] | None, episode: str, sign: str = "") -> str:
    """A difference in points, or in a match one in the chance of winning.

    >>> worth(0.25, None, "hand"), worth(0.0123, (0.01, 0.015), "match", "+")
    ('0.250 points', '+1.23% (+1.00 to +1.50)')
    """
    scale, places, unit = (100, 2, "%") if episode == "match" else (1, 3, " points")
    low, high, middle = (f"{scale * x:{sign}z.{places}f}" for x in (*(interval or (0, 0)), value))
    return f"{middle}{unit}" if interval is None else f"{middle}{unit} ({low} to {high})"
