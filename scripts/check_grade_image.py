"""Builds grade.Dockerfile and grades a pull request inside the image, against a loopback app and GitHub stand-in."""

import tempfile
from contextlib import closing
from pathlib import Path

from examples.plant_catalogue.app import Catalogue, serving
from scripts.grade_example import ASSIGNMENT, HOST, submission_for
from scripts.images import engine
from tests.support.action_runner import Action
from tests.support.github_server import REPOSITORY, GitHubServer

TAG = "localhost/expertbank:check-grade"
NOBODY = 65534

# Started the way the grader starts it, the browser's own processes show who they run as.
BROWSER_PROCESSES = """
import asyncio, os, pathlib
from expertbank.candidates.browser.launch import chromium

async def main():
    async with chromium(os.environ["EXPERTBANK_CHROMIUM"]) as browser:
        session = await browser.new_browser_cdp_session()
        for process in (await session.send("SystemInfo.getProcessInfo"))["processInfo"]:
            folder = pathlib.Path("/proc", str(process["id"]))
            print("uid", (folder / "status").read_text().split("Uid:")[1].split()[0])

asyncio.run(main())
"""


def main():
    images = engine()
    images.prepare()
    images.build("grade.Dockerfile", TAG)
    print(f"The image holds {images.size(TAG) / 1e6:.0f} MB.")
    with tempfile.TemporaryDirectory() as scratch, closing(GitHubServer()) as github, serving(Catalogue()) as port:
        folder = Path(scratch)
        code, log = images.run(TAG, {}, folder, folder, ["/opt/expertbank/bin/python", "-c", BROWSER_PROCESSES])
        assert (code, {line for line in log.splitlines() if line.startswith("uid")}) == (0, {f"uid {NOBODY}"}), log
        print("Every process of the browser runs as nobody.")

        github.commit({"a.md": ASSIGNMENT.read_text().replace("acme/plant-catalogue", REPOSITORY)})
        pull = github.open_pull({"app.py": "print('plants')\n"}, body=submission_for(port))
        action = Action(github, folder, lambda given: images.run(TAG, given, folder, given["GITHUB_WORKSPACE"]))
        ran = action.dispatch(pull, mode="grade", assignment="a.md", resolve=f"{HOST}=127.0.0.1")
        assert (ran.code, ran.outputs.get("score")) == (0, "79"), ran.log
        assert [criterion["status"] for criterion in ran.result["criteria"]] == ["pass"] * 3
        assert "79/100, Pass" in pull.comment
        print("The example app was graded inside the image, download included, and the scorecard was posted.")


if __name__ == "__main__":
    main()
