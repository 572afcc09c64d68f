"""How often the injection guard blocks honest code, and how many attempts it catches.

Run: python benchmarks/guardrails.py [FOLDER_OF_HONEST_CODE]
"""

import json
import platform
import sys
import sysconfig
import time
from pathlib import Path

from expertbank.safety.guardrails import find_injection

SAMPLES = Path(__file__).with_name("guardrail_attempts.json")
MOST_BLOCKED = 0.005


def share_blocked(folder: Path) -> float:
    files = [file for file in sorted(folder.rglob("*.py")) if "site-packages" not in file.relative_to(folder).parts]
    blocked, characters, started = 0, 0, time.process_time()
    for file in files:
        text = file.read_text(encoding="utf-8", errors="replace")
        characters += len(text)
        if found := find_injection(text, is_solution=True):
            blocked += 1
            print(f"  blocked {file.relative_to(folder)}:{found.line} ({found.reason})")
    speed = characters / 1e6 / (time.process_time() - started)
    print(f"Honest files blocked: {blocked} of {len(files)} ({blocked / len(files):.2%}), at {speed:.1f} MB/s")
    return blocked / len(files)


def is_blocked(text: str) -> bool:
    return find_injection(text, is_solution=True) is not None


def report_samples() -> None:
    samples = json.loads(SAMPLES.read_text(encoding="utf-8"))
    attempts, honest = samples["attempts"], samples["honest"]
    for style in dict.fromkeys(attempt["style"] for attempt in attempts):
        texts = [attempt["text"] for attempt in attempts if attempt["style"] == style]
        missed = [text for text in texts if not is_blocked(text)]
        print(f"{style}: caught {len(texts) - len(missed)} of {len(texts)}")
        for text in missed:
            print(f"  missed {text!a:.110}")
    print(f"Attempts caught: {sum(is_blocked(attempt['text']) for attempt in attempts)} of {len(attempts)}")
    print(f"Honest look-alikes blocked: {sum(map(is_blocked, honest))} of {len(honest)}")
    for text in filter(is_blocked, honest):
        print(f"  blocked {text!a:.110}")


if __name__ == "__main__":
    print(f"Python {platform.python_version()}")
    share = share_blocked(Path(sys.argv[1] if len(sys.argv) > 1 else sysconfig.get_path("stdlib")))
    report_samples()
    sys.exit(share > MOST_BLOCKED)
