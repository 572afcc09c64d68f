"""Running the rows, and refusing any run that did not do the work."""

import os
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from benchmarks.speed.contenders import CONTENDERS
from benchmarks.speed.measuring import measure
from benchmarks.speed.work import OURS, Work


class Unsound(Exception):
    """The figures of this run would not be of the same work."""


@dataclass(frozen=True)
class Figures:
    wall: float
    cpu: float
    megabytes: float
    requests: int
    base_requests: int
    fastest: float
    slowest: float

    @classmethod
    def of(cls, runs):
        """Medians, except that the worst run speaks for the requests."""
        walls = [run.wall for run in runs]
        return cls(
            median(walls),
            median(run.cpu for run in runs),
            median(run.megabytes for run in runs),
            max(run.requests for run in runs),
            max(run.base_requests for run in runs),
            min(walls),
            max(walls),
        )


class Bench:
    def __init__(self, model, scratch):
        self.model, self.scratch = model, scratch

    def warm_up(self, tool):
        """Fills the file cache, and lets the tool set up whatever it keeps in its home folder."""
        self._run(tool, Work(3), self._new_place())

    def row(self, row, tools, repeats):
        work = Work(row.scenarios, row.concurrency, cached=row.cache != "empty", steps=row.steps)
        places, runs = {}, {tool: [] for tool in tools}
        for tool in tools if work.cached else ():
            places[tool] = self._new_place()
            self._run(tool, work, places[tool])
        for repeat in range(repeats):
            if row.cache == "base":
                work = replace(work, head_edition=work.head_edition + 1)
            for tool in tools:  # In turns, so that a busy spell of the machine falls on everyone.
                figures = self._run(tool, work, places.get(tool) or self._new_place(), row.latency, row.paid_sides)
                print(f"{row.title}: {tool}, run {repeat + 1}: {figures.wall:.2f} s", file=sys.stderr, flush=True)
                runs[tool].append(figures)
        return {tool: Figures.of(each) for tool, each in runs.items()}

    def _new_place(self):
        place = Path(tempfile.mkdtemp(dir=self.scratch))
        (place / "project").mkdir()
        return place

    def _run(self, tool, work, place, latency=0.0, paid_sides=("base", "head")):
        contender, home = CONTENDERS[tool], self.scratch / tool
        home.mkdir(exist_ok=True)
        command, variables = contender.set_up(work, place / "project", place / "cache")
        # Nothing else is inherited: no real key, proxy or setting can reach a tool.
        variables |= {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"}
        variables |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "stand-in-key", "NO_COLOR": "1"}
        self.model.reset(latency)
        ran = measure(command, place / "project", variables)
        tally = self.model.reset()
        if ran.code:
            raise Unsound(f"{tool} ended with exit code {ran.code}:\n{ran.out[-2000:]}\n{ran.err[-2000:]}")
        if (passed := contender.passed(ran.out)) != 2 * work.scenarios:
            raise Unsound(f"{tool} passed {passed} answers of {2 * work.scenarios}:\n{ran.out[-2000:]}")
        _check_requests(tool, tally, work, paid_sides)
        requests = tally["requests"]
        base = sum(count for kind, count in requests.items() if kind.startswith("base"))
        return Figures(ran.wall, ran.cpu, ran.megabytes, sum(requests.values()), base, ran.wall, ran.wall)


def _check_requests(tool, tally, work, paid_sides):
    due = {f"{side} {kind}": work.scenarios for side in paid_sides for kind in (*work.tools, "answers", "judgements")}
    for counts in (tally["requests"], tally["scenarios"]):
        # Our own cache's misses are a missed target. A peer's would flatter us, so they void the run.
        made = {kind: count for kind, count in counts.items() if tool != OURS or kind in (*due, "other")}
        if made != due:
            raise Unsound(f"{tool} should have asked for {due or 'nothing'}, but the stand-in counted {tally}.")
