"""The options of a game: checked, and read from a preset's name or a file."""

from __future__ import annotations

import dataclasses
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from truc_env.errors import (
    TrucError,
    check_choice,
    check_int,
    check_list,
    check_number,
    check_version,
    normalise,
    quoted,
    suggest,
)
from truc_env.rules import presets
from truc_env.rules.cards import USUAL_RANKS, parse_card
from truc_env.rules.checks import check_flag, check_letters, check_stakes, check_wilds
from truc_env.rules.constants import (
    HAND,
    MAX_COUNTED_DECK,
    MAX_DECK,
    MAX_ENVITS,
    MAX_HANDS,
    MAX_POINTS,
    MAX_RANKS,
    MAX_SIGNALS,
    MAX_SUITS,
    MAX_TRUMPS,
)
from truc_env.rules.ladder import ladder_points
from truc_env.system.files import read_toml

VERSION = 1  # of a rules file
_FLAGS: tuple[str, ...] = ("reraise", "brink", "face_down", "split_draws", "open_partners")
_FLAGS += ("real_envit", "late_envit", "fold_envit")
_CHOICES = {
    "three_ties": ("leader", "nobody"),
    "tie_lead": ("leader", "first"),
    "falta": ("leader", "malas"),
    "declare": ("now", "end"),
}
_MOST_IN_A_HAND = 120  # points, which tables keep in a byte


@dataclass(frozen=True, kw_only=True)
class Rules:
    """A game of the Truc family. The defaults are Catalan Truc, and each option is an attribute.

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
    envits: int = 0
    real_envit: bool = False
    falta: str = "leader"
    declare: str = "now"
    late_envit: bool = False
    fold_envit: bool = False
    wilds: tuple[tuple[str, int], ...] = ()
    signals: int = 0
    catch: float = 0.0
    # A guard against endless matches, not a rule: agents built for another limit still fit.
    max_hands: int = field(default=1000, compare=False)

    def __post_init__(self) -> None:
        def settle(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        if isinstance(self.players, bool) or self.players not in (2, 4, 6):
            raise TrucError(f"players must be 2, 4 or 6, not {quoted(self.players)}.")
        settle("players", int(self.players))
        settle("ranks", check_letters("ranks", self.ranks, MAX_RANKS).upper())
        settle("suits", check_letters("suits", self.suits, MAX_SUITS).lower())
        settle("trumps", self._check_trumps())
        settle("stakes", check_stakes(self.stakes))
        settle("target", check_int("target", self.target, 1, MAX_POINTS))
        settle("max_hands", check_int("max_hands", self.max_hands, 1, MAX_HANDS))
        settle("envits", check_int("envits", self.envits, 0, MAX_ENVITS))
        settle("wilds", self._check_wilds())
        settle("signals", check_int("signals", self.signals, 0, MAX_SIGNALS))
        settle("catch", check_number("catch", self.catch, 0, 1))
        for name, choices in _CHOICES.items():
            settle(name, check_choice(name, getattr(self, name), choices))
        for name in _FLAGS:
            settle(name, check_flag(name, getattr(self, name)))
        self._check_together()
        self._check_side_moves()

    def _check_trumps(self) -> str | tuple[str, ...]:
        if isinstance(self.trumps, str):
            if normalise(self.trumps) in ("none", "turned"):
                return normalise(self.trumps)
            raise TrucError(
                f'trumps must be "none", "turned" or a list of cards, not {quoted(self.trumps)}.'
            )
        try:
            ranks = self.ranks + "".join(rank for rank in USUAL_RANKS if rank not in self.ranks)
            cards = tuple(parse_card(ranks, self.suits, c) for c in check_list("it", self.trumps))
        except TrucError as error:
            raise TrucError(f"trumps: {error}") from None
        if len(set(cards)) < len(cards) or len(cards) > MAX_TRUMPS:
            raise TrucError(f"trumps must be at most {MAX_TRUMPS} cards, each named once.")
        return cards or "none"

    def _check_wilds(self) -> tuple[tuple[str, int], ...]:
        given = check_wilds(self.wilds)
        try:
            wilds = {self.card_name(self.card(card)): value for card, value in given}
        except TrucError as error:
            raise TrucError(f"wilds: {error}") from None
        if len(wilds) < len(given):
            raise TrucError("wilds must name each card once.")
        return tuple(sorted(wilds.items()))

    def _check_side_moves(self) -> None:
        if self.signals and self.players == 2:
            raise TrucError("signals are for partners, and need 4 or 6 players.")
        if self.catch and not self.signals:
            raise TrucError("catch is the chance of seeing a gesture, and needs signals.")
        if not self.envits:
            return
        if self.brink or self.trumps == "turned":
            raise TrucError('no game has the envit with brink or with trumps="turned".')
        if self.deck > MAX_COUNTED_DECK:
            raise TrucError(f"with the envit a deck has at most {MAX_COUNTED_DECK} cards.")
        if self.target + self.stakes[-1] > _MOST_IN_A_HAND:
            raise TrucError(
                f"with the envit, the target and top stake add up to at most {_MOST_IN_A_HAND}."
            )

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

    @cached_property
    def _cards(self) -> tuple[str, ...]:
        """By rank and within a rank by suit, and then the listed trumps that have no such rank."""
        listed = () if isinstance(self.trumps, str) else self.trumps
        cards = (rank + suit for rank in self.ranks for suit in self.suits)
        return (*cards, *(card for card in listed if card[0] not in self.ranks))

    @property
    def deck(self) -> int:
        """The number of cards."""
        return len(self._cards)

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
        others = self._cards[len(self.ranks) * len(self.suits) :]
        return self._cards.index(parse_card(self.ranks, self.suits, name, others))

    def card_name(self, card: int) -> str:
        return self._cards[card]

    def options(self) -> dict[str, Any]:
        """Every option, as JSON and TOML hold it."""
        values = {name: getattr(self, name) for name in OPTIONS} | {"wilds": dict(self.wilds)}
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


def most_points(rules: Rules) -> int:
    """No hand pays a side more."""
    return rules.stakes[-1] + (max(rules.target, ladder_points(rules)) if rules.envits else 0)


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
