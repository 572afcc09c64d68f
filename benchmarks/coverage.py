"""How often `expertbank coverage` sorts an instruction rightly, and in how many calls, with a planted stand-in."""

import argparse
import contextlib
import io
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from expertbank.cli import app
from tests.support.model_server import ModelServer
from tests.support.planted import INSTRUCTIONS, SCENARIOS, Planted
from tests.support.repository import Repository

EVERY_PAIR_THREE_TIMES = 3 * INSTRUCTIONS * SCENARIOS
LEAST_RIGHT, MOST_CALLS = 0.95, EVERY_PAIR_THREE_TIMES / 4
# The first is held to the targets.
CASES = {
    "noisy": {},
    "noisy, and no scenario uses its instruction's words": {"alike": 0},
    "very noisy": {"sound": (0.7, 1), "broken": (0, 0.2)},
}


def run_once(planted):
    """The share that is sorted rightly, the share wrongly called protected, and every call that the server got."""
    with contextlib.closing(ModelServer()) as server, tempfile.TemporaryDirectory() as folder:
        planted.install(server)
        (repository := Repository(Path(folder, "repo"))).write(planted.files)
        os.environ.update(ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY="stand-in-key")
        with (
            contextlib.chdir(repository.root),
            contextlib.redirect_stdout(io.StringIO()) as printed,
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.suppress(SystemExit),
        ):
            app.main(["coverage", "--no-cache", "--json"])
    found = json.loads(printed.getvalue())["prompts"][0]["instructions"]
    falsely = sum(each["status"] == "protected" != planted.truth[each["quote"]] for each in found) / INSTRUCTIONS
    return planted.sorted_rightly(found), falsely, len(server.calls) + len(server.writer_calls)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="for each row")
    runs, rows = parser.parse_args().runs, []
    print(f"| Case | Sorted rightly | Wrongly protected | Calls | Of {EVERY_PAIR_THREE_TIMES:,} | Most calls |")
    print("|---|---|---|---|---|---|")
    for case, noise in CASES.items():
        right, falsely, calls = zip(*(run_once(Planted(f"{case} {run}", **noise)) for run in range(runs)), strict=True)
        rows.append((fmean(right), mean := fmean(calls)))
        shares = f"{fmean(right):.1%} | {fmean(falsely):.1%}"
        print(f"| {case} | {shares} | {mean:.0f} | {mean / EVERY_PAIR_THREE_TIMES:.0%} | {max(calls)} |", flush=True)
    if rows[0][0] < LEAST_RIGHT or rows[0][1] >= MOST_CALLS:
        sys.exit("The targets were missed.")


if __name__ == "__main__":
    main()
