"""Showing a table, as text or as a picture."""

import warnings
from typing import Any

import numpy as np

from truc_env.errors import check_choice, check_int
from truc_env.render.text import describe, outcome
from truc_env.rules import Rules
from truc_env.views.hand import Hand
from truc_env.views.seat import seat_view

MODES = ("ansi", "human", "rgb_array")
FPS = 1
WIDTH, HEIGHT = 960, 640  # of a picture


def check_render_mode(mode: object) -> str | None:
    return None if mode is None else check_choice("render_mode", mode, MODES)


def check_render_seat(rules: Rules, seat: object) -> int | None:
    return None if seat is None else check_int("render_seat", seat, 0, rules.players - 1)


def render(hand: Hand, mode: str | None, seat: int | None, last_hand: Hand | None = None) -> Any:
    """An environment's `render`: one seat's view, or with no seat all the cards."""
    mode, view = check_render_mode(mode), seat_view(hand, seat)
    if mode is None:
        warnings.warn("render() shows nothing without a render_mode", stacklevel=3)
        return None
    if mode == "rgb_array":
        from truc_env.render.table import picture  # Pillow loads only when it is needed

        return np.array(picture(view))
    text = describe(view)
    if last_hand is not None and not view["events"]:
        text = f"Last hand: {outcome(seat_view(last_hand, seat))}\n{text}"
    if mode == "ansi":
        return text
    print(text, end="\n\n")
    return None
