"""The targets, and the tables that show them."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.contenders import CONTENDERS
from benchmarks.speed.work import OURS, ROWS


@dataclass(frozen=True)
class Target:
    row: str
    text: str
    figure: str
    limit: float
    against: tuple[str, str] | None = None
    """The row and the tool whose figure ours is divided by."""
    strict: bool = False
    over_floor: bool = False
    """Our time, less our start-up, is divided by the row's latency floor."""

    def value(self, results):
        """None if a run that it needs was left out."""
        try:
            ours = getattr(results[self.row][OURS], self.figure)
            if self.over_floor:
                return (ours - results["start"][OURS].wall) / ROWS[self.row].floor
            return ours / getattr(results[self.against[0]][self.against[1]], self.figure) if self.against else ours
        except KeyError:
            return None

    def is_missed(self, results):
        value = self.value(results)
        return value is not None and (value >= self.limit if self.strict else value > self.limit)


TARGETS = (
    Target("defaults", "At most 1/10 of promptfoo's time", "wall", 1 / 10, ("defaults", "promptfoo")),
    Target("defaults", "Less time than Inspect", "wall", 1, ("defaults", "inspect"), strict=True),
    Target("defaults", "Less time than pydantic-evals", "wall", 1, ("defaults", "pydantic-evals"), strict=True),
    Target("500", "At most 1/3 of promptfoo's time", "wall", 1 / 3, ("500", "promptfoo")),
    Target("500", "At most 1/2 of promptfoo's memory", "megabytes", 1 / 2, ("500", "promptfoo")),
    Target("rerun", "No requests", "requests", 0),
    Target("rerun", "At most 1/6 of promptfoo's time", "wall", 1 / 6, ("rerun", "promptfoo")),
    Target("head", "No base requests", "base_requests", 0),
    Target("5000", "At most 11 times the time of 500", "wall", 11, ("500", OURS)),
    Target("5000", "Under 400 MB", "megabytes", 400, strict=True),
    Target("agent", "At most 1.5 times the latency floor, plus start-up", "wall", 1.5, over_floor=True),
)


def markdown(rows, results, repeats):
    figures = [
        (
            rows[name].title if tool == next(iter(by_tool)) else "",
            CONTENDERS[tool].title,
            f"{each.wall:.2f} ({each.fastest:.2f} to {each.slowest:.2f})",
            f"{rows[name].floor:g}",
            f"{each.cpu:.2f}",
            f"{each.megabytes:.0f}",
            f"{each.requests:,} ({each.base_requests:,})",
        )
        for name, by_tool in results.items()
        for tool, each in by_tool.items()
    ]
    targets = [(rows[each.row].title, each.text, *_standing(each, results)) for each in TARGETS if each.row in results]
    columns = ("Work", "Tool", "Wall, s (range)", "Latency floor, s", "CPU, s", "Peak MB", "Requests (for base)")
    return "\n\n".join(
        [
            f"Medians of {repeats} on {_hardware()}.",
            _table(columns, figures),
            _table(("Work", "Target", "Measured", "Limit", "Holds"), targets),
        ]
    )


def _standing(target, results):
    value, unit = target.value(results), "x" if target.against or target.over_floor else ""
    if value is None:
        return "", f"{target.limit:g}{unit}", "not measured"
    shown = f"{value:.3f}x" if unit else f"{value:.0f}"
    return shown, f"{target.limit:g}{unit}", "**no**" if target.is_missed(results) else "yes"


def _table(columns, lines):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (columns, ["---"] * len(columns), *lines))


def _hardware():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {named[1] if named else platform.machine()}, Python {platform.python_version()}"
