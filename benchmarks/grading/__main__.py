"""Grades real Streamlit, Gradio, React and FastAPI apps, and holds each point's band against what was planted.

By default each point's steps run, with no model, on the working app and on two copies that share the faults between
them. With --model-driven the steps are taken away, and the model of ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY drives
and judges the copy that has every other fault.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import yaml

from benchmarks.grading.serving import APPS, HERE, prepare, python_in, serving
from expertbank.files.front_matter import split

# One for each of the assignment's points, in their order.
FAULTS = {
    "react": ("chart", "map", "grid", "upload", "board", "preflight"),
    "streamlit": ("table", "select", "slider", "upload", "chat"),
    "gradio": ("chat", "dropdown", "slider", "upload"),
    "api": ("catalogue", "missing", "loans", "search", "fee"),
}
COPIES = {"working": slice(0), "odd": slice(0, None, 2), "even": slice(1, None, 2)}
HOSTS = ("app.example.com", "rates.example.com")


def grade(folder, app, copy, model_driven):
    run, document = (
        folder / "runs" / f"{app}-{copy}{'-model' * model_driven}",
        split((HERE / f"assignments/{app}.md").read_text()),
    )
    run.mkdir(parents=True, exist_ok=True)
    rubric = yaml.safe_load(document.header)
    for point in rubric["points"] if model_driven else []:
        del point["steps"]
    if model_driven:  # A relayed reply can take minutes.
        rubric["limits"] = rubric.get("limits", {}) | {"attempt-seconds": 3600}
    (run / "assignment.md").write_text(f"---\n{yaml.safe_dump(rubric)}---\n{document.body}")
    (run / ".github").mkdir(exist_ok=True)
    (run / ".github/expertbank.yml").write_text("timeout: 1800\n")
    subprocess.run(["git", "init", "-q", run], check=True)
    subprocess.run(
        [python_in(folder), APPS / "make_video.py", run / "demo.webm", *demo_pictures(folder, app)], check=True
    )
    keyless = {name: value for name, value in os.environ.items() if not name.startswith(("ANTHROPIC_", "OPENAI_"))}
    with serving(folder, app, FAULTS[app][COPIES[copy]]) as port:
        label, path = ("MCP endpoint", "/mcp") if app == "api" else ("Live app", "")
        (run / "SUBMISSION.md").write_text(f"{label}: http://{HOSTS[0]}:{port}{path}\n\n[Demo](demo.webm)\n")
        flags = [
            "--assignment",
            "assignment.md",
            "--submission",
            "SUBMISSION.md",
            "--out",
            "out",
            "--json",
            "--no-cache",
        ]
        flags += [f"--resolve={host}=127.0.0.1" for host in HOSTS]
        command = [sys.executable, "-m", "expertbank", "grade", *flags]
        ran = subprocess.run(command, cwd=run, env=None if model_driven else keyless, capture_output=True, check=False)
    if not ran.stdout or not (card := json.loads(ran.stdout))["points"]:
        sys.exit(f"{app} was not graded:\n{ran.stdout.decode()[:2000]}\n{ran.stderr.decode()}")
    return card


def demo_pictures(folder, app):
    """Of the working app, once that has been graded. The API has none, so its demo is slides."""
    out = folder / "runs" / f"{app}-working/out"
    checks = json.loads((out / "result.json").read_text())["checks"] if (out / "result.json").exists() else []
    return [out / each["screenshot"] for each in checks if each["screenshot"] and each["met"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", default=list(FAULTS), help=", ".join(FAULTS))
    parser.add_argument("--folder", type=Path, default=Path("out/bench-grading"))
    parser.add_argument("--copy", choices=COPIES, help="grade only this copy")
    parser.add_argument("--model-driven", action="store_true")
    options = parser.parse_args()
    prepare(folder := options.folder.resolve())
    tally = {"works": Counter(), "faulty": Counter()}
    for app in options.apps:
        for copy in [options.copy] if options.copy else ["even"] if options.model_driven else COPIES:
            started, card = time.monotonic(), grade(folder, app, copy, options.model_driven)
            usage, seconds = card["usage"], time.monotonic() - started
            print(f"{app}, {copy}: {usage['requests']} calls, ${usage['cost_usd']:.2f}, {seconds:.0f} s")
            for fault, row in zip(FAULTS[app], card["points"], strict=True):
                truth = "faulty" if fault in FAULTS[app][COPIES[copy]] else "works"
                outcome = "unscored" if row["unscored"] else "full marks" if row["band"] == 100 else "lost marks"
                tally[truth][outcome] += 1
                band = f"unscored: {row['reason']}" if row["unscored"] else f"{row['band']}%"
                print(f"  {row['name']:18} {truth:7} {band}")
            if options.model_driven:
                print(f"  Demo of {'the app' if demo_pictures(folder, app) else 'slides'}: {card['demo']['reason']}")
            sys.stdout.flush()
    print(f"Working features: {dict(tally['works'])}\nPlanted faults: {dict(tally['faulty'])}")
    sys.exit(1 if tally["faulty"]["full marks"] or set(tally["works"]) - {"full marks"} else 0)


if __name__ == "__main__":
    main()
