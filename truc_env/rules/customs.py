"""What people say and do at each game's table. None of it is a rule."""

import functools
from typing import NamedTuple

from truc_env.rules.kinds import cards_only, kind_names, trump_count
from truc_env.rules.ladder import ENVITS
from truc_env.rules.options import Rules

_TRUCO = ("truco", "seis", "nove", "doze")
_ISLANDS = ("truc", "retruc", "val nou", "joc fora")
RAISE_WORDS = {
    "catalan": ("truc", "retruc"),
    "mini": ("truc", "retruc"),
    "mini-teams": ("truc", "retruc"),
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
    "Ae": "raised brows",
    "Ab": "a wink",
    "3": "a bitten lip",
    NOTHING: "shut eyes",
}
_BALEARIC = _MAINLAND | {"Cb": "raised brows", "So": "a wink"}
_BALEARIC |= {"Ae": "tongue to the right", "Ab": "tongue to the left"}
_FACES = {
    "argentine": _MAINLAND
    | {"7e": "mouth to the right", "7o": "mouth to the left", "2": "a kiss"}
    | {"A": "an open mouth", GOOD_COUNT: "a tilted head"},
    "valencian": _MAINLAND
    | {
        "7e": "tongue to the right",
        "7o": "tongue to the left",
        "2": "a puff",
        GOOD_COUNT: "a nod",
    },
    "mallorcan": _BALEARIC | {"7e": "lip to the right", "7o": "lip to the left"},
    "menorcan": _BALEARIC | {"7e": "a lifted right shoulder", "7o": "a lifted left shoulder"},
    "catalan": {
        "3": "a wink",
        "2": "a kiss",
        "A": "a lifted shoulder",
        NOTHING: "raised brows",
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
    gestures = [Gesture(None, "a still face")]
    gestures += [Gesture(name, faces.get(name), names.index(name)) for name in shown]
    gestures += [
        Gesture(name, faces.get(name)) for name in (NOTHING, GOOD_COUNT)[: 1 + bool(rules.envits)]
    ]
    return (*gestures, *[Gesture(None)] * rules.signals)[: rules.signals + 1]
