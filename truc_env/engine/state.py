"""The records that compiled code works on: a rule set, a table, and one seat's view."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truc_env.rules import Rules
from truc_env.rules.actions import action_count, actions_of
from truc_env.rules.cards import pips
from truc_env.rules.constants import (
    HAND,
    MAX_COUNTED_DECK,
    MAX_DECK,
    MAX_ENVITS,
    MAX_PLAYERS,
    MAX_RANKS,
    MAX_STAKES,
    MAX_TRUMPS,
    NONE,
)
from truc_env.rules.kinds import card_kinds, kind_count, kind_names, kind_powers
from truc_env.rules.ladder import ENVIT_CALLS, ladder

Array = NDArray[Any]
Ruleset = Any  # one record of RULESET
Table = Any  # one record of TABLE
View = Any  # one record of VIEW

TIE = 2  # the result of a trick or a hand that went to neither side 0 nor side 1
ON_TURN, ANSWER_RAISE, ANSWER_BRINK, ANSWER_ENVIT, GESTURE = range(5)  # what a seat is asked
LOWER, EQUAL, HIGHER = 0, 1, 2

MAX_KINDS = max(MAX_RANKS + MAX_TRUMPS, MAX_COUNTED_DECK)
MAX_RAISES = MAX_STAKES - 1
MAX_MOVES = (HAND + 1) * MAX_PLAYERS + 2 * MAX_RAISES + MAX_ENVITS + ENVIT_CALLS
PARTNERS = MAX_PLAYERS // 2 - 1

RULESET = np.dtype(
    [
        ("players", "i8"),
        ("deck", "i8"),
        ("suits", "i8"),
        ("kinds", "i8"),
        ("first_envit", "i8"),
        ("first_signal", "i8"),
        ("actions", "i8"),
        ("target", "i8"),
        ("max_hands", "i8"),
        ("top_level", "i8"),
        ("stakes", "i8", MAX_STAKES),
        ("turns_a_card", "?"),
        ("reraise", "?"),
        ("brink", "?"),
        ("face_down", "?"),
        ("leader_takes_three_ties", "?"),
        ("first_leads_after_tie", "?"),
        ("split_draws", "?"),
        ("open_partners", "?"),
        ("side_moves", "?"),  # there is an envit, or there are signals
        ("falta_wins_in_malas", "?"),
        ("declares_now", "?"),
        ("late_envit", "?"),
        ("fold_envit", "?"),
        ("calls", "i8"),  # on the ladder of the envit
        ("call_points", "i8", ENVIT_CALLS),
        ("call_limit", "i8", ENVIT_CALLS),
        ("signals", "i8"),
        ("catch", "f8"),
        ("power", "i1", 256),  # by a kind's byte, so that of NONE is NONE
        ("pips", "i1", MAX_KINDS),
        ("suit", "i1", MAX_KINDS),  # NONE for a wild card
        # Both by the turned card's rank, or in row 0 where no card is turned.
        ("kind_of", "i1", (MAX_RANKS, MAX_DECK)),
        ("copies", "i1", (MAX_RANKS, MAX_KINDS)),  # of each kind, the turned card apart
    ],
    align=True,
)

# What tables and views both hold of the envit and the gestures: at first NONE, and at first 0.
_SIDE_NONES: list[Any] = [
    ("envit_seat", "i1"),
    ("envit_result", "i1"),
    ("envit_winner", "i1"),
    ("said", "i1", MAX_PLAYERS),
    ("signals", "i1", MAX_PLAYERS),
]
_SIDE_ZEROS: list[Any] = [
    ("envit_raises", "i1"),
    ("envit_answers", "i1"),
    ("envit_calls", "i1", ENVIT_CALLS),
    ("signalled", "i1"),
]

TABLE = np.dtype(
    [
        ("rng", "u8"),
        ("hands_played", "i4"),
        ("score", "i1", 2),  # before this hand
        ("points", "i1", 2),  # of this hand, once it is over
        ("dealer", "i1"),
        ("turned", "i1"),  # a rank
        ("held", "i1", (MAX_PLAYERS, HAND)),  # kinds, weak to strong, then NONE
        ("played", "i1", (HAND, MAX_PLAYERS)),
        ("face_down", "i1", (HAND, MAX_PLAYERS)),
        ("tricks", "i1", HAND),
        ("trick", "i1"),
        ("position", "i1"),  # cards already in this trick
        ("trick_leader", "i1"),
        ("best", "i1"),  # the highest face-up power in this trick
        ("best_seat", "i1"),  # who played it first
        ("winning", "i1"),  # a side, or TIE
        ("seat", "i1"),  # to move; NONE once the hand is over
        ("asked", "i1"),
        ("level", "i1"),  # the index of the stake that is agreed
        ("offered", "i1"),  # and of the last one that was proposed
        ("last_raiser", "i1"),  # a side
        ("on_brink", "i1", 2),
        ("folded", "i1"),
        ("raise_trick", "i1", MAX_RAISES),
        ("raise_seat", "i1", MAX_RAISES),
        ("raise_answers", "i1", MAX_RAISES),  # it was a re-raise
        ("moves", "i1"),
        ("log", "i1", (MAX_MOVES, 2)),  # this hand's seats and actions
        ("deck", "i1", MAX_DECK),  # three cards a seat, then the turned one, then the stock
        # The rest is kept only in games with side moves.
        *_SIDE_NONES,
        *_SIDE_ZEROS,
        ("envit_points", "i1"),  # for its winner
        ("speakers", "i1", MAX_PLAYERS),  # the seats that declared, in order
        ("heard", "i1", MAX_PLAYERS),  # at a table that follows a view: the counts that it has
        ("caught", "i1", MAX_PLAYERS),
    ],
    align=True,
)

# `views/observation.py` says what each field means.
VIEW = np.dtype(
    [
        ("played", "i1", (HAND, MAX_PLAYERS)),
        ("partner", "i1", PARTNERS * HAND),
        ("raise_trick", "i1", MAX_RAISES),
        ("raise_seat", "i1", MAX_RAISES),
        ("count", "i1"),
        *_SIDE_NONES,
        *_SIDE_ZEROS,
        ("may_envit", "i1"),
        ("envit_offer", "i1"),
        ("envit_cost", "i1"),
        ("face_down", "i1", (HAND, MAX_PLAYERS)),
        ("raise_answers", "i1", MAX_RAISES),
        ("hand", "i1", HAND),
        ("turned", "i1"),
        ("tricks", "i1", HAND),
        ("trick", "i1"),
        ("position", "i1"),
        ("best", "i1"),
        ("winning", "i1"),
        ("against_best", "i1", HAND),
        ("leader", "i1"),
        ("waiting", "i1"),
        ("asked", "i1"),
        ("level", "i1"),
        ("may_raise", "i1"),
        ("folded", "i1"),
        ("score", "i1", 2),
        ("on_brink", "i1", 2),
        ("stake_wins", "i1", 2),
        ("raise_wins", "i1", 2),
    ]
)


def ruleset(rules: Rules) -> Array:
    """The rules as compiled code takes them: an array of one RULESET record."""
    return _ruleset(rules, rules.max_hands)


@functools.lru_cache(maxsize=256)
def _ruleset(rules: Rules, max_hands: int) -> Array:
    array = np.zeros(1, RULESET)
    record = array[0]
    for name in ("players", "deck", "target", "reraise", "brink", "face_down"):
        record[name] = getattr(rules, name)
    record["max_hands"] = max_hands
    record["suits"] = len(rules.suits)
    record["top_level"] = len(rules.stakes) - 1
    record["stakes"][: len(rules.stakes)] = rules.stakes
    record["turns_a_card"] = rules.trumps == "turned"
    record["leader_takes_three_ties"] = rules.three_ties == "leader"
    record["first_leads_after_tie"] = rules.tie_lead == "first"
    record["split_draws"] = rules.split_draws
    record["open_partners"] = rules.open_partners
    for turned in range(len(rules.ranks) if record["turns_a_card"] else 1):
        kinds = np.array(card_kinds(rules, turned))
        record["kind_of"][turned, : rules.deck] = kinds
        record["copies"][turned] = np.bincount(kinds, minlength=MAX_KINDS)
        if record["turns_a_card"]:
            record["copies"][turned, kinds[turned * len(rules.suits)]] -= 1
    record["kinds"], record["actions"] = kind_count(rules), action_count(rules)
    record["power"] = [*kind_powers(rules), *[NONE] * (256 - kind_count(rules))]
    _add_side_moves(rules, record)
    return array


def _add_side_moves(rules: Rules, record: Ruleset) -> None:
    for name in ("late_envit", "fold_envit", "signals", "catch"):
        record[name] = getattr(rules, name)
    record["side_moves"] = bool(rules.envits or rules.signals)
    actions, record["calls"] = actions_of(rules), len(ladder(rules))
    record["first_envit"], record["first_signal"] = actions.envit.start, actions.signals.start
    for number, call in enumerate(ladder(rules)):
        record["call_points"][number] = call.points
        record["call_limit"][number] = call.limit(rules)
    record["falta_wins_in_malas"] = rules.falta == "malas"
    record["declares_now"] = rules.declare == "now"
    wilds = dict(rules.wilds)
    for kind, card in enumerate(kind_names(rules) if rules.envits else ()):
        record["pips"][kind] = wilds.get(card, pips(card))
        record["suit"][kind] = NONE if card in wilds else rules.suits.index(card[1])


def most_moves(rules: Rules) -> int:
    """No hand is longer."""
    plain = rules.players <= 4 and not rules.envits and not rules.signals
    return HAND * 4 + 2 * MAX_RAISES + 1 if plain else MAX_MOVES


def new_tables(seeds: Array) -> Array:
    """Tables that are yet to be dealt, each with a generator of its own."""
    tables = np.zeros(len(seeds), TABLE)
    tables["rng"] = seeds
    tables["deck"] = np.arange(MAX_DECK)
    return tables
