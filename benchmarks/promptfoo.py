"""How many promptfoo configs from public repositories are planned whole.

Each line of the list names a repository, a commit and a config. CLONES holds a clone of each, named OWNER+NAME. A word
is added to the first prompt or, where that is code, a line to its file, and the review is only planned. So no model and
no provider is called. Only code that generates tests is run.
"""

import csv
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.tree import Folder
from expertbank.llm.models import Endpoints
from expertbank.prompts.locations import Patterns
from expertbank.review.comparison import of_repository
from expertbank.review.plan import Options
from expertbank.review.planning import plan_review
from expertbank.settings import Settings


def plant_an_edit(root, config):
    """False if there is nothing in the repository to edit."""
    files = sorted(filter(Patterns(f"/{each}" for each in config.listed).match, Folder(root).all_files().paths))
    files += sorted(config.prompts_in_vars)
    programs = [path for each in config.pairings for path in sorted(config.files_of(each, None))]
    programs = [path for path in programs if (root / path).is_file()]
    for path in [*files, *[config.path] * bool(config.inline), *programs]:
        text = (root / path).read_text(errors="replace")
        start = text.find("\nprompts") if path == config.path else 0
        if (at := text.find("{{", max(start, 0))) >= 0 and path not in programs[len(files) + 1 :]:
            edited = f"{text[:at]}Now {text[at:]}"
        elif path == config.path:
            continue
        else:
            edited = text + "\n" + "Now." * (path in files and not path.endswith(("json", "ml")))
        (root / path).write_text(edited)
        return True
    return False


def outcome_for(root, path):
    settings = Settings()
    try:
        config = Library(Folder(root), settings).promptfoo.get(path)
        suite = config.suite
    except UserError as error:
        return "invalid", str(error)
    if suite.unsupported:
        return "in part" if suite.scenarios else "not at all", Counter(each.reason for each in suite.unsupported)
    if not suite.scenarios:
        return "checks nothing", ""
    named = () if plant_an_edit(root, config) else (path,)
    plan = plan_review(of_repository(root, "HEAD"), settings, Endpoints(), Options(named, force=bool(named)))
    if any(each.path == path for target in plan.targets for each in target.suites):
        return "whole", f"{len(suite.scenarios)} scenarios on {plan.targets[0].change.path}"
    said = [each.reason for each in plan.settled] + [note for each in plan.targets for note in each.notes]
    return "not at all" if said else "ignored in silence", said


def main(listing, clones):
    counts = Counter()
    for name, commit, path in csv.reader(Path(listing).read_text().splitlines()[1:], delimiter="\t"):
        with tempfile.TemporaryDirectory() as folder:
            clone = Path(clones, name.replace("/", "+"))
            subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", clone, folder], check=True)
            subprocess.run(
                ["git", "checkout", "--quiet", "--detach", commit], cwd=folder, check=True, stderr=subprocess.DEVNULL
            )
            try:
                outcome, why = outcome_for(Path(folder), path)
            except UserError as error:
                outcome, why = "refused", error
        counts[outcome] += 1
        print(f"{outcome:<19}{name}: {why}"[:330])
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))


if __name__ == "__main__":
    main(*sys.argv[1:])
