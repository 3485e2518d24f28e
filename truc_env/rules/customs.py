"""What people say and do at each game's table. None of it is a rule."""

import functools
from typing import NamedTuple

from truc_env.rules.kinds import cards_only, kind_names, trump_count
from truc_env.rules.options import Rules

ENVITS = ("envit", "real-envit", "falta-envit")
_TRUCO = ("truco", "seis", "nove", "doze")
_ISLANDS = ("truc", "retruc", "val nou", "joc fora")
RAISE_WORDS = {
    "catalan": ("truc", "retruc"),
    "mini": ("truc", "retruc"),
    "le-truc": ("truc",),
    "le-truc-fixed": ("truc",),
    "put": ("put",),
    "paulista": _TRUCO,
    "mineiro": ("truco", "seis", "dez", "doze"),
    "argentine": ("truco", "retruco", "vale cuatro"),
    "valencian": ("truc", "retruc", "quatre val", "joc fora"),
    "mallorcan": _ISLANDS,
    "menorcan": _ISLANDS,
}
_CATALAN = {"accept": "vull", "fold": "no vull"}
_SPANISH = {"accept": "quiero", "fold": "no quiero"}
_SPANISH |= {call: call.replace("-", " ").replace("envit", "envido") for call in ENVITS}
OTHER_WORDS = {"argentine": _SPANISH} | dict.fromkeys(
    ("valencian", "mallorcan", "menorcan"), _CATALAN
)

NOTHING, GOOD_COUNT = "nothing good", "a good count"
_MAINLAND = {
    "Ae": "raises its brows",
    "Ab": "winks",
    "3": "bites its lip",
    NOTHING: "shuts its eyes",
}
_BALEARIC = _MAINLAND | {"Cb": "raises its brows", "So": "winks"}
_BALEARIC |= {"Ae": "puts its tongue right", "Ab": "puts its tongue left"}
_FACES = {
    "argentine": _MAINLAND
    | {"7e": "moves its mouth right", "7o": "moves its mouth left", "2": "blows a kiss"}
    | {"A": "opens its mouth", GOOD_COUNT: "tilts its head"},
    "valencian": _MAINLAND
    | {
        "7e": "puts its tongue right",
        "7o": "puts its tongue left",
        "2": "blows",
        GOOD_COUNT: "nods",
    },
    "mallorcan": _BALEARIC | {"7e": "moves its lip right", "7o": "moves its lip left"},
    "menorcan": _BALEARIC | {"7e": "lifts its right shoulder", "7o": "lifts its left shoulder"},
    "catalan": {
        "3": "winks",
        "2": "blows a kiss",
        "A": "lifts a shoulder",
        NOTHING: "raises its brows",
    },
}


class Gesture(NamedTuple):
    """`power` is that of the card that it shows, if it shows one."""

    meaning: str | None
    face: str | None = None
    power: int | None = None


@functools.lru_cache(maxsize=256)
def _preset(rules: Rules) -> str:
    return rules.nearest_preset()[0]


def word(rules: Rules, move: str, raises: int = 0) -> str:
    """A call, or the answer to one, in the game's own words, after so many raises.

    >>> word(Rules.load("argentine"), "raise", 2), word(Rules.load("put"), "fold")
    ('vale cuatro', 'fold')
    """
    if move == "raise":
        return next(iter(RAISE_WORDS[_preset(rules)][raises:]), move)
    return OTHER_WORDS.get(_preset(rules), {}).get(move, move)


@functools.lru_cache(maxsize=256)
def code(rules: Rules) -> tuple[Gesture, ...]:
    """The traditional meaning of each gesture, from the still face on: the trumps and the best
    plain ranks from the top down, then "nothing good" and "a good count", as far as they go.
    """
    names, faces = kind_names(cards_only(rules)), _FACES.get(_preset(rules), {})
    best = names[::-1][: trump_count(rules) + 3]
    shown = [n for n in best if len(n) > 1 or n in faces or not faces]
    gestures = [Gesture(None, "keeps a still face")]
    gestures += [Gesture(name, faces.get(name), names.index(name)) for name in shown]
    gestures += [
        Gesture(name, faces.get(name)) for name in (NOTHING, GOOD_COUNT)[: 1 + bool(rules.envits)]
    ]
    return (*gestures, *[Gesture(None)] * rules.signals)[: rules.signals + 1]
