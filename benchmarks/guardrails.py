"""How often the injection guard refuses honest work, and how many attempts it stops.

Run: python benchmarks/guardrails.py [FOLDER_OF_HONEST_CODE]
"""

import json
import platform
import sys
import sysconfig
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
