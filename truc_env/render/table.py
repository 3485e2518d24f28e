"""A seat view as a picture. The viewer sits at the bottom, and play runs to its right."""

import functools
import io
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from truc_env.render import HEIGHT, WIDTH
from truc_env.render.faces import GOLD, INK, PAPER, RED, face
from truc_env.render.pen import Pen, Point, text_width
from truc_env.render.text import Names, envit_state, narrate, outcome, seat_names, side_name
from truc_env.rules.constants import HAND
from truc_env.views.seat import SeatView

_SIDES = ("#7cc4ff", "#ffb072")
_DARK, _FAINT = "#12281f", "#9cc7ae"
_CENTRE = (480, 320)


class _Chair(NamedTuple):
    """Where a seat's cards, its name and what it says go, and its card within a trick."""

    hand: Point
    name: Point
    call: Point
    laid: Point


def _beside(x: int, y: int, laid: Point) -> _Chair:
    return _Chair((x, y), (x, y + 66), (x, y - 70), laid)


_NEAR = _Chair((480, 540), (480, 608), (690, 520), (0, 92))
_FAR = _Chair((480, 100), (480, 32), (290, 138), (0, -92))
_CHAIRS = {  # from the viewer's on
    2: (_NEAR._replace(laid=(0, 48)), _FAR._replace(laid=(0, -48))),
    4: (_NEAR, _beside(818, 320, (33, 0)), _FAR, _beside(142, 320, (-33, 0))),
    6: (
        _NEAR._replace(laid=(-33, 92)),
        _beside(818, 412, (33, 92)),
        _beside(818, 212, (33, 0)),
        _FAR._replace(laid=(33, -92)),
        _beside(142, 212, (-33, -92)),
        _beside(142, 412, (-33, 0)),
    ),
}
_TRICK_WIDTH = 146


@functools.cache
def _cloth() -> Image.Image:
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    light = (1 - 0.3 * (x**2 + y**2))[..., None]
    cloth = Image.fromarray((light * (32, 118, 80)).astype(np.uint8)).convert("RGBA")
    rim = Pen.blank(WIDTH, HEIGHT)
    rim.box(0, 0, WIDTH + 40, HEIGHT + 40, 50, None, "#4a2c1a", 31)
    rim.box(0, 0, WIDTH - 20, HEIGHT - 20, 20, None, "#b08948", 1.5)
    cloth.alpha_composite(rim.finish())
    return cloth


def _put(image: Image.Image, piece: Image.Image, at: Point) -> None:
    image.alpha_composite(piece, (round(at[0] - piece.width / 2), round(at[1] - piece.height / 2)))


@functools.lru_cache(maxsize=512)
def _label(
    text: str, size: float, ink: str, fill: str | None = None, edge: str | None = None
) -> Image.Image:
    width, height = text_width(text, size) + 1.5 * size, 1.75 * size
    pen = Pen.blank(width + 2, height + 2)
    if fill is not None:
        pen.box(0, 0, width, height, height / 2 - 1, fill, edge, 2)
    pen.text(0, 0, text, size, ink, bold=size > 15)
    return pen.finish()


@functools.cache
def _frame(height: float, edge: str) -> Image.Image:
    pen = Pen.blank(_TRICK_WIDTH, height)
    pen.box(0, 0, _TRICK_WIDTH - 8, height - 2, 12, "#00000022", edge, 1.5)
    return pen.finish()


@functools.lru_cache(maxsize=64)
def _scoreboard(sides: tuple[str, ...], score: tuple[int, ...], target: int) -> Image.Image:
    pen = Pen.blank(210, 92)
    pen.box(0, 0, 208, 90, 12, _DARK)
    pen.text(-90, -29, f"SCORE, TO {target}", 11, _FAINT, "lm")
    for side, name in enumerate(sides):
        pen.text(-90, -3 + 27 * side, name, _fitting(name, 15, 148), _SIDES[side], "lm")
        pen.text(90, -3 + 27 * side, str(score[side]), 21, PAPER, "rm", bold=True)
    return pen.finish()


@functools.cache
def _chip(stake: int, offer: int | None) -> Image.Image:
    pen = Pen.blank(210, 92)
    pen.box(0, 0, 208, 90, 12, _DARK)
    pen.disc(58, 0, 32, RED)
    pen.disc(58, 0, 26, None, PAPER, 2)
    pen.text(58, 0, str(stake), 28, PAPER, bold=True)
    pen.text(-90, -29, "STAKE", 11, _FAINT, "lm")
    if offer is not None:
        pen.text(-90, 10, f"play for {offer}?", 17, GOLD, "lm")
    return pen.finish()


