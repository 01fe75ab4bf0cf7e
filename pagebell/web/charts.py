"""The geometry of charts. Positions are percentages, so a chart fits any width without scaling its text."""

import math
from collections.abc import Sequence

from msgspec import Struct

from pagebell.operations.history.series import SeriesPoint, ValueSeries

_SIZES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


class ChartAxis(Struct, frozen=True):
    ticks: list[float]

    @classmethod
    def around(cls, low: float, high: float, steps: int = 3, min_step: float = 0) -> "ChartAxis":
        """Choose round ticks that enclose both values."""
        rough = max((high - low) / steps, abs(high) / 1e9, min_step) if high > low else abs(high) / 10 or 1
        size = 10.0 ** math.floor(math.log10(rough))
        step = next(size * factor for factor in (1, 2, 5, 10) if size * factor >= rough)
        first, last = math.floor(low / step), math.ceil(high / step)
        if first == last:
            first, last = first - (low != 0), last + 1
        return cls([count * step for count in range(first, last + 1)])

    def label(self, tick: float) -> str:
        """Write a tick as briefly as possible while it still differs from the next."""
        step = self.ticks[1] - self.ticks[0]
        size, suffix = next((each for each in _SIZES if abs(tick) >= max(each[0], 10_000)), (1, ""))
        return f"{tick / size:,.12g}{suffix}" if step >= size / 100 else f"{tick:,.12g}"

    def y(self, value: float) -> float:
        return round(100 * (self.ticks[-1] - value) / (self.ticks[-1] - self.ticks[0]), 2)


class ChartStep(Struct, frozen=True):
    """A value, from when it was first seen until the next."""

    point: SeriesPoint
    x: float
    end: float
    y: float
    previous_y: float | None


class StepChart(Struct, frozen=True):
    series: ValueSeries
    axis: ChartAxis
    steps: list[ChartStep]
    start: int
    end: int


class ChartBar(Struct, frozen=True):
    at: int
    value: float
    x: float
    y: float


class BarChart(Struct, frozen=True):
    axis: ChartAxis
    bars: list[ChartBar]
    width: float
    start: int


def step_chart(series: ValueSeries, until: int) -> StepChart:
    axis, start = ChartAxis.around(min(series.values), max(series.values)), series.points[0].at
    end = max(until, series.points[-1].at, start + 1)
    xs = [round(100 * (time - start) / (end - start), 2) for time in (*(p.at for p in series.points), end)]
    ys = [None if point.value is None else axis.y(point.value) for point in series.points]
    steps = [
        ChartStep(point, x, next_x, y, previous)
        for point, x, next_x, y, previous in zip(series.points, xs, xs[1:], ys, [None, *ys], strict=False)
        if y is not None
    ]
    return StepChart(series, axis, steps, start, end)


def bar_chart(values: Sequence[tuple[int, float | None]], min_step: float = 0) -> BarChart:
    """Lay out pairs of a time and a value as evenly spaced bars."""
    axis = ChartAxis.around(0, max(value or 0 for _, value in values), 2, min_step)
    slot = 100 / len(values)
    bars = [
        ChartBar(at, value, round((index + 0.1) * slot, 2), axis.y(value))
        for index, (at, value) in enumerate(values)
        if value
    ]
    return BarChart(axis, bars, round(0.8 * slot, 2), values[0][0])
