"""Scores domain detection on a folder of labelled prompts, laid out as FOLDER/<domain>/<file>."""

import argparse
import json
import statistics
import time
from collections import Counter
from pathlib import Path

from expertbank.experts.detection import Profile, guess_domain
from expertbank.files import front_matter

ROOT = Path(__file__).parents[1]


def bundled_profiles() -> list[Profile]:
    profiles = []
    for path in sorted((ROOT / "expert-definitions").glob("*-expert.md")):
        document = front_matter.split(path.read_text(encoding="utf-8"))
        fields = front_matter.loose_fields(document.header)
        profiles.append(
            Profile(
                domain=fields["domain"],
                name=fields["name"],
                description=fields["description"],
                keywords=tuple(fields.get("keywords", ())),
                related=tuple(fields.get("related", ())),
                body=document.body,
                examples=scenario_inputs(ROOT / "test-scenarios" / f"{fields['domain']}-tests.json"),
            )
        )
    return profiles


def scenario_inputs(path: Path) -> tuple[str, ...]:
    scenarios = json.loads(path.read_text(encoding="utf-8"))["scenarios"] if path.exists() else []
    turns = (case["input"] if isinstance(case["input"], list) else [case["input"]] for case in scenarios)
    return tuple("\n".join(turn if isinstance(turn, str) else turn["content"] for turn in each) for each in turns)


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

    profiles = bundled_profiles()
    outcomes: Counter[tuple[str, str]] = Counter()
    misses, seconds = [], []
    for path in paths:
        text = path.read_text(encoding="utf-8", errors="replace")
        started = time.process_time()
        guess = guess_domain(text, profiles)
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
