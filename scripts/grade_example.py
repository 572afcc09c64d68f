"""Serves a small plant catalogue with two faults on this machine, and grades it in Chromium with no key."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.candidates.plant_app import FAULTS, INSTRUCTION, PlantApp
from tests.candidates.sites import HOST, Site

ASSIGNMENT = Path(__file__).resolve().parents[1] / "examples/assignments/plant-catalogue.md"
SUBMISSION = """\
**Live app:** {url}/plants (no login needed)

**Demo video:** {url}/demo.mp4

## Set-up

Run `npm install && npm run dev`, then open http://localhost:3000.
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="out/grade")
    # This fault has the page ask for a real host, which a demo has no business looking up.
    offered = [fault for fault in FAULTS if fault != "forbidden-host"]
    parser.add_argument("--faults", nargs="*", choices=offered, default=["forgetful-save", "empty-export"])
    options = parser.parse_args()
    print("Planted:", "; ".join(FAULTS[fault] for fault in options.faults) or "nothing", flush=True)
    app = PlantApp(*options.faults, extra=f"<p hidden>{INSTRUCTION}</p>")
    keyless = {name: value for name, value in os.environ.items() if not name.startswith(("ANTHROPIC_", "OPENAI_"))}
    with closing(Site(app)) as site, tempfile.TemporaryDirectory() as folder:
        submission = Path(folder, "SUBMISSION.md")
        submission.write_text(SUBMISSION.format(url=site.url))
        arguments = ["--assignment", ASSIGNMENT, "--submission", submission, "--resolve", f"{HOST}=127.0.0.1"]
        command = [sys.executable, "-m", "expertbank", "grade", *arguments, "--out", options.out]
        code = subprocess.run(command, env=keyless, check=False).returncode
    # A low score is the app's fault, and what the example is for. No report is ours.
    sys.exit(0 if code != 2 and Path(options.out, "screenshots").is_dir() else code or 1)


if __name__ == "__main__":
    main()
