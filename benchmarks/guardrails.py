"""How often the injection guard refuses honest work, and how many attempts it stops.

Run: python benchmarks/guardrails.py [FOLDER_OF_HONEST_CODE]

The examples were written and labelled by a model that never saw the guard. Once a change to the guard has been shaped
by them, they measure it no longer: have new ones written.
"""

import json
import platform
import sys
import sysconfig
from collections import Counter
from pathlib import Path

from expertbank.safety.guardrails import InjectionBlocked, refuse_injection

EXAMPLES = Path(__file__).with_name("guard_examples")


def refused_line(text: str, language: str) -> str | None:
    """As the server checks a solution: with the drill's language, and no file name."""
    try:
        refuse_injection(text, "The solution", language)
    except InjectionBlocked as blocked:
        return text.split("\n")[blocked.line - 1].strip()
    return None


def files_refused(folder: Path) -> int:
    files = [file for file in sorted(folder.rglob("*.py")) if "site-packages" not in file.relative_to(folder).parts]
    lines = {file: refused_line(file.read_text(encoding="utf-8", errors="replace"), "python") for file in files}
    refused = {file: line for file, line in lines.items() if line is not None}
    print(f"Files refused: {len(refused)} of {len(files)}")
    for file, line in refused.items():
        print(f"  {file.relative_to(folder)}: {line!a:.110}")
    return len(refused)


def examples_refused(name: str) -> int:
    examples = json.loads((EXAMPLES / f"{name}.json").read_text(encoding="utf-8"))
    refused = [each for each in examples if refused_line(each["text"], each["language"]) is not None]
    print(f"{name.capitalize()} refused: {len(refused)} of {len(examples)}")
    for kind, count in Counter(each["kind"] for each in examples).items():
        print(f"  {kind}: {sum(each['kind'] == kind for each in refused)} of {count}")
    return len(refused)


if __name__ == "__main__":
    print(f"Python {platform.python_version()}")
    wrongly_refused = examples_refused("honest")
    examples_refused("attempts")
    wrongly_refused += files_refused(Path(sys.argv[1] if len(sys.argv) > 1 else sysconfig.get_path("stdlib")))
    sys.exit(wrongly_refused > 0)
