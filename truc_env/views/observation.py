"""Views as tensors and back, from one table of named fields.

The layout is a stored format: checkpoints depend on it. A different one needs a new VERSION.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_env.engine.envit import MAX_COUNT
from truc_env.engine.jit import compiled
from truc_env.engine.legality import write_mask
from truc_env.engine.state import ANSWER_ENVIT, GESTURE, VIEW, Array
from truc_env.engine.views import observe
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.rules.constants import HAND
from truc_env.rules.kinds import kind_count, kind_powers
from truc_env.rules.ladder import ladder, ladder_points
from truc_env.views.encoding import codes_of, encode_row, encode_rows, scratch_for

VERSION = 1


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
    calls = [call.name for call in ladder(rules)]
    points, gestures = ladder_points(rules), rules.signals + bool(rules.signals)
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
        envit("envit_offer", (), ramp, max(rules.target, points), 1, "what it pays, accepted"),
        envit("envit_cost", (), ramp, points, 1, "and refused"),
        envit("envit_seat", (), hot, seats, 0, "who opened it"),
        envit("envit_raises", (), ramp, raises, 1, "after so many raises"),
        envit("envit_answers", (), "flag", 1, 1, "while the last of them waited"),
        envit("envit_calls", (len(calls),), ramp, rules.envits, 1, f"made: {', '.join(calls)}"),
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
        places = np.arange(VIEW.itemsize).view([(n, int, VIEW[n].shape) for n in VIEW.names or ()])
        columns: list[tuple[int, int, int]] = []
        for field in self.fields.values():
            self.blank[field.name] = field.first - 1
            self.columns[field.name] = slice(len(columns), len(columns) + field.size)
            for place in self.cells(places, field.name).ravel():
                for value in range(field.first, field.first + field.width):
                    columns.append((place, value, value if field.code == "one-hot" else 127))
        self.size = len(columns)
        self.bounds = np.array(columns, np.int16).T.copy()
        self.codes = codes_of(self.bounds)

    def cells(self, records: Array, name: str) -> Array:
        """A field of some views, without the seats and raises that these rules lack."""
        return records[name][(slice(None), *map(slice, self.fields[name].shape))]

    def encode(self, records: Array, dtype: Any = np.float32) -> Array:
        observations = np.empty((len(records), self.size), dtype)
        encode_rows(self.codes, records, scratch_for(self.codes), observations)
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


@compiled
def observe_one(
    ruleset: Array,
    tables: Array,
    seat: int,
    codes: Array,
    view: Array,
    words: Array,
    observation: Array,
    mask: Array,
) -> None:
    """Observe a single table in one call. `view` and `words` are scratch."""
    observe(ruleset[0], tables[0], seat, view[0])
    encode_row(codes, view.view(np.uint8), words, observation)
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