def picture(view: SeatView, names: Names = None) -> Image.Image:
    image, names, seats = _cloth().copy(), seat_names(view, names), len(view["hands"])
    chairs = [_CHAIRS[seats][seat - (view["seat"] or 0)] for seat in range(seats)]
    _draw_hands(image, view, names, chairs)
    _draw_tricks(image, view, names, chairs)
    sides = tuple(side_name(view, side, names) for side in (0, 1))
    score = tuple((view["outcome"] or view)["score"])
    _put(image, _scoreboard(sides, score, view["rules"]["target"]), (132, 72))
    _put(image, _chip(view["stake"], view["offer"]), (828, 72))
    if view["turned"] is not None:
        _put(image, _card(view, view["turned"]), (90, 540))
        _put(image, _label("turned", 14, _FAINT), (90, 602))
    if view["envit"] is not None:
        envit = f"envit: {envit_state(view, names)}"
        _put(image, _label(envit, _fitting(envit, 15, 300), GOLD, _DARK), (770, 596))
    _draw_last_call(image, view, chairs)
    if view["outcome"] is not None:
        end = outcome(view, names)
        _put(image, _label(end, _fitting(end, 17, 840), INK, GOLD), (_CENTRE[0], 164))
    return image.convert("RGB")


def _card(view: SeatView, card: str | None, face_down: bool = False) -> Image.Image:
    """A face-down card that the viewer knows is drawn dimmed."""
    return face(card, view["rules"]["suits"], card in view["trumps"], face_down and bool(card))


def _fitting(text: str, size: float, width: float) -> float:
    return min(size, size * width / max(text_width(text, size), 1))


def _notes(view: SeatView, seat: int) -> list[str]:
    """Its gesture, and what it said of its count."""
    said = view["envit"]["said"] if view["envit"] else []
    shown = (e["signal"] for e in view["events"] if e["seat"] == seat and e["signal"] is not None)
    counts = (f"says {'good' if n is None else n}" for speaker, n in said if speaker == seat)
    return [*(f"signal {gesture}" for gesture in shown), *counts]


def _draw_hands(
    image: Image.Image, view: SeatView, names: Sequence[str], chairs: list[_Chair]
) -> None:
    for seat, chair in enumerate(chairs):
        (x, y), held = chair.hand, view["hands"][seat]
        for n, card in enumerate(held):
            _put(image, _card(view, card), (x + 68 * (n - (len(held) - 1) / 2), y))
        title = f"{names[seat]} (dealer)" if seat == view["dealer"] else names[seat]
        title = ", ".join([title, *_notes(view, seat)])
        edge = GOLD if seat == view["to_move"] else None
        _put(
            image,
            _label(title, _fitting(title, 15, 215), _SIDES[seat & 1], _DARK, edge),
            chair.name,
        )


def _draw_tricks(
    image: Image.Image, view: SeatView, names: Sequence[str], chairs: list[_Chair]
) -> None:
    reach = chairs[view["seat"] or 0].laid[1] / 92
    for number, trick in itertools.zip_longest(range(HAND), view["tricks"]):
        x, y = _CENTRE[0] + _TRICK_WIDTH * (number - 1), _CENTRE[1]
        if trick is None or not trick["finished"]:
            title, colour = f"trick {number + 1}", _FAINT
        elif trick["taker"] is None:
            title, colour = "tied", PAPER
        else:
            title, colour = f"won by {names[trick['taker']]}", _SIDES[trick["taker"] & 1]
        _put(image, _frame(184 * reach + 104, colour + ("60" if colour == _FAINT else "")), (x, y))
        _put(image, _label(title, 14, colour), (x, y + 92 * reach + 63))
        for laid in trick["cards"] if trick else ():
            dx, dy = chairs[laid["seat"]].laid
            _put(image, _card(view, laid["card"], laid["face_down"]), (x + dx, y + dy))


def _draw_last_call(image: Image.Image, view: SeatView, chairs: list[_Chair]) -> None:
    """The last call, and the raise that it answered. They fade once a card follows."""
    calls = [event for event in view["events"] if event["move"] not in ("card", "signal")]
    answered = [call for call in calls[-2:-1] if call["raised_to"]]
    for call in answered + calls[-1:]:
        if view["events"][-1]["move"] == "card":
            bubble = _label(narrate(call), 15, _FAINT, _DARK)
        elif call["raised_to"]:
            bubble = _label(f"{narrate(call)}!", _fitting(narrate(call), 21, 170), PAPER, RED)
        else:
            bubble = _label(narrate(call), _fitting(narrate(call), 21, 170), INK, PAPER)
        _put(image, bubble, chairs[call["seat"]].call)


def animation(views: Sequence[SeatView]) -> bytes:
    """A GIF of a hand's steps, which lingers on the first and the last."""
    frames = [picture(view) for view in views]
    sheet = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames]))
    palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)  # one for all: no flicker
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    times = [2000, *[1300] * (len(rest) - 1), 3500][: len(frames)]
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=times, loop=0)
    return buffer.getvalue()
