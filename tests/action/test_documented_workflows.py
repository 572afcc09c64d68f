"""The docs, the examples and the code are all held to action.yml."""

import re

import pytest
import yaml

from expertbank.action.run import Inputs, read_inputs
from tests.support import shop
from tests.support.workflows import ROOT, documented_workflows, yaml_blocks

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
OURS = re.compile(r"OWNER/expertbank/?(\w*)@v1")
TEXTS = dict(yaml_blocks()) | documented_workflows()


def steps_in(data):
    if isinstance(data, dict) and "uses" in data:
        yield data
    elif isinstance(data, dict | list):
        for inner in data.values() if isinstance(data, dict) else data:
            yield from steps_in(inner)


def test_the_code_reads_the_declared_inputs_with_the_declared_defaults():
    assert {name.replace("_", "-") for name in Inputs.model_fields} == set(ACTION["inputs"])
    defaults = {f"INPUT_{name.upper()}": details.get("default", "") for name, details in ACTION["inputs"].items()}
    assert read_inputs(Inputs, defaults | {"INPUT_GITHUB-TOKEN": ""}).model_dump() == Inputs().model_dump()


def test_a_run_sets_the_declared_outputs(github, action):
    assert set(action(github.open_pull({"a.txt": "A"}), "assigned").outputs) == set(ACTION["outputs"])


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if re.search("uses:.*expertbank", text)])
def test_a_documented_step_uses_only_what_its_action_declares(name):
    for step in steps_in(yaml.safe_load(TEXTS[name])):
        if "expertbank" not in step["uses"]:
            continue
        folder = "" if step["uses"].startswith("docker://") else OURS.fullmatch(step["uses"])[1]
        declared = yaml.safe_load((ROOT / folder / "action.yml").read_text())
        assert set(step.get("with", {})) <= set(declared["inputs"])
        assert set(re.findall(rf"steps\.{step.get('id')}\.outputs\.([\w-]+)", TEXTS[name])) <= set(declared["outputs"])


@pytest.mark.parametrize("name", [name for name, text in documented_workflows().items() if "_target:" in text])
def test_a_privileged_workflow_checks_nothing_out(name):
    assert not [step for step in steps_in(yaml.safe_load(TEXTS[name])) if "checkout" in step["uses"]]


def withheld(granted):
    """What a token lacks under a job's `permissions`. Write includes read."""
    scopes = ("contents", "issues", "pull-requests", "statuses")
    lacks_write = {f"{scope}: write" for scope in scopes if granted.get(scope) != "write"}
    return lacks_write | {f"{scope}: read" for scope in scopes if scope not in granted}


@pytest.mark.parametrize("name", [name for name in documented_workflows() if re.match("example-review|action-", name)])
def test_a_review_workflow_grants_all_that_a_new_repository_needs(github, bot, name):
    pull = github.open_pull(shop.BREAKING)
    for job_name, job in yaml.safe_load(TEXTS[name])["jobs"].items():
        # The job that runs an app uses the command, and asks GitHub nothing.
        github.denied = set() if job_name == "evaluate" else withheld(job["permissions"])
        first, second = {"shard": "1/1", "out_dir": "shards/1"}, {"merge": "shards"}
        inputs = {"shard": first, "evaluate": first, "merge": second, "publish": second}.get(job_name, {})
        assert "permissions:" not in bot(pull, auto_close=True, **inputs).log
    assert (pull.state, pull.labels, github.status_of(pull.head)["state"]) == ("closed", {"expertbank:fail"}, "failure")
