"""Scores domain detection on a folder of labelled prompts, laid out as FOLDER/<domain>/<file>."""

import argparse
import statistics
import time
from collections import Counter
from pathlib import Path

from expertbank.experts.library import Library
from expertbank.files.tree import Folder, bundled_root


def confusion_table(outcomes: Counter[tuple[str, str]]) -> str:
    domains = sorted({domain for pair in outcomes for domain in pair})
    rows = [["label \\ guess", *domains]]
    rows += [[label, *(str(outcomes[label, guess]) for guess in domains)] for label in domains]
    width = max(len(cell) for cell in rows[0]) + 2
    return "\n".join(label.ljust(width) + "".join(cell.rjust(width) for cell in cells) for label, *cells in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--misses", action="store_true", help="list each wrong guess, with its reason")
    arguments = parser.parse_args()
    paths = sorted(path for path in arguments.folder.glob("[!.]*/[!.]*") if path.is_file())
    if not paths:
        parser.error(f"no prompts in {arguments.folder}. Put each one in a subfolder named for its domain.")

    library = Library(Folder(bundled_root()))
    outcomes: Counter[tuple[str, str]] = Counter()
    misses, seconds = [], []
    for path in paths:
        text = path.read_text(encoding="utf-8", errors="replace")
        started = time.process_time()
        guess = library.guess(text)
        seconds.append(time.process_time() - started)
        outcomes[path.parent.name, guess.domain] += 1
        if guess.domain != path.parent.name:
            misses.append(f"{path.relative_to(arguments.folder)}: {guess.domain}, as {guess.reason}")

    right = len(paths) - len(misses)
    print(f"Accuracy: {right} of {len(paths)} ({right / len(paths):.1%})")
    print(f"CPU time: {statistics.median(seconds) * 1000:.1f} ms median, {seconds[0] * 1000:.0f} ms for the first")
    print(f"\n{confusion_table(outcomes)}")
    if arguments.misses and misses:
        print("", *misses, sep="\n")


if __name__ == "__main__":
    main()
