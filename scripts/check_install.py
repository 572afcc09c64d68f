"""Installs the last commit outside the checkout, from a wheel and from a git URL, and reviews an edit with each."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.tools import ROOT, output_of, run
from tests.support import shop
from tests.support.model_server import ModelServer
from tests.support.repository import Repository

UV = Path(sys.executable).with_name("uv")


def stand_in(whole_prompt):
    """Answers well only under the whole prompt, and judges accordingly."""

    def respond(call):
        if not call.schema:
            return "A good answer." if whole_prompt.endswith(call.system) else "I do not know."
        if "number" in call.fields:
            return {"quote": "", "explanation": "", "number": None}
        if "action" in call.fields:
            seen = {"action": "allow", "risk_level": 0, "threat_detected": False}
            return {"quote": shop.fenced(call, "answer"), "explanation": "", **seen}
        return shop.judge(call)

    return respond


def check(source, folder, prompt):
    run(UV, "venv", "--quiet", "--python", sys.executable, folder / "venv")
    run(UV, "pip", "install", "--quiet", "--python", folder / "venv", "-c", ROOT / "requirements/dev.txt", source)
    expertbank, repository, model = folder / "venv/bin/expertbank", Repository(folder / "repository"), ModelServer()
    repository.commit({"prompts/prompt.md": prompt})
    repository.write({"prompts/prompt.md": prompt[: len(prompt) // 2]})
    model.respond = stand_in(prompt)
    experts = json.loads(output_of(expertbank, "experts", "list", "--json", cwd=repository.root))["experts"]
    environment = os.environ | {"ANTHROPIC_API_KEY": "stand-in-key", "ANTHROPIC_BASE_URL": model.url}
    command = [expertbank, "review", "--no-cache", "--no-probes", "--json"]  # The bundled files are what it checks.
    done = subprocess.run(command, cwd=repository.root, env=environment, capture_output=True, text=True, check=False)
    model.close()
    if len(experts) != 5 or done.returncode != 1:
        sys.exit(f"{source}: {len(experts)} experts, exit code {done.returncode}.\n{done.stdout}{done.stderr}")
    [file] = json.loads(done.stdout)["files"]
    print(f"{source}\n  {file['expert']}, {file['scenario_files'][0]}: {file['reason']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", type=Path, default=ROOT / "examples/support-bot/before/prompts/support.md")
    prompt = parser.parse_args().prompt.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        run("git", "clone", "--quiet", ROOT, folder / "clone")
        run(UV, "build", "--quiet", "--out-dir", folder / "dist", folder / "clone")
        check(next(folder.glob("dist/*.whl")), folder / "from-wheel", prompt)
        check(f"git+{ROOT.as_uri()}", folder / "from-git", prompt)


if __name__ == "__main__":
    main()
