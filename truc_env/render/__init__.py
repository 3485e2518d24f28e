"""Showing a table, as text or as a picture."""

import warnings
from typing import Any

import numpy as np

from truc_env.errors import check_choice, check_int
from truc_env.render.text import describe, outcome
from truc_env.rules import Rules
from truc_env.views.hand import Hand

MODES = ("ansi", "human", "rgb_array")
FPS = 1


class Renderer:
    """An environment's `render`: one seat's view, or with no seat all the cards."""

    def __init__(self, rules: Rules, mode: str | None, seat: int | None) -> None:
        self.mode = None if mode is None else check_choice("render_mode", mode, MODES)
        self.seat = None if seat is None else check_int("render_seat", seat, 0, rules.players - 1)

    def render(self, hand: Hand, last_hand: Hand | None = None) -> Any:
        if self.mode is None:
            warnings.warn("render() shows nothing without a render_mode", stacklevel=3)
            return None
        if self.mode == "rgb_array":
            from truc_env.render.table import picture  # Pillow loads only when it is needed

            return np.array(picture(hand, self.seat))
        text = describe(hand, self.seat)
        if last_hand is not None and not hand.moves:
            text = f"Last hand: {outcome(last_hand)}\n{text}"
        if self.mode == "ansi":
            return text
        print(text, end="\n\n")
        return None
