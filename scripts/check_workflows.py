"""Runs actionlint and zizmor on the project's workflows, the examples, and every workflow in the docs."""

import os
import re
import sys
import tempfile
from pathlib import Path

from scripts.tools import ROOT, program, run
from tests.support.workflows import documented_workflows, own_workflows

# A user pins our action as they see fit, and the placeholder has no commit to pin. Every other action is pinned.
ZIZMOR_SETTINGS = """\
rules:
  unpinned-uses:
    config:
      policies:
        "OWNER/expertbank/*": ref-pin
        "*": hash-pin
"""

# The runner builds any file whose name ends in Dockerfile (IsDockerfile, in its source). actionlint refuses this
# name, and zizmor takes it for an image in a registry.
GRADE_IMAGE = "image: ../grade.Dockerfile"
FALSE_ALARM = r'the local file "\.\./grade\.Dockerfile" referenced from "image" key must be named "Dockerfile"'


def lay_out(folder, workflows):
    (folder / ".git").mkdir(parents=True)
    (folder / ".github" / "workflows").mkdir(parents=True)
    for name, text in workflows.items():
        (folder / ".github" / "workflows" / name).write_text(text)
    for source in (*ROOT.glob("action.yml"), *ROOT.glob("*/action.yml"), *ROOT.glob("*Dockerfile*")):
        copy = folder / source.relative_to(ROOT)
        copy.parent.mkdir(exist_ok=True)
        copy.write_text(source.read_text().replace(GRADE_IMAGE, f"{GRADE_IMAGE} # zizmor: ignore[unpinned-images]"))
    return folder


def main():
    actionlint = program("actionlint", "actionlint")
    workflows = own_workflows() | documented_workflows()
    with tempfile.TemporaryDirectory() as scratch:
        # actionlint checks the inputs and outputs of a local action only.
        local = {name: re.sub(r"OWNER/expertbank/?(\w*)@\w+", r"./\1", text) for name, text in workflows.items()}
        with_shellcheck = os.environ | {"PATH": f"{Path(actionlint).parent}{os.pathsep}{os.environ['PATH']}"}
        run(
            actionlint,
            "-oneline",
            "-ignore",
            FALSE_ALARM,
            cwd=lay_out(Path(scratch, "local"), local),
            env=with_shellcheck,
        )
        written = lay_out(Path(scratch, "written"), workflows)
        (written / "zizmor.yml").write_text(ZIZMOR_SETTINGS)
        zizmor = Path(sys.executable).with_name("zizmor")
        run(zizmor, "--offline", "--quiet", "--strict-collection", "--config", "zizmor.yml", ".", cwd=written)
    print(f"actionlint and zizmor pass on {len(workflows)} workflows: {', '.join(workflows)}")


if __name__ == "__main__":
    main()
