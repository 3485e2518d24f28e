"""A picture of the table. The viewer sits at the bottom, and play runs to its right."""

import functools
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from truc_env.render.faces import GOLD, INK, PAPER, RED, face
from truc_env.render.pen import Pen, Point, text_width
from truc_env.render.text import narrate, outcome, seat_names, side_name, trumps
from truc_env.rules.actions import card_action
from truc_env.views.hand import Hand

WIDTH, HEIGHT = 960, 640
_SIDES = ("#7cc4ff", "#ffb072")
_DARK, _FAINT = "#12281f", "#9cc7ae"
_CENTRE = (480, 320)
# By seat, counted from the viewer: its cards, its name, what it says, and its card in a trick.
_HANDS = ((480, 540), (818, 320), (480, 100), (142, 320))
_NAMES = ((480, 608), (818, 390), (480, 32), (142, 390))
_CALLS = ((690, 520), (818, 232), (290, 138), (142, 232))
_IN_TRICK = ((0, 92), (33, 0), (0, -92), (-33, 0))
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
def _slot(height: float, edge: str) -> Image.Image:
    pen = Pen.blank(_TRICK_WIDTH, height)
    pen.box(0, 0, _TRICK_WIDTH - 8, height - 2, 12, "#00000022", edge, 1.5)
    return pen.finish()


@functools.lru_cache(maxsize=64)
def _scoreboard(sides: tuple[str, ...], score: tuple[int, ...], target: int) -> Image.Image:
    pen = Pen.blank(210, 92)
    pen.box(0, 0, 208, 90, 12, _DARK)
    pen.text(-90, -29, f"SCORE, TO {target}", 11, _FAINT, "lm")
    for side, name in enumerate(sides):
        size = min(15, 15 * 148 / max(text_width(name, 15), 1))
        pen.text(-90, -3 + 27 * side, name, size, _SIDES[side], "lm")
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


def picture(
    hand: Hand, viewer: int | None = None, names: Sequence[str] | None = None
) -> Image.Image:
    """The table as `viewer` sees it, or with all the cards."""
    image, names = _cloth().copy(), seat_names(hand, names)
    step = 4 // hand.rules.players
    places = [(seat - (viewer or 0)) * step % 4 for seat in range(hand.rules.players)]
    best = set(trumps(hand))

    def card(name: str, shown: bool = True, dimmed: bool = False) -> Image.Image:
        return face(
            name if shown else None, hand.rules.suits, shown and name in best, shown and dimmed
        )

    for seat, place in enumerate(places):
        (x, y), held = _HANDS[place], hand.held[seat]
        for n, name in enumerate(held):
            _put(
                image, card(name, hand.shows(viewer, seat)), (x + 68 * (n - (len(held) - 1) / 2), y)
            )
        title = names[seat] + " (dealer)" * (seat == hand.dealer)
        edge = GOLD if seat == hand.seat else None
        _put(image, _label(title, 15, _SIDES[seat & 1], _DARK, edge), _NAMES[place])

    reach = 1 if step == 1 else 0.52
    for trick in range(3):
        x, y = _CENTRE[0] + _TRICK_WIDTH * (trick - 1), _CENTRE[1]
        title, colour = f"trick {trick + 1}", _FAINT
        if trick < len(hand.winners):
            side = hand.winners[trick]
            title, colour = (
                ("tied", PAPER)
                if side is None
                else (f"won by {names[_taker(hand, trick)]}", _SIDES[side])
            )
        _put(image, _slot(184 * reach + 104, colour + ("60" if colour == _FAINT else "")), (x, y))
        _put(image, _label(title, 14, colour), (x, y + 92 * reach + 63))
        for laid in hand.tricks[trick] if trick < len(hand.tricks) else ():
            shown = not laid.face_down or hand.shows(viewer, laid.seat)
            dx, dy = _IN_TRICK[places[laid.seat]]
            _put(image, card(laid.card, shown, laid.face_down), (x + dx, y + dy * reach))

    sides = tuple(side_name(hand, side, names) for side in (0, 1))
    score = tuple(before + won for before, won in zip(hand.score, hand.points, strict=True))
    _put(image, _scoreboard(sides, score, hand.rules.target), (132, 72))
    _put(image, _chip(hand.stake, hand.offer), (828, 72))
    if hand.turned is not None:
        _put(image, card(hand.turned), (90, 540))
        _put(image, _label("turned", 14, _FAINT), (90, 602))
    _last_call(image, hand, places)
    if hand.seat is None:
        _put(image, _label(outcome(hand, names), 17, INK, GOLD), (_CENTRE[0], 164))
    return image.convert("RGB")


def _taker(hand: Hand, trick: int) -> int:
    """The seat that played a trick's best card."""
    rules, cards = hand.rules, [laid for laid in hand.tricks[trick] if not laid.face_down]
    return max(
        cards, key=lambda c: card_action(rules, hand.turned_rank, rules.card(c.card), False)
    ).seat


def _last_call(image: Image.Image, hand: Hand, places: list[int]) -> None:
    """The last call, and the raise that it answered. They fade once a card follows."""
    calls = [n for n, (_, move) in enumerate(hand.moves) if move in ("raise", "accept", "fold")]
    for n in [n for n in calls[-2:] if n == calls[-1] or hand.moves[n][1] == "raise"]:
        seat, move = hand.moves[n]
        fresh = calls[-1] == len(hand.moves) - 1
        text = narrate(hand, n)
        if fresh:
            loud = move == "raise"
            bubble = _label(text + "!" * loud, 21, PAPER if loud else INK, RED if loud else PAPER)
        else:
            bubble = _label(text, 15, _FAINT, _DARK)
        _put(image, bubble, _CALLS[places[seat]])


def animation(hands: Sequence[Hand], viewer: int | None = None) -> bytes:
    """A GIF of a hand's steps, which lingers on the first and the last."""
    frames = [picture(hand, viewer) for hand in hands]
    sheet = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames]))
    palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)  # one for all: no flicker
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    times = [2000, *[1300] * (len(rest) - 1), 3500][: len(frames)]
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=times, loop=0)
    return buffer.getvalue()
