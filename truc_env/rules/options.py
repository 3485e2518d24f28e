"""The options of a game: checked, and read from a preset's name or a file."""

from __future__ import annotations

import dataclasses
import itertools
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from truc_env.errors import (
    TrucError,
    check_choice,
    check_int,
    check_list,
    check_version,
    normalise,
    quoted,
    suggest,
)
from truc_env.files import read_toml
from truc_env.rules import presets
from truc_env.rules.cards import card_name, parse_card
from truc_env.rules.constants import (
    HAND,
    MAX_DECK,
    MAX_HANDS,
    MAX_POINTS,
    MAX_RANKS,
    MAX_STAKES,
    MAX_SUITS,
    MAX_TRUMPS,
)

VERSION = 1  # of a rules file


@dataclass(frozen=True, kw_only=True)
class Rules:
    """A game of the Truc family. The defaults are Catalan Truc; docs/rules.md has each option.

    >>> Rules.load("le-truc", players=2).stakes
    (1, 3, 6, 9, 12)
    """

    players: int = 2
    ranks: str = "4567SCRA23"
    suits: str = "oceb"
    trumps: str | tuple[str, ...] = "none"
    stakes: tuple[int, ...] = (1, 2, 3)
    target: int = 12
    reraise: bool = False
    brink: bool = False
    face_down: bool = False
    three_ties: str = "leader"
    tie_lead: str = "leader"
    split_draws: bool = False
    open_partners: bool = False
    # A guard against endless matches, not a rule: agents built for another limit still fit.
    max_hands: int = field(default=1000, compare=False)

    def __post_init__(self) -> None:
        def settle(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        if isinstance(self.players, bool) or self.players not in (2, 4):
            raise TrucError(f"players must be 2 or 4, not {quoted(self.players)}.")
        settle("players", int(self.players))
        settle("ranks", _letters("ranks", self.ranks, MAX_RANKS).upper())
        settle("suits", _letters("suits", self.suits, MAX_SUITS).lower())
        settle("trumps", self._check_trumps())
        settle("stakes", _check_stakes(self.stakes))
        settle("target", check_int("target", self.target, 1, MAX_POINTS))
        settle("max_hands", check_int("max_hands", self.max_hands, 1, MAX_HANDS))
        settle("three_ties", check_choice("three_ties", self.three_ties, ("leader", "nobody")))
        settle("tie_lead", check_choice("tie_lead", self.tie_lead, ("leader", "first")))
        for name in ("reraise", "brink", "face_down", "split_draws", "open_partners"):
            settle(name, _check_flag(name, getattr(self, name)))
        self._check_together()

    def _check_trumps(self) -> str | tuple[str, ...]:
        if isinstance(self.trumps, str):
            if normalise(self.trumps) in ("none", "turned"):
                return normalise(self.trumps)
            raise TrucError(
                f'trumps must be "none", "turned" or a list of cards, not {quoted(self.trumps)}.'
            )
        try:
            cards = tuple(self.card_name(self.card(c)) for c in check_list("it", self.trumps))
        except TrucError as error:
            raise TrucError(f"trumps: {error}") from None
        if len(set(cards)) < len(cards) or len(cards) > MAX_TRUMPS:
            raise TrucError(f"trumps must be at most {MAX_TRUMPS} cards, each named once.")
        return cards or "none"

    def _check_together(self) -> None:
        needed = HAND * self.players + (self.trumps == "turned")
        if not needed <= self.deck <= MAX_DECK:
            raise TrucError(
                f"ranks and suits make a deck of {self.deck} cards, but a deal for "
                f"{self.players} players needs {needed}, and the limit is {MAX_DECK}."
            )
        if self.trumps == "turned" and len(self.ranks) < 2:
            raise TrucError('trumps="turned" needs two ranks or more.')
        if self.brink and len(self.stakes) < 2:
            raise TrucError("brink needs two stakes or more: its hand is played for the second.")

    @classmethod
    def load(cls, rules: RulesLike = "catalan", /, **options: Any) -> Rules:
        """The rules of a preset's name, a TOML file or a `Rules`, with `options` changed."""
        base = rules if isinstance(rules, Rules) else _named(rules)
        changes = {check_choice("rule option", name, OPTIONS): options[name] for name in options}
        return dataclasses.replace(base, **changes) if changes else base

    @property
    def deck(self) -> int:
        """The number of cards."""
        return len(self.ranks) * len(self.suits)

    @property
    def name(self) -> str:
        """The nearest preset and what differs from it, as in `le-truc (players=2)`."""
        base, options = self.nearest_preset()
        changed = ", ".join(f"{name}={value}" for name, value in options.items())
        return f"{base} ({changed})" if changed else base

    @property
    def slug(self) -> str:
        """A short name for a folder."""
        base, options = self.nearest_preset()
        if set(options) <= {"players"}:
            return f"{base}-{self.players}" if options else base
        return f"{base}-{zlib.crc32(self.name.encode()):08x}"

    @property
    def has_draws(self) -> bool:
        """Whether a hand can score nothing."""
        return self.split_draws or self.three_ties == "nobody"

    def card(self, name: object) -> int:
        """The number of the card with this name."""
        return parse_card(self.ranks, self.suits, name)

    def card_name(self, card: int) -> str:
        return card_name(self.ranks, self.suits, card)

    def options(self) -> dict[str, Any]:
        """Every option, as JSON and TOML hold it."""
        values = {name: getattr(self, name) for name in OPTIONS}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}

    def differences(self, other: Rules) -> dict[str, Any]:
        """The options that turn `other` into these rules."""
        theirs = other.options()
        return {name: value for name, value in self.options().items() if value != theirs[name]}

    def nearest_preset(self) -> tuple[str, dict[str, Any]]:
        """The preset with the fewest differences, and those differences."""
        candidates = ((name, self.differences(preset)) for name, preset in PRESETS.items())
        return min(candidates, key=lambda candidate: len(candidate[1]))


