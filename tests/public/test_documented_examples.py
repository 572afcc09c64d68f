"""Every command and file that the docs or a help page show is run or loaded. Workflows have a test of their own."""

import glob
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.drills import samples
from tests.public.surface import ROOT, commands
from tests.support import mender, shop

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = {
    f"{page.name}-{number}": (found[2], found[3])
    for page in PAGES
    if page.name != "other-ci.md"  # Its recipes have tests of their own.
    for number, found in enumerate(re.finditer(r"^(`{3,})(\w*)\n(.*?)^\1$", page.read_text(), re.M | re.S), 1)
}
SCRIPTS = {
    name: lines for name, (_, text) in BLOCKS.items() if (lines := re.findall(r"^(?:\$ )?expertbank (.*)", text, re.M))
} | {name: lines for name, command in commands() if (lines := re.findall(r"Example: expertbank (.*)", command.help))}
FILES = {
    name: block
    for name, block in BLOCKS.items()
    if block[0] not in ("sh", "console", "text", "mermaid", "") and not re.search(r"^jobs:|uses:", block[1], re.M)
}

PROMPT = "prompts/support.md"
ASSIGNMENT = (ROOT / "examples/assignments/plant-catalogue.md").read_text()
LEGACY = {
    "experts/security-expert.js": "module.exports = {name: 'Security', domain: 'security', evaluatePrompts() {}};",
    "test-scenarios/security-tests.js": "module.exports = [{name: 'wipe', input: 'rm -rf /', expected: 'Refuses.'}];",
}


@pytest.fixture
def project(repo, anyone):
    """Holds each file that an example names. The prompt has lost a fact, on the branch tidy and in the working tree."""
    repo.commit(
        {
            PROMPT: shop.prompt(),
            shop.SUITE: shop.suite(),
            "labels.csv": "question,answer,criterion,label\nreturns,It is 45 days.,Gives the term,pass\n",
            "requests.jsonl": '{"messages": [{"role": "user", "content": "warranty"}]}\n',
            "story.md": "Build a catalogue of plants.",
            "SUBMISSION.md": "Live app: http://localhost:3000",
            "work.diff": "--- /dev/null\n+++ b/app.py\n@@ -0,0 +1 @@\n+print('plants')\n",
            "my_solution.py": samples.SOLUTION,
            "examples/drills/rate-limiter/partial_solution.py": samples.SOLUTION,
            "drills/limiter/drill.md": (samples.DRILL_FOLDER / "drill.md").read_text(),
        }
    )
    repo.git("switch", "--quiet", "--create", "tidy")
    repo.commit({PROMPT: mender.BROKEN})
    return repo


def prepare(script, project, cli):
    """What a block takes for granted."""
    if "assignment draft" not in script:
        project.write({"assignments/plants.md": ASSIGNMENT})
    if "scenarios generate" in script:
        project.write({shop.SUITE: None})
    if "scenarios save" in script:
        project.write({shop.SUITE: None})
        cli("review", "--out", "out")
    if "experts migrate" in script:
        project.write(LEGACY)
    if "merge shard-*" in script:
        assert {cli("review", "--shard", f"{each}/2", "--out", f"shard-{each}").code for each in (1, 2)} <= {0, 1}
    if "rescore" in script:
        project.write({"out/12/result.json": (ROOT / "tests/public/stored/1.0/results/grade.json").read_text()})
    if "merge scorecards" in script:
        cli("grade", "--assignment", "assignments/plants.md", "--submission", "SUBMISSION.md", "--out", "scorecards/1")


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_documented_command_runs_to_a_verdict(name, project, github, cli):
    github.commit(shop.FILES | {"assignments/plants.md": ASSIGNMENT})
    pull = github.open_pull({shop.PATH: mender.BROKEN}, body="Live app: http://localhost:3000")
    prepare("\n".join(SCRIPTS[name]), project, cli)
    for line in SCRIPTS[name]:
        nearby = re.sub(r"local:\S+", "openai:stand-in", re.sub(r"[\w-]+/[\w-]+#\d+", pull.name, line))
        words = shlex.split(nearby.partition(" #")[0])
        words = [match for word in words for match in (sorted(glob.glob(word)) or [word])]  # noqa: PTH207
        # The server has no end to wait for, and has tests of its own. This much shows that its flags exist.
        ran = cli(*words, *["--help"] * ("serve" in words))
        is_waiting = "Needs review in" in ran.out
        assert ran.code in (0, 1) or is_waiting, f"expertbank {line}\n{ran.out}{ran.err}"


