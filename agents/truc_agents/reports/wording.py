"""Figures in words, the same in the terminal and on a page."""

import math
from collections.abc import Mapping, Sequence

from truc_env.render.replies import Replies

Table = tuple[list[str], list[list[str]]]  # a header, and rows


def reply_counts(replies: Mapping[str, Replies]) -> list[str]:
    return [
        f"{name} made {each.decisions:,} decisions in text. {each.unreadable:,} replies named no "
        f"legal move, and the default move was played at {each.defaulted:,} of the decisions."
        + f" The token limit cut off {each.cut_off:,} replies." * bool(each.cut_off)
        + f" It read {each.prompt_tokens:,} tokens and wrote {each.reply_tokens:,}."
        * bool(each.reply_tokens)
        for name, each in replies.items()
    ]


def percent(value: float, interval: Sequence[float] | None = None, places: int = 1) -> str:
    """
    >>> percent(0.5234, (0.51, 0.536))
    '52.3% (51.0 to 53.6)'
    """
    if math.isnan(value):
        return "-"
    low, high = (f"{100 * end:.{places}f}" for end in interval or (0, 0))
    return f"{value:.{places}%}" + ("" if interval is None else f" ({low} to {high})")


def signed(value: float, interval: Sequence[float] | None = None, places: int = 3) -> str:
    if math.isnan(value):
        return "-"
    low, high = interval or (0, 0)
    within = "" if interval is None else f" ({low:+z.{places}f} to {high:+z.{places}f})"
    return f"{value:+z.{places}f}{within}"
