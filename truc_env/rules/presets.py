"""The known games, each as the options that differ from Catalan Truc."""

from typing import Any

_LE_TRUC = {
    "players": 4,
    "ranks": "4567QJKA23",
    "suits": "dshc",
    "trumps": "turned",
    "stakes": (1, 3, 6, 9, 12),
    "reraise": True,
    "brink": True,
    "three_ties": "nobody",
}
_ARGENTINE = {
    "players": 4,
    "trumps": ("7o", "7e", "Ab", "Ae"),
    "stakes": (1, 2, 3, 4),
    "target": 30,
    "reraise": True,
    "envits": 2,
}
_MENORCAN = {
    **_ARGENTINE,
    "ranks": "4567A23",
    "trumps": ("7o", "7e", "Ab", "Ae", "So", "Cb"),
    "stakes": (1, 3, 6, 9, 24),
    "target": 24,
    "envits": 3,
    "declare": "end",
    "wilds": {"Cb": 8, "So": 7},
}
OPTIONS: dict[str, dict[str, Any]] = {
    "catalan": {},
    "le-truc": _LE_TRUC,
    "le-truc-fixed": _LE_TRUC | {"trumps": ("7d", "As", "7h", "4s")},
    "paulista": _LE_TRUC | {"face_down": True},
    "mineiro": {
        **_LE_TRUC,
        "trumps": ("7d", "As", "7h", "4c"),
        "stakes": (2, 4, 6, 10, 12),
        "face_down": True,
        "tie_lead": "first",
    },
    "put": {
        "ranks": "456789TJQKA23",
        "suits": "dshc",
        "stakes": (1, 5),
        "target": 5,
        "three_ties": "nobody",
        "split_draws": True,
    },
    "mini": {"ranks": "A23", "target": 4},
    "mini-teams": {"players": 4, "ranks": "A23", "target": 4},
    "argentine": _ARGENTINE | {"real_envit": True, "fold_envit": True},
    "valencian": {
        **_ARGENTINE,
        "ranks": "45673",
        "stakes": (1, 2, 3, 4, 24),
        "target": 24,
        "falta": "malas",
        "declare": "end",
    },
    "mallorcan": _MENORCAN | {"ranks": "4567SCRA3", "late_envit": True},
    "menorcan": _MENORCAN,
}
