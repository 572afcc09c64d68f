"""For each tool: how it is installed, how the work is put to it, and how many answers it says have passed."""

import json
import os
import re
import sys
from pathlib import Path

from benchmarks.speed.work import MODEL, RUBRIC, SIDES
from scripts import check_promptfoo
from scripts.tools import ROOT, TOOLS, run

HERE = Path(__file__).resolve().parent
BIN = Path(sys.executable).parent

PYTHON_PEERS = {
    "inspect-ai": "0.3.298",
    "pydantic-evals": "2.82.0",
    "pydantic-ai-slim[anthropic]": "2.82.0",
    "anthropic": "2.25.0",
}


class Expertbank:
    title = "expertbank"

    def install(self):
        # The libraries too: not every installer compiles them.
        libraries = next(BIN.parent.glob("lib/python*/site-packages"))
        run(sys.executable, "-c", _COMPILE, ROOT / "src", libraries)

    def set_up(self, work, folder, cache):
        """Writes the work into `folder`, and gives the command with the variables that it needs."""
        prompt = folder / "prompts" / "shop.md"
        if not prompt.exists():
            scenarios = [
                {"name": f"order {number}", "input": question, "assert": [{"type": "llm-rubric", "value": RUBRIC}]}
                for number, question in enumerate(work.questions)
            ]
            tools = [{"name": name, "description": "Looks a part up.", "result": {"ok": True}} for name in work.tools]
            suite = {"prompts": ["prompts/*.md"], "tools": tools, "scenarios": scenarios}
            _write(folder / "test-scenarios/shop-tests.json", suite)
            _write(prompt, work.prompts["base"])
            git = ("git", "-C", folder, "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
            for step in ("init --quiet --initial-branch=main", "add --all", "commit --quiet --message=Base"):
                run(*git, *step.split(), env={"PATH": os.environ["PATH"]})
        _write(prompt, work.prompts["head"])
        command = [BIN / "expertbank", "review", "--base", "main", "--model", MODEL, "--cache-dir", cache, "--json"]
        command.append("--no-probes")  # No peer writes scenarios, and the work must be the same.
        if work.concurrency or work.steps:  # The default budget would stop the larger runs, and no peer has one.
            command += ["--max-cost", 1000]
        if work.concurrency:
            command += ["--concurrency", work.concurrency]
        return command, {}

    def passed(self, out):
        [file] = json.loads(out)["files"]
        return sum(scenario[side]["passed"] for scenario in file["scenarios"] for side in SIDES)


class Promptfoo:
    title = f"promptfoo {check_promptfoo.VERSION}"

    def install(self):
        check_promptfoo.install()

    def set_up(self, work, folder, cache):
        for side, prompt in work.prompts.items():
            turns = [{"role": "system", "content": prompt}, {"role": "user", "content": "{{question}}"}]
            _write(folder / f"{side}.json", turns)
        provider = {"id": f"anthropic:messages:{MODEL}", "label": "claude"}  # With no label, it caches nothing.
        config = {
            "prompts": [f"file://{side}.json" for side in SIDES],
            "providers": [provider],
            "defaultTest": {"assert": [{"type": "llm-rubric", "value": RUBRIC}], "options": {"provider": provider}},
            "tests": [{"vars": {"question": question}} for question in work.questions],
        }
        _write(folder / "promptfooconfig.json", config)
        command = [*check_promptfoo.install(), "eval", "--no-table", "--no-progress-bar"]
        if work.concurrency:
            command += ["--max-concurrency", work.concurrency]
        # Node's counterpart of compiled bytecode, which the warm-up fills.
        variables = {"PROMPTFOO_CACHE_PATH": str(cache), "NODE_COMPILE_CACHE": str(TOOLS / "node-bytecode")}
        return command, check_promptfoo.QUIET | variables

    def passed(self, out):
        found = re.search(r"([\d,]+) passed", out)
        return int(found[1].replace(",", "")) if found else 0


class PythonPeer:
    environment = TOOLS / "peers"
    python = environment / "bin" / "python"

    def __init__(self, title, script):
        self.title, self.script = title, HERE / script

    def install(self):
        pins, record = [f"{name}=={version}" for name, version in PYTHON_PEERS.items()], self.environment / "pins.txt"
        if record.exists() and record.read_text().split() == pins:
            return
        if not self.python.exists():
            run(BIN / "uv", "venv", "--quiet", "--python", sys.executable, self.environment)
        run(BIN / "uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", self.python, *pins)
        record.write_text("\n".join(pins))

    def set_up(self, work, folder, cache):
        given = {name: getattr(work, name) for name in ("prompts", "questions", "concurrency", "cached")}
        _write(folder / "work.json", given | {"model": MODEL, "rubric": RUBRIC})
        return [self.python, "-P", self.script], {"INSPECT_CACHE_DIR": str(cache)}

    def passed(self, out):
        return int(out.split()[-1])


CONTENDERS = {
    "expertbank": Expertbank(),
    "promptfoo": Promptfoo(),
    "inspect": PythonPeer(f"Inspect {PYTHON_PEERS['inspect-ai']}", "inspect_task.py"),
    "pydantic-evals": PythonPeer(f"pydantic-evals {PYTHON_PEERS['pydantic-evals']}", "pydantic_task.py"),
}

# Some packages ship files that are not meant to compile, so a failure here is no fault.
_COMPILE = "import compileall, sys\nfor folder in sys.argv[1:]: compileall.compile_dir(folder, quiet=2)"


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
