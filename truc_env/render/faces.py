"""Card faces, with Spanish or French suits. Each suit's pip fits in a square from -1 to 1."""

import functools
import math
from collections.abc import Callable

from PIL import Image, ImageFilter

from truc_env.render.pen import OVERSAMPLE, Pen, Point
from truc_env.rules.cards import SPANISH_SUITS

WIDTH, HEIGHT = 62, 90
PAPER, INK, GOLD, RED = "#fdfaf0", "#23262d", "#e9b23a", "#c4302b"
_BLUE, _GREEN, _BROWN, _BACK = "#2f66a8", "#3b8040", "#8a5a14", "#8c2332"
_MARGIN = 7  # room for the shadow


def _lobes(scale: float, flip: int) -> list[Point]:
    """The heart curve."""
    turns = (step * math.tau / 60 for step in range(60))
    return [
        (
            scale * math.sin(t) ** 3,
            flip
            * scale
            * (
                -0.8 * math.cos(t)
                + 0.31 * math.cos(2 * t)
                + 0.13 * math.cos(3 * t)
                + 0.06 * math.cos(4 * t)
            ),
        )
        for t in turns
    ]


def _stem(pen: Pen) -> None:
    pen.mirrored([(0.05, 0.1), (0.12, 0.7), (0.38, 1)], INK)


def _heart(pen: Pen) -> None:
    pen.at(0, -0.15).shape(_lobes(0.92, 1), RED)


def _spade(pen: Pen) -> None:
    pen.at(0, -0.08).shape(_lobes(0.86, -1), INK)
    _stem(pen)


def _diamond(pen: Pen) -> None:
    pen.mirrored([(0, -1), (0.34, -0.46), (0.76, 0), (0.34, 0.46), (0, 1)], RED)


def _club(pen: Pen) -> None:
    for x, y in ((0, -0.52), (-0.48, 0.18), (0.48, 0.18)):
        pen.disc(x, y, 0.44, INK)
    pen.disc(0, 0, 0.25, INK)
    _stem(pen)


def _coin(pen: Pen) -> None:
    pen.disc(0, 0, 0.92, GOLD, _BROWN, 0.09)
    pen.disc(0, 0, 0.66, None, _BROWN, 0.06)
    rays = [(0.5 if n % 2 else 0.22, n * math.tau / 16) for n in range(16)]
    pen.shape([(r * math.sin(t), r * math.cos(t)) for r, t in rays], RED)


def _cup(pen: Pen) -> None:
    pen.mirrored(
        [(0.12, 0), (0.12, 0.3), (0.24, 0.42), (0.12, 0.54), (0.2, 0.76), (0.56, 0.96)],
        GOLD,
        _BROWN,
        0.06,
    )
    bowl = [
        (0.7 * math.cos(n * math.pi / 20), -0.75 + 0.9 * math.sin(n * math.pi / 20))
        for n in range(11)
    ]
    pen.mirrored(bowl, RED)
    pen.box(0, -0.8, 1.56, 0.26, 0.1, GOLD, _BROWN, 0.06)


def _sword(pen: Pen) -> None:
    pen.mirrored([(0, -1.12), (0.2, -0.78), (0.17, 0.45)], "#a9c8ea", _BLUE, 0.08)
    pen.line([(0, -0.8), (0, 0.45)], _BLUE, 0.05)
    pen.box(0, 0.74, 0.2, 0.5, 0.05, RED)
    pen.box(0, 0.48, 1.0, 0.2, 0.08, GOLD, _BROWN, 0.05)
    pen.disc(0, 0.98, 0.16, GOLD, _BROWN, 0.05)


def _cudgel(pen: Pen) -> None:
    for x, y in ((0.36, -0.42), (-0.32, -0.12), (0.24, 0.24)):
        pen.disc(x, y, 0.14, RED)
    pen.disc(0, -0.68, 0.39, _GREEN)
    pen.mirrored([(0.39, -0.66), (0.2, 0.3), (0.13, 1.02)], _GREEN)
    pen.line([(-0.12, -0.75), (-0.04, 0.5)], "#8fc487", 0.09)


Suit = tuple[Callable[[Pen], None], str]
_SPANISH: dict[str, Suit] = {
    "o": (_coin, _BROWN),
    "c": (_cup, RED),
    "e": (_sword, _BLUE),
    "b": (_cudgel, _GREEN),
}
_FRENCH: dict[str, Suit] = {
    "d": (_diamond, RED),
    "s": (_spade, INK),
    "h": (_heart, RED),
    "c": (_club, INK),
}


def _suit(letter: str, suits: str) -> Suit:
    """A `c` is copes among Spanish suits and clubs among others. An unknown suit is its letter."""
    spanish = set(suits) <= set(SPANISH_SUITS)
    known = _SPANISH if spanish else _SPANISH | _FRENCH
    return known.get(letter, (lambda pen: pen.text(0, -0.15, letter, 2, INK, bold=True), INK))


