"""The results, printed a line at a time."""

from dataclasses import dataclass, field

from timing.meter import Cost

SIZES = ("small", "small10", "large", "large10")
PAIRS = (SIZES[:2], SIZES[2:])
MOST_GROWTH = 13  # for ten times the rows: sorting, and outgrowing the processor's caches, cost a little more than 10
LEAST_CPU = 0.2  # seconds, below which nobody waits

KEY = f"""\
Seconds of wall time, with CPU time in brackets. Growth is that of CPU time for ten times the rows, and "!" marks more
than {MOST_GROWTH}. MB is the peak over all processes at the larger size. A peer's line ends with its wall time as a
multiple of the library's."""


@dataclass
class Line:
    feature: str
    interface: str
    shape: str
    rows: dict[str, int]  # by size
    costs: dict[str, Cost] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def __str__(self):
        return f"{self.feature}, {self.interface}, {self.shape}"

    def growth(self, pair):
        first, second = map(self.costs.get, pair)
        return second.cpu / first.cpu if first and second and first.cpu else None

    def is_steep(self, pair):
        return (self.growth(pair) or 0) > MOST_GROWTH and self.costs[pair[1]].cpu > LEAST_CPU


def heading(line):
    pairs = (_pair(*(f"{line.rows[size]:,} rows" for size in pair), "growth ", "MB") for pair in PAIRS)
    return f"\n{line.feature:25}{''.join(pairs)}"


def text(line, ours=None):
    """With `ours`, the library's line, it is a peer's."""
    words = f"  {line.interface:9}{line.shape:14}"
    for pair in PAIRS:
        growth, larger = line.growth(pair), line.costs.get(pair[1])
        factor = f"{growth:.1f}{'!' if line.is_steep(pair) else ' '}" if growth else ""
        words += _pair(*(_cell(line, size) for size in pair), factor, f"{larger.megabytes:,.0f}" if larger else "")
    if ours:
        sizes = {line.rows[size]: size for size in line.costs if size in ours.costs}.values()
        words += "".join(f"  {line.costs[size].wall / ours.costs[size].wall:.1f}x" for size in sizes)
    return words.rstrip()


def _pair(first, second, growth, megabytes):
    return f"{first:>17}{second:>17}{growth:>8}{megabytes:>6}"


def _cell(line, size):
    if cost := line.costs.get(size):
        decimals = 3 if cost.wall < 0.1 else 2 if cost.wall < 10 else 1
        return f"{cost.wall:.{decimals}f} ({cost.cpu:.{decimals}f})"
    return "FAILED" if size in line.failures else ""
