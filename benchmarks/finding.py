"""How many real edits to prompts are found with no settings, and how many other commits are taken for one.

The table has the columns repo, commit and path. A path of - says that the commit touches no prompt. The folder holds a
clone of each OWNER/NAME as OWNER_NAME, which is only read. --draw prints random commits, to be labelled for a table.
"""

import argparse
import csv
import random
from collections import Counter, defaultdict
from pathlib import Path

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.tree import Change
from expertbank.prompts.locations import file_of
from expertbank.review.comparison import Comparison, git, of_repository
from expertbank.review.finding.changes import changed_targets
from expertbank.settings import Settings
from expertbank.targets.kinds import read_target

# From the best to the worst.
RUNS, HEADER, NAMED, MISSED = OUTCOMES = ("can run", "front matter only", "named with a reason", "missed")
QUIET, MISTAKEN = "left alone", "taken for a prompt edit"


def outcome_of(change: Change, comparison: Comparison) -> str:
    try:
        head = read_target(comparison.head, change.path)
        base = None if change.status == "added" else read_target(comparison.base, change.old_path or change.path)
        if not head:
            return NAMED
        if not base or base.preflight([]).fingerprint != head.preflight([]).fingerprint:
            return RUNS
    except UserError:
        return NAMED
    return HEADER if base.header != head.header else NAMED


def measure(clone: Path, commit: str, path: str) -> tuple[str, list[str]]:
    """The outcome, and what was found. The path is never given to the search."""
    comparison, settings = of_repository(clone, f"{commit}^", commit), Settings()
    changes = changed_targets(comparison, settings, Library(comparison.rules, settings))
    if path == "-":
        return MISTAKEN if changes else QUIET, [each.path for each in changes]
    changes = [each for each in changes if path in (file_of(each.path), file_of(each.old_path or ""))]
    outcomes = (outcome_of(change, comparison) for change in changes)
    return min(outcomes, key=OUTCOMES.index, default=MISSED), [each.path for each in changes]


def draw(clones: Path, count: int, seed: int) -> None:
    """As many from each clone. Merges and first commits are left out."""
    for clone in sorted(clones.iterdir()):
        commits = git(clone, "rev-list", "--min-parents=1", "--max-parents=1", "HEAD").decode().split()
        for commit in random.Random(f"{seed} {clone.name}").sample(commits, min(count, len(commits))):
            print(clone.name.replace("_", "/", 1), commit[:10], "?", sep="\t")


def report(table: Path, clones: Path) -> dict[str, Counter[str]]:
    """An optional column, set, keeps the figures of each sample apart."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t"):
        outcome, found = measure(clones / row["repo"].replace("/", "_"), row["commit"], row["path"])
        totals[row.get("set") or "all"][outcome] += 1
        if outcome not in (RUNS, QUIET):
            print(f"{outcome}: {row['repo']} {row['commit']} {', '.join(found[:3]) or row['path']}")
    for name, counts in totals.items():
        if edits := sum(counts[each] for each in OUTCOMES):
            kinds = ", ".join(f"{each} {counts[each]}" for each in OUTCOMES[:-1])
            print(f"{name}: found {edits - counts[MISSED]} of {edits} prompt edits ({kinds})")
        if others := counts[QUIET] + counts[MISTAKEN]:
            print(f"{name}: took {counts[MISTAKEN]} of {others} other commits for prompt edits")
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, nargs="?")
    parser.add_argument("clones", type=Path)
    parser.add_argument("--draw", type=int, metavar="COUNT")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    if given.draw:
        draw(given.clones, given.draw, given.seed)
    elif given.table:
        report(given.table, given.clones)
    else:
        parser.error("give a table and a folder of clones, or a folder and --draw")


if __name__ == "__main__":
    main()
