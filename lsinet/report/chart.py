"""The geometry of a chart. templates/parts.html draws it as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8, 1)
    form: str = "{:.0%}"
    logarithmic: bool = False

    @classmethod
    def around(cls, title: str, values: Sequence[float], form: str = form) -> "Axis":
        """For values from 0 to 1: round steps that span the values."""
        low, high = max(0, min(values)), min(1, max(values))
        step = next(step for step in (0.01, 0.02, 0.05, 0.1, 0.2) if high - low <= 6 * step)
        first = min(math.floor(low / step), round(1 / step) - 1)
        last = max(first + 1, math.ceil(high / step))
        return cls(title, [step * tick for tick in range(first, last + 1)], form)

    @classmethod
    def counting(cls, title: str, most: float) -> "Axis":
        powers = range(1, max(1, math.ceil(math.log10(max(most, 1)))) + 1)
        return cls(title, [0, *(10**power for power in powers)], "{:,.0f}", logarithmic=True)

    def place(self, value: float, start: float, end: float) -> float:
        scale = math.log1p if self.logarithmic else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return round(start + (end - start) * min(1, max(0, (scale(value) - low) / (high - low))), 1)


class Point(NamedTuple):
    x: float
    y: float
    note: str = ""  # shown on hovering; a point of a line is marked only if it has one
    spread: float = 0
    radius: float = 3.5


class Series(NamedTuple):
    name: str
    points: Sequence[Point]
    kind: Literal["line", "dots", "guide"] = "line"


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]

    def left(self, value: float) -> float:
        return self.x.place(value, 58, 440)

    def top(self, value: float) -> float:
        return self.y.place(value, 256, 14)

    def path(self, points: Sequence[Point]) -> str:
        return " ".join(f"{self.left(point.x)},{self.top(point.y)}" for point in points)

    def band(self, points: Sequence[Point]) -> str:
        """The outline of the spread around a line."""
        above, below = ([Point(p.x, p.y + sign * p.spread) for p in points] for sign in (1, -1))
        return self.path(above + below[::-1])
