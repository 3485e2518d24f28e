"""Figures in words, the same in the terminal and on a page."""

import math
from collections.abc import Sequence

Table = tuple[list[str], list[list[str]]]  # a header, and rows
EPISODES = {"match": "matches", "hand": "single hands"}


def printable(text: str) -> str:
    """Text that any Unicode file can hold, though a file's name may have bytes that are no text."""
    return text.encode(errors="backslashreplace").decode()


def percent(value: float, interval: Sequence[float] | None = None) -> str:
    """
    >>> percent(0.5234, (0.51, 0.536))
    '52.3% (51.0 to 53.6)'
    """
    if math.isnan(value):
        return "-"
    within = "" if interval is None else f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"
    return f"{value:.1%}{within}"


def signed(value: float, interval: Sequence[float] | None = None, places: int = 3) -> str:
    if math.isnan(value):
        return "-"
    low, high = interval or (0, 0)
    within = "" if interval is None else f" ({low:+z.{places}f} to {high:+z.{places}f})"
    return f"{value:+z.{places}f}{within}"
