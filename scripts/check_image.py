"""Builds the Dockerfile and reviews a pull request inside the image, against stand-ins for GitHub and the model."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from scripts.images import engine
from tests.support import legacy_shop, shop
from tests.support.action_runner import Action
from tests.support.github_server import GitHubServer
from tests.support.model_server import ModelServer

TAG = "localhost/expertbank:check"


def action_in(images, tag, github, model, folder):
    def execute(variables):
        variables |= {"ANTHROPIC_BASE_URL": model.url, "HOME": str(folder)}
        return images.run(tag, variables, folder, variables["GITHUB_WORKSPACE"])

    action = Action(github, folder, execute)
    action.inputs["anthropic_api_key"] = "stand-in-key"
    return action


def check_a_review(action, github, model):
    model.respond = shop.answer
    github.commit(shop.FILES)
    # A checkout of the pull request must not be able to stand in for our code.
    (action.workspace / "expertbank.py").write_text("raise SystemExit('the workspace was imported')")
    pull = github.open_pull(shop.BREAKING)
    ran = action(pull, auto_close=True)
    assert (ran.code, ran.outputs.get("verdict")) == (1, "fail"), ran.log
    assert (pull.state, pull.labels, github.status_of(pull.head)["state"]) == ("closed", {"expertbank:fail"}, "failure")
    assert "refund window" in pull.comment
    assert ran.result["kind"] == "review"
    print("A breaking edit failed inside the image, and its pull request was commented on and closed.")


def check_a_legacy_expert(action, github, model):
    model.respond = shop.answer
    github.commit(legacy_shop.FILES | legacy_shop.JAVASCRIPT)
    for edit, verdict, state in ((legacy_shop.HARMLESS, "pass", "open"), (legacy_shop.BREAKING, "fail", "closed")):
        pull = github.open_pull(edit)
        ran = action(pull, auto_close=True)
        assert (ran.outputs.get("verdict"), pull.state) == (verdict, state), ran.log
        assert "Knew 4" in pull.comment
    print("A JavaScript legacy expert passed one pull request and failed another inside the image.")


def check_contents(images, folder):
    script = "node --version && ! command -v npm && /opt/expertbank/bin/expertbank experts list | grep -q security"
    code, log = images.run(TAG, {}, folder, folder, ["sh", "-c", script])
    assert code == 0, log
    print(f"The image has the bundled experts, Node {log.strip()} and no npm.")


def main():
    images = engine()
    images.prepare()
    started = time.monotonic()
    images.build("Dockerfile", TAG)
    seconds = time.monotonic() - started
    print(f"{type(images).__name__} built the image in {seconds:.0f} s. It holds {images.size(TAG) / 1e6:.0f} MB.")
    with tempfile.TemporaryDirectory() as scratch:
        check_contents(images, Path(scratch))
    for check in (check_a_review, check_a_legacy_expert):
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(GitHubServer()) as github,
            closing(ModelServer()) as model,
        ):
            check(action_in(images, TAG, github, model, Path(scratch)), github, model)


if __name__ == "__main__":
    main()
