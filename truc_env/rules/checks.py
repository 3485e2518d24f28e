"""The values of single options, checked and put into one form."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from truc_env.errors import TrucError, check_int, check_list, normalise, quoted
from truc_env.rules.constants import MAX_PIPS, MAX_POINTS, MAX_STAKES


def check_letters(name: str, value: object, most: int) -> str:
    letters = "".join(value.replace(",", " ").split()) if isinstance(value, str) else ""
    distinct = len(set(letters.lower())) == len(letters)
    if not (letters.isascii() and letters.isalnum() and distinct and len(letters) <= most):
        raise TrucError(
            f"{name} must be a string of 1 to {most} different letters or digits, "
            f"not {quoted(value)}."
        )
    return letters


def check_stakes(value: object) -> tuple[int, ...]:
    stakes = check_list("stakes", value)
    if not 1 <= len(stakes) <= MAX_STAKES:
        raise TrucError(f"stakes must be 1 to {MAX_STAKES} numbers, not {len(stakes)}.")
    stakes = [check_int("each of the stakes", stake, 1, MAX_POINTS) for stake in stakes]
    if any(low >= high for low, high in itertools.pairwise(stakes)):
        raise TrucError(f"stakes must rise, as in [1, 2, 3], not {stakes}.")
    return tuple(stakes)


def check_flag(name: str, value: object) -> bool:
    if isinstance(value, str):
        value = {"yes": True, "true": True, "no": False, "false": False}.get(
            normalise(value), value
        )
    if not isinstance(value, bool | np.bool_):
        raise TrucError(f"{name} must be true or false, not {quoted(value)}.")
    return bool(value)


def check_wilds(value: Any) -> list[tuple[Any, int]]:
    """Each card and its value, from a table, a list of pairs, or text such as "Cb 8, So 7"."""
    if isinstance(value, str):
        words = [] if normalise(value) == "none" else re.findall(r"[^\s,:=]+", value)
        numbers = [int(word) if word.isdecimal() else word for word in words[1::2]]
        value = list(itertools.zip_longest(words[::2], numbers))
    listed = value.items() if isinstance(value, Mapping) else check_list("wilds", value)
    pairs = [check_list("each of the wilds, a card and its value,", pair, 2) for pair in listed]
    return [(card, check_int("a wild card's value", n, 0, MAX_PIPS)) for card, n in pairs]
