"""Figures with their spread, as Markdown."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median

from benchmarks.compare.meter import Pass

Measure = Callable[[Pass], float]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def spread(values: Sequence[float]) -> str:
    """The median, then the least and the most."""
    return f"{figure(median(values))} ({figure(min(values))}–{figure(max(values))})"


def ratio(above: Sequence[Pass], below: Sequence[Pass], measure: Measure = lambda each: each.cpu_ms) -> str:
    """Over every pairing of passes."""
    return spread([measure(one) / measure(other) for one in above for other in below])


def say(line: str = "") -> None:
    print(line, flush=True)


def table(contenders: Mapping[str, Sequence[Pass]]) -> None:
    say("| | tasks | CPU ms a check | checks a second | peak MB |\n| --- | --- | --- | --- | --- |")
    for name, passes in contenders.items():
        cpu, rate = spread([each.cpu_ms for each in passes]), spread([each.rate for each in passes])
        say(f"| {name} | {passes[0].checks:,} | {cpu} | {rate} | {max(p.peak_mb for p in passes):.0f} |")
    say()


def shares(passes: Sequence[Pass]) -> str:
    """CPU ms a check, by process."""
    costs = {name: median(1000 * p.shares[name] / p.checks for p in passes) for name in passes[0].shares}
    return ", ".join(f"{name} {figure(cost)}" for name, cost in costs.items())
