"""The errors that bad input gets, and the checks that raise them."""

import difflib
import numbers
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np


class TrucError(ValueError):
    """Bad input. The message names the cause and, where there is one, the way out."""


class IllegalMove(TrucError):
    """A move that the rules do not allow now. The game is left as it was."""


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = f'"{value}"' if isinstance(value, str) and value.isprintable() else repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def normalise(name: str) -> str:
    """A name without the ways in which people's typing differs.

    >>> normalise(" LE_TRUC "), normalise("le truc")
    ('le-truc', 'le-truc')
    """
    return "-".join(name.lower().replace("_", " ").split())


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else all of them."""
    names = list(known)
    near = difflib.get_close_matches(str(name)[:80].lower(), names, n=1)
    return f'Did you mean "{near[0]}"?' if near else f"Choose from: {', '.join(names)}."


def check_choice(what: str, value: object, known: Iterable[str]) -> str:
    """The known name that `value` spells."""
    names = {normalise(name): name for name in known}
    if isinstance(value, str) and normalise(value) in names:
        return names[normalise(value)]
    raise TrucError(f"unknown {what} {quoted(value)}. {suggest(value, names.values())}")


def check_int(what: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is a whole number within the limits."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    try:
        number = None if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        limits = f"of {low:,} or more" if high is None else f"from {low:,} to {high:,}"
        raise TrucError(f"{what} must be a whole number {limits}, not {quoted(value)}.")
    return number


def check_number(what: str, value: Any, low: float, high: float) -> float:
    """`value` as a float, if it is a number within the limits."""
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not low <= float(value) <= high
    ):
        raise TrucError(f"{what} must be a number from {low:g} to {high:g}, not {quoted(value)}.")
    return float(value)


def check_list(what: str, value: Any, length: int | None = None) -> list[Any]:
    """`value` as a list, if it is one (or a tuple or an array) of the right length."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple) or length not in (None, len(value)):
        size = "" if length is None else f" of {length}"
        raise TrucError(f"{what} must be a list{size}, not {quoted(value)}.")
    return list(value)


def check_version(what: str, version: object, newest: int) -> int:
    """A stored format's version, if this release can read it."""
    number = check_int(f"the {what}'s version", version, 1)
    if number > newest:
        raise TrucError(
            f"the {what} is in format version {number}, and this release reads up to {newest}. "
            "Upgrade truc-rl."
        )
    return number


def seed_sequence(seed: int | None, *stream: int) -> np.random.SeedSequence:
    """One of a seed's independent streams. With no seed, a fresh one."""
    entropy = None if seed is None else check_int("seed", seed, 0)
    return np.random.SeedSequence(entropy, spawn_key=stream)
