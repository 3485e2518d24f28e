"""Drawing in units of one's own. Pillow does not smooth shapes, so all is drawn large."""

import functools
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

OVERSAMPLE = 3
Point = tuple[float, float]


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class Pen:
    """Draws on `image`, with the origin at `origin` and `unit` pixels to a unit."""

    def __init__(
        self, image: Image.Image, origin: Point = (0, 0), unit: float = OVERSAMPLE
    ) -> None:
        self.image, self._origin, self._unit = image, origin, unit
        self._draw = ImageDraw.Draw(image)

    @classmethod
    def blank(cls, width: float, height: float) -> "Pen":
        """A clear sheet with the origin at its centre."""
        size = math.ceil(width) * OVERSAMPLE, math.ceil(height) * OVERSAMPLE
        return cls(Image.new("RGBA", size), (size[0] / 2, size[1] / 2))

    def finish(self) -> Image.Image:
        return self.image.convert("RGBa").reduce(OVERSAMPLE).convert("RGBA")

    def at(self, x: float, y: float, scale: float = 1) -> "Pen":
        return Pen(self.image, self._pixels([(x, y)])[0], self._unit * scale)

    def _pixels(self, points: Sequence[Point]) -> list[Point]:
        return [
            (self._origin[0] + x * self._unit, self._origin[1] + y * self._unit) for x, y in points
        ]

    def _width(self, width: float) -> int:
        return max(round(width * self._unit), 1)

    def box(
        self,
        x: float,
        y: float,
        w: float,
        h: float,
        radius: float,
        fill: str | None,
        edge: str | None = None,
        line: float = 1,
    ) -> None:
        """A rounded box around a centre."""
        corners = self._pixels([(x - w / 2, y - h / 2), (x + w / 2, y + h / 2)])
        self._draw.rounded_rectangle(corners, radius * self._unit, fill, edge, self._width(line))

    def disc(
        self,
        x: float,
        y: float,
        radius: float,
        fill: str | None,
        edge: str | None = None,
        line: float = 1,
    ) -> None:
        corners = self._pixels([(x - radius, y - radius), (x + radius, y + radius)])
        self._draw.ellipse(corners, fill, edge, self._width(line))

    def shape(
        self, points: Sequence[Point], fill: str, edge: str | None = None, line: float = 1
    ) -> None:
        self._draw.polygon(self._pixels(points), fill, edge, self._width(line))

    def mirrored(
        self, half: Sequence[Point], fill: str, edge: str | None = None, line: float = 1
    ) -> None:
        """A shape that is the same left and right, from its right half."""
        self.shape([*half, *((-x, y) for x, y in reversed(half))], fill, edge, line)

    def line(self, points: Sequence[Point], colour: str, line: float = 1) -> None:
        self._draw.line(self._pixels(points), colour, self._width(line), joint="curve")

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        colour: str,
        anchor: str = "mm",
        bold: bool = False,
    ) -> None:
        font = _font(round(size * self._unit))
        stroke = round(size * self._unit / 36) if bold else 0
        self._draw.text(self._pixels([(x, y)])[0], text, colour, font, anchor, stroke_width=stroke)


def text_width(text: str, size: float) -> float:
    return _font(round(size * OVERSAMPLE)).getlength(text) / OVERSAMPLE
