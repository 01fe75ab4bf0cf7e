"""Figures with their spread, as Markdown."""

from collections.abc import Callable, Sequence
from itertools import product
from statistics import median

from benchmarks.compare.meter import Pass

OWN = "Pagebell"

Measure = Callable[[Pass], float]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def spread(values: Sequence[float]) -> str:
    """Format the median, then the least and the most."""
    return f"{figure(median(values))} ({figure(min(values))}–{figure(max(values))})"


def ratio(above: Sequence[Pass], below: Sequence[Pass], measure: Measure = lambda each: each.cpu_ms) -> str:
    """Divide the figures turn by turn."""
    return spread([measure(one) / measure(other) for one, other in zip(above, below, strict=True)])


def say(line: str = "") -> None:
    print(line, flush=True)


def compare(contenders: dict[str, list[Pass]]) -> dict[str, list[Pass]]:
    """Prints their figures, and each one's against ours. Returns them."""
    say("| | tasks | CPU ms a check | checks a second | peak MB |\n| --- | --- | --- | --- | --- |")
    for name, passes in contenders.items():
        cpu, rate = spread([each.cpu_ms for each in passes]), spread([each.rate for each in passes])
        say(f"| {name} | {passes[0].checks:,} | {cpu} | {rate} | {max(p.peak_mb for p in passes):.0f} |")
    say()
    ours = [name for name in contenders if name.startswith(OWN)]
    for name, peer in product(ours, (name for name in contenders if name not in ours)):
        own, other = contenders[name], contenders[peer]
        rates = ratio(own, other, lambda each: each.rate)
        say(f"{name} against {peer}: {ratio(other, own)} times less CPU, {rates} times the checks a second")
    return contenders


def shares(passes: Sequence[Pass]) -> str:
    """Report the CPU milliseconds of a check, by process."""
    costs = {name: median(1000 * p.shares[name] / p.checks for p in passes) for name in passes[0].shares}
    return ", ".join(f"{name} {figure(cost)}" for name, cost in costs.items())
