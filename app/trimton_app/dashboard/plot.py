"""The size of the best result over time, as the coordinates of an SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 1000, 100


@dataclass(frozen=True)
class Plot:
    line: str  # an SVG path
    area: str
    first: int
    last: int
    top: int
    seconds: float


def size_plot(samples: Sequence[tuple[float, int]], seconds: float) -> Plot | None:
    """Steps, not slopes: a size holds until a smaller script is found."""
    if len(samples) < 2:
        return None
    top, end = max(1, *(size for _, size in samples)), max(seconds, samples[-1][0]) or 1
    points = [(WIDTH * moment / end, HEIGHT * (1 - size / top)) for moment, size in samples]
    line = f"M0 {points[0][1]:.1f}" + "".join(f"H{x:.1f}V{y:.1f}" for x, y in points[1:]) + f"H{WIDTH}"
    return Plot(line, f"{line}V{HEIGHT}H0Z", samples[0][1], samples[-1][1], top, end)