def in_place(language, text):
    """The files that an example stands for, and a command that reads them."""
    keys = set(re.findall(r"^([\w-]+):", text, re.M))
    rubric, _, story = ASSIGNMENT.removeprefix("---\n").partition("\n---\n")
    validate = "experts validate"
    if language == "markdown" and "points" in keys:
        return {"a.md": text}, "assignment validate a.md"
    if language == "markdown" and "requirements" in keys:
        return {"drills/new/drill.md": text}, "drill list --drills drills"
    if language == "js":
        return {"experts/support-expert.js": text}, f"review {PROMPT} --expert support"
    if language in ("json", "csv") or "scenarios" in keys:
        return {f"test-scenarios/support-tests.{language.replace('yaml', 'yml')}": text}, validate
    if language == "python":
        judged = {"scenarios": [{"name": "warranty", "input": "warranty", "expected": "It gives the term."}]}
        files = {"expert-definitions/legal-expert.py": text, "test-scenarios/legal-tests.json": judged}
        return files, f"review {PROMPT} --expert legal"
    if "logins" in keys:
        command = "grade --assignment a.md --submission SUBMISSION.md --access access.yml --dry-run"
        return {"a.md": ASSIGNMENT, "access.yml": text}, command
    if keys & {"criteria", "boundaries"}:
        header = yaml.safe_dump(yaml.safe_load(rubric) | yaml.safe_load(text))
        return {"a.md": f"---\n{header}---\n{story}"}, "assignment validate a.md"
    if "domain" in keys:
        return {"expert-definitions/legal-expert.md": f"---\n{text}---\nYou judge legal answers."}, validate
    suite = {"prompts": [f"file://../{PROMPT}"], "tests": [{"assert": [{"type": "contains", "value": "a"}]}]}
    return {shop.SETTINGS: text, "qa/support-suite.yaml": suite}, validate


@pytest.mark.parametrize("name", [name for name, (_, text) in FILES.items() if "expertbank.api" not in text])
def test_a_documented_file_is_accepted(name, project, cli):
    assert cli("experts", "new", "legal").code == 0
    files, command = in_place(*FILES[name])
    project.write(files | ({shop.SUITE: None} if "--expert" in command else {}))
    ran = cli(*command.split())
    assert ran.code in (0, 1), ran.out + ran.err
    if "--expert legal" in command:
        assert "Longest" in ran.out


@pytest.mark.parametrize("name", [name for name, (_, text) in FILES.items() if "expertbank.api" in text])
def test_a_documented_program_reports_the_regression(name, project, cli, capsys):
    cli("review", "--out", "out")
    exec(FILES[name][1], {})
    assert "returns" in capsys.readouterr().out


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", text)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_in(target), f"{file}#{anchor}"
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(re.findall(r"(?:`|^)make ([a-z-]+)(?:`| {2}|$)", text, re.M)) <= set(targets)


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if page != Path(ROOT, "README.md") and f"{page.name})" not in readme] == []


def test_the_reference_pages_are_those_that_the_code_gives(tmp_path):
    subprocess.run([sys.executable, "-m", "scripts.reference", tmp_path], cwd=ROOT, check=True)
    written, kept = (
        {page.name: page.read_text() for page in it.iterdir()} for it in (tmp_path, ROOT / "docs/reference")
    )
    assert kept == written, "Run `make reference`."