RulesLike = Rules | str | os.PathLike[str]
OPTIONS = tuple(option.name for option in dataclasses.fields(Rules))


def _letters(name: str, value: object, most: int) -> str:
    letters = "".join(value.replace(",", " ").split()) if isinstance(value, str) else ""
    distinct = len(set(letters.lower())) == len(letters)
    if not (letters.isascii() and letters.isalnum() and distinct and len(letters) <= most):
        raise TrucError(
            f"{name} must be a string of 1 to {most} different letters or digits, "
            f"not {quoted(value)}."
        )
    return letters


def _check_stakes(value: object) -> tuple[int, ...]:
    stakes = check_list("stakes", value)
    if not 1 <= len(stakes) <= MAX_STAKES:
        raise TrucError(f"stakes must be 1 to {MAX_STAKES} numbers, not {len(stakes)}.")
    stakes = [check_int("each of the stakes", stake, 1, MAX_POINTS) for stake in stakes]
    if any(low >= high for low, high in itertools.pairwise(stakes)):
        raise TrucError(f"stakes must rise, as in [1, 2, 3], not {stakes}.")
    return tuple(stakes)


def _check_flag(name: str, value: object) -> bool:
    if isinstance(value, str):
        value = {"yes": True, "true": True, "no": False, "false": False}.get(
            normalise(value), value
        )
    if not isinstance(value, bool | np.bool_):
        raise TrucError(f"{name} must be true or false, not {quoted(value)}.")
    return bool(value)


def from_table(table: Mapping[str, Any]) -> Rules:
    """The rules of a file's table: a preset as `base`, and the options that differ from it."""
    options = dict(table)
    check_version("rules file", options.pop("version", 1), VERSION)
    return Rules.load(preset(options.pop("base", "catalan")), **options)


def preset(name: object) -> Rules:
    """A preset by its name, never a file."""
    return PRESETS[check_choice("rules", name, PRESETS)]


def _named(name: object) -> Rules:
    if not isinstance(name, str | os.PathLike):
        raise TrucError(f"rules must be a preset's name, a TOML file or Rules, not {quoted(name)}.")
    if isinstance(name, str) and normalise(name) in PRESETS:
        return preset(name)
    path = Path(name)
    if path.suffix.lower() != ".toml" and not os.path.isfile(path):  # noqa: PTH113 (never raises)
        raise TrucError(f"unknown rules {quoted(str(name))}. {suggest(name, PRESETS)}")
    table = read_toml(path)
    try:
        return from_table(table)
    except TrucError as error:
        raise TrucError(f"{path}: {error}") from None


PRESETS = {name: Rules(**options) for name, options in presets.OPTIONS.items()}