def _pips(count: int) -> list[Point]:
    """Where a number card's pips go: in two columns, and what is left over between them."""
    if count <= 3:
        return [
            (0, 25 * (n - (count - 1) / 2) * (1.3 if count == 2 else 0.92)) for n in range(count)
        ]
    rows = 2 if count < 6 else 3 if count < 9 else 4
    heights = [42 * (n / (rows - 1) - 0.5) for n in range(rows)]
    middle = [[], [-10.5 if count == 7 else 0.0], [-12.0, 12.0]][count - 2 * rows]
    return [(x, y) for x in (-9.5, 9.5) for y in heights] + [(0, y) for y in middle]


def _figure(pen: Pen, rank: str, colour: str) -> None:
    """A court card's emblem: a crown, a horse, a diadem, or a page's cap."""
    if rank in "RK":
        pen.mirrored([(0, -1), (0.35, -0.1), (0.95, -0.75), (0.72, 0.7)], GOLD, _BROWN, 0.07)
        pen.box(0, 0.66, 1.5, 0.3, 0.06, colour)
    elif rank == "Q":
        pen.mirrored(
            [(0, -0.7), (0.2, 0), (0.48, -0.55), (0.55, 0.1), (0.92, -0.3), (0.66, 0.7)],
            GOLD,
            _BROWN,
            0.07,
        )
        for x, y in ((0, -0.8), (0.5, -0.65), (-0.5, -0.65), (0.94, -0.4), (-0.94, -0.4)):
            pen.disc(x, y, 0.14, colour)
    elif rank == "C":
        jaw = [(-0.5, 0.9), (-0.35, 0.4), (0, -0.05), (-0.35, 0), (-0.68, 0.25), (-0.92, -0.02)]
        ear = [(-0.45, -0.62), (-0.2, -0.75), (-0.1, -1.08), (0.15, -0.78)]
        pen.shape([*jaw, *ear, (0.55, -0.5), (0.78, 0.1), (0.78, 0.9)], colour)
        pen.disc(-0.28, -0.45, 0.07, PAPER)
    else:
        pen.shape([(0.1, 0), (0.35, -0.7), (0.98, -1), (0.75, -0.35)], GOLD, _BROWN, 0.06)
        cap = [(-0.95, 0.25), (-0.6, -0.2), (0, -0.35), (0.65, -0.1), (0.8, 0.3)]
        pen.shape([*cap, (0.55, 0.55), (-0.6, 0.55)], colour)
        pen.box(0, 0.62, 1.3, 0.24, 0.08, GOLD, _BROWN, 0.06)


def _front(pen: Pen, card: str, suits: str) -> None:
    rank, (pip, colour) = card[0], _suit(card[1], suits)
    label = "10" if rank == "T" else rank
    pen.text(-23, -35, label, 14 if len(label) == 1 else 11, colour, bold=True)
    pen.text(23, 35, label, 14 if len(label) == 1 else 11, colour, bold=True)
    if label.isdigit() and int(label) > 1:
        for x, y in _pips(int(label)):
            pip(pen.at(x, y, 11 if int(label) <= 3 else 8.5 if int(label) <= 6 else 6.6))
    elif rank in "SCRJQK":
        _figure(pen.at(0, -14, 15), rank, colour)
        pip(pen.at(0, 17, 13))
    else:
        pip(pen.at(0, 0, 22))


def _back(pen: Pen) -> None:
    pen.box(0, 0, WIDTH - 8, HEIGHT - 8, 3, _BACK)
    for row in range(-3, 4):
        for column in range(-2, 3 - row % 2):
            pen.at(10 * column + 5 * (row % 2), 11 * row).mirrored(
                [(0, -5), (3.4, 0), (0, 5)], "#b8505a"
            )
    pen.disc(0, 0, 11, _BACK, GOLD, 1.2)
    pen.text(0, 0, "T", 13, GOLD, bold=True)


def _draw(pen: Pen, card: str | None, suits: str, trump: bool) -> None:
    pen.box(0, 0, WIDTH, HEIGHT, 6, PAPER, GOLD if trump else "#cfc8b4", 3 if trump else 0.7)
    if card is None:
        _back(pen)
    else:
        _front(pen, card, suits)


def large_face(card: str | None, suits: str) -> Image.Image:
    """Four times the size, and with no shadow."""
    size = 4 * OVERSAMPLE * WIDTH, 4 * OVERSAMPLE * HEIGHT
    pen = Pen(Image.new("RGBA", size), (size[0] / 2, size[1] / 2), 4 * OVERSAMPLE)
    _draw(pen, card, suits, trump=False)
    return pen.finish()


@functools.lru_cache(maxsize=512)
def face(card: str | None, suits: str, trump: bool = False, dimmed: bool = False) -> Image.Image:
    """A card with its shadow, or with None its back. A trump has a golden edge."""
    pen = Pen.blank(WIDTH + 2 * _MARGIN, HEIGHT + 2 * _MARGIN)
    pen.box(1, 2, WIDTH, HEIGHT, 6, "#00000078")
    pen.image.paste(pen.image.filter(ImageFilter.GaussianBlur(6)))
    _draw(pen, card, suits, trump)
    if dimmed:
        veil = Pen.blank(WIDTH + 2 * _MARGIN, HEIGHT + 2 * _MARGIN)
        veil.box(0, 0, WIDTH, HEIGHT, 6, _BACK + "70")
        pen.image.alpha_composite(veil.image)
    return pen.finish()
