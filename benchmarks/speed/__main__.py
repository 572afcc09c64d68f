"""Time expertbank beside its peers. Exits with 1 if a target is missed, and with 2 if a run did not do the work.

Example: python -m benchmarks.speed --rows 500 --tools expertbank promptfoo --repeats 1
"""

import argparse
import signal
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.speed import isolation, report
from benchmarks.speed.contenders import CONTENDERS
from benchmarks.speed.running import Bench, Unsound
from benchmarks.speed.stand_in import StandIn
from benchmarks.speed.work import EVERYONE, OURS, ROWS


def main():
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the tool being timed is ended too.
    rows = {name: row for name, row in ROWS.items() if name in options.rows and set(row.tools) & set(options.tools)}
    tools = [tool for tool in options.tools if any(tool in row.tools for row in rows.values())]
    if not rows:
        return _stop("None of those tools runs in those rows.")
    if options.offline:
        isolation.raise_loopback()
    else:
        for tool in tools:
            CONTENDERS[tool].install()
        isolation.restart_offline(["-m", "benchmarks.speed", *sys.argv[1:], "--offline"])
        if tools != [OURS] and not options.allow_network:
            return _stop(
                "`unshare --net` does not work here, so the peers could go online. To allow it: --allow-network"
            )
    if options.smoke:
        rows = {name: replace(row, scenarios=4, latency=row.latency / 10) for name, row in rows.items()}
    try:
        results = _measure(rows, tools, options.repeats)
    except Unsound as problem:
        return _stop(problem)
    if options.smoke:
        print("Every tool did the work of every row. A smoke run measures nothing.")
        return 0
    print(report.markdown(rows, results, options.repeats))
    return int(any(target.is_missed(results) for target in report.TARGETS))


def _measure(rows, tools, repeats):
    with StandIn() as model, tempfile.TemporaryDirectory(prefix="expertbank-speed-") as scratch:
        bench = Bench(model, Path(scratch))
        for tool in tools:
            bench.warm_up(tool)
        return {name: bench.row(row, [t for t in row.tools if t in tools], repeats) for name, row in rows.items()}


def _options():
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median (default: 3)")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--tools", nargs="+", choices=EVERYONE, default=list(EVERYONE))
    parser.add_argument("--smoke", action="store_true", help="only check the set-up, on 4 scenarios a row")
    parser.add_argument("--allow-network", action="store_true", help="run the peers even without a network namespace")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    return options


def _stop(problem):
    print(problem, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
