"""Views as tensors and back, from one table of named fields.

The layout is a stored format: checkpoints depend on it. A different one needs a new VERSION.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_env.engine.cache import copy_eight
from truc_env.engine.envit import MAX_COUNT
from truc_env.engine.jit import compiled, inlined
from truc_env.engine.legality import write_mask
from truc_env.engine.state import ANSWER_ENVIT, GESTURE, VIEW, Array
from truc_env.engine.views import look
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.rules.constants import ENVIT_CALLS, HAND
from truc_env.rules.kinds import kind_count, kind_powers
from truc_env.rules.options import ladder_points

VERSION = 1
_WORD = 56  # columns that are encoded together, which leaves room for seven more bits
_BYTE = np.uint64(255)
_GROUP = 4  # bytes of a view that are looked up together
# Some bytes' part in a word of columns, by their values. `count` is the pieces in that word.
# The spare entries keep the bytes' first ones out of each other's way in the processor's cache.
_PIECE = np.dtype(
    [("source", "u1", _GROUP), ("count", "u1"), ("bits", "u8", (_GROUP, 256 + 10))], align=True
)
_FLOATS = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32).ravel()  # by byte


@dataclass(frozen=True)
class Field:
    """A field of a view. Each of its cells takes `width` columns of zeros and ones.

    Column j of a cell stands for the value `first + j`. A thermometer sets every column up to
    the value and a one-hot code that column alone. The value `first - 1` sets none.
    """

    name: str
    shape: tuple[int, ...]
    code: str
    width: int
    first: int
    meaning: str

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.width


def _fields(rules: Rules) -> list[Field]:
    """Every field of a view. One that these rules never use has no columns."""
    kinds, seats, raises = kind_count(rules), rules.players, len(rules.stakes) - 1
    partner = kinds if seats > 2 and (rules.brink or rules.open_partners) else 0
    turned = len(rules.ranks) if rules.trumps == "turned" else 0
    partners, powers = max(seats // 2 - 1, 1), kind_powers(rules)[-1] + 1
    asked = GESTURE if rules.signals else ANSWER_ENVIT if rules.envits else 1 + rules.brink
    ladder, gestures = ladder_points(rules), rules.signals + bool(rules.signals)
    ramp, hot = "thermometer", "one-hot"

    def envit(name: str, shape: tuple[int, ...], code: str, width: int, *rest: Any) -> Field:
        return Field(name, shape, code, width if rules.envits else 0, *rest)

    def flag(name: str, shape: tuple[int, ...], meaning: str, used: bool = True) -> Field:
        return Field(name, shape, "flag", int(used), 1, meaning)

    return [
        Field("hand", (HAND,), ramp, kinds, 0, "kinds held, weak to strong"),
        Field(
            "partner",
            (partners * HAND,),
            ramp,
            partner,
            0,
            "its partners', when the rules show them",
        ),
        Field("turned", (), hot, turned, 0, "the turned card's rank"),
        Field("played", (HAND, seats), ramp, kinds, 0, "kinds played, by trick and seat"),
        flag("face_down", (HAND, seats), "that card is face down", rules.face_down),
        Field("tricks", (HAND,), hot, 3, 0, "each trick: 0 won, 1 lost, 2 tied"),
        Field("trick", (), hot, HAND, 0, "the trick in play"),
        Field("position", (), hot, seats - 1, 1, "cards already in it"),
        Field("best", (), ramp, powers, 0, "its highest face-up power"),
        Field("winning", (), hot, 3, 0, "who has it so far: 0 we, 1 they, 2 tied"),
        Field("against_best", (HAND,), hot, 3, 0, "each held card: 0 lower, 1 equal, 2 higher"),
        Field("leader", (), hot, seats - 1, 1, "the seat that led the hand"),
        flag("waiting", (), "it is not the viewer's move"),
        Field("asked", (), hot, asked, 1, "1 a raise, 2 the brink, 3 the envit, 4 a gesture"),
        Field("level", (), ramp, raises, 1, "the index of the agreed stake"),
        flag("may_raise", (), "the viewer's side has the right to raise"),
        Field("raise_trick", (raises,), hot, HAND, 0, "each raise: in which trick"),
        Field("raise_seat", (raises,), hot, seats, 0, "each raise: by which seat"),
        flag("raise_answers", (raises,), "each raise: it was a re-raise", rules.reraise),
        flag("folded", (), "the hand ended in a fold"),
        Field("score", (2,), ramp, rules.target - 1, 1, "before this hand: ours, theirs"),
        flag("on_brink", (2,), "on the brink: we, they", rules.brink),
        flag("stake_wins", (2,), "the agreed stake wins the match: for us, for them"),
        flag("raise_wins", (2,), "the next stake, or the last, does"),
        envit("count", (), ramp, MAX_COUNT + 1, 0, "the viewer's count"),
        envit("may_envit", (), "flag", 1, 1, "on its move, the viewer could make a call"),
        envit("envit_offer", (), ramp, max(rules.target, ladder), 1, "what it pays, accepted"),
        envit("envit_cost", (), ramp, ladder, 1, "and refused"),
        envit("envit_seat", (), hot, seats, 0, "who opened it"),
        envit("envit_raises", (), ramp, raises, 1, "after so many raises"),
        envit("envit_answers", (), "flag", 1, 1, "while the last of them waited"),
        envit("envit_calls", (ENVIT_CALLS,), ramp, rules.envits, 1, "made: plain, real, falta"),
        envit("envit_result", (), hot, 2, 0, "0 refused, 1 accepted"),
        envit("envit_winner", (), hot, 2, 0, "once it is known: 0 we, 1 they"),
        envit("said", (seats,), ramp, MAX_COUNT + 1, 0, "the counts that were said, by seat"),
        Field("signals", (seats,), hot, gestures, 0, "the gestures that were seen, by seat"),
        Field("signalled", (), ramp, seats if gestures else 0, 1, "how many have been made"),
    ]


class Layout:
    """Where each field stands in the observation of one rule set.

    Column c is 1 when byte `bounds[0, c]` of the view is from `bounds[1, c]` to `bounds[2, c]`.
    """

    def __init__(self, rules: Rules) -> None:
        self.fields = {field.name: field for field in _fields(rules)}
        self.columns: dict[str, slice] = {}
        self.blank = np.zeros(1, VIEW)
        places = np.arange(VIEW.itemsize, dtype=np.int8).view(VIEW)
        columns: list[tuple[int, int, int]] = []
        for field in self.fields.values():
            self.blank[field.name] = field.first - 1
            self.columns[field.name] = slice(len(columns), len(columns) + field.size)
            for place in self.cells(places, field.name).ravel():
                for value in range(field.first, field.first + field.width):
                    columns.append((place, value, value if field.code == "one-hot" else 127))
        self.size = len(columns)
        self.bounds = np.array(columns, np.int16).T.copy()
        self.pieces = pieces_of(self.bounds)

    def cells(self, records: Array, name: str) -> Array:
        """A field of some views, without the seats and raises that these rules lack."""
        return records[name][(slice(None), *map(slice, self.fields[name].shape))]

    def encode(self, records: Array) -> Array:
        observations = np.empty((len(records), self.size), np.float32)
        encode_rows(self.pieces, as_bytes(records), observations)
        return observations

    def decode(self, observations: Array) -> Array:
        """The views that these observations were made from."""
        if observations.ndim != 2 or observations.shape[1] != self.size:
            raise TrucError(
                f"an observation under these rules has {self.size} numbers, "
                f"but this has the shape {observations.shape[1:]}."
            )
        records = np.repeat(self.blank, len(observations))
        _decode_rows(self.bounds, observations.astype(np.float32), as_bytes(records))
        if not np.array_equal(self.encode(records), observations):
            raise TrucError("this is not an observation of these rules. Was it rescaled?")
        return records


def as_bytes(records: Array) -> Array:
    return records.view(np.int8).reshape(len(records), VIEW.itemsize)


def pieces_of(bounds: Array) -> Array:
    """`bounds` in the form that encodes fastest: for each byte, the bits that its value sets."""
    values, pieces = np.arange(_PIECE["bits"].shape[1]).astype(np.int8), []
    for start in range(0, bounds.shape[1], _WORD):
        source, low, high = bounds[:, start : start + _WORD, None]
        bits = ((low <= values) & (values <= high)) << np.arange(len(source), dtype="u8")[:, None]
        places = np.unique(source)
        groups = np.resize(places, (-(-len(places) // _GROUP), _GROUP))  # a repeat does no harm
        for group in groups:
            pieces.append((group, len(groups), [bits[source[:, 0] == p].sum(0) for p in group]))
    return np.array(pieces, _PIECE)


@inlined
def encode_row(pieces: Array, view: Array, observations: Array, row: int, spare: Any) -> Any:
    """Rows are written in turn, eight floats at a time, and so a few bits may be left `spare` for
    the next row or for `end_rows`."""
    size, end = observations.shape[1], 0
    at = row * size
    for start in range(0, size, _WORD):
        first, end, word = end, end + pieces[end].count, np.uint64(0)
        for number in range(np.uint64(first), np.uint64(end)):  # unsigned needs no test for < 0
            piece = pieces[number]
            for place in range(_GROUP):
                word |= piece.bits[place, np.uint8(view[piece.source[place]])]
        spare |= word << np.uint64(at & 7)
        before, at = at, at + min(_WORD, size - start)
        if (at >> 3) - (before >> 3) == _WORD // 8:  # a fixed count makes a loop with no tests
            spare = _write(observations, before & ~7, _WORD // 8, spare)
        else:
            spare = _write(observations, before & ~7, (at >> 3) - (before >> 3), spare)
    return spare


@inlined
def _write(observations: Array, at: int, count: int, bits: Any) -> Any:
    """Write so many bytes of some bits as floats, and give the rest."""
    for byte in range(count):
        copy_eight(observations, at + 8 * byte, _FLOATS, 8 * np.int64(bits & _BYTE))
        bits >>= np.uint64(8)
    return bits


@inlined
def end_rows(observations: Array, rows: int, spare: Any) -> None:
    size, left = observations.shape[1], rows * observations.shape[1] & 7
    for bit in range(left):
        observations[rows - 1, size - left + bit] = spare >> np.uint64(bit) & np.uint64(1)


@compiled
def encode_rows(pieces: Array, views: Array, observations: Array) -> None:
    spare = np.uint64(0)
    for row in range(len(views)):
        spare = encode_row(pieces, views[row], observations, row, spare)
    end_rows(observations, len(views), spare)


@compiled
def observe_one(
    ruleset: Array,
    tables: Array,
    seat: int,
    pieces: Array,
    view: Array,
    view_bytes: Array,
    observation: Array,
    mask: Array,
) -> None:
    """Observe a single table in one call. `view` and `view_bytes` are one piece of scratch."""
    look(ruleset[0], tables[0], seat, view[0])
    encode_rows(pieces, view_bytes, observation)
    write_mask(ruleset[0], view[0], mask)


@compiled
def _decode_rows(bounds: Array, observations: Array, views: Array) -> None:
    for row in range(len(views)):
        for column in range(bounds.shape[1]):
            if observations[row, column]:
                views[row, bounds[0, column]] = bounds[1, column]


@functools.lru_cache(maxsize=256)
def layout(rules: Rules) -> Layout:
    return Layout(rules)
