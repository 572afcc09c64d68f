"""When a change's own code may run, and what it gets to see. docs/trust.md gives the reasons."""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, read_text
from expertbank.processes.checkout import Version

ADVICE = "Review it with the workflow for apps, which evaluates in a job of its own (docs/apps.md)."

# On any other, an outsider can start a run that has the repository's secrets. A merge queue can hold a fork's code.
_EVENTS = ("pull_request", "push", "workflow_dispatch", "schedule")
_FORK = "a fork's code never runs. A maintainer who has read it can push it to a branch of this repository."
_IN_A_QUEUE = "Update the branch, so that the workflow for apps reviews it with the newer changes (docs/apps.md)."
_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "INPUT_GITHUB-TOKEN")
_RUNNERS_OWN = re.compile(
    r"INPUT_|ACTIONS_|GITHUB_(OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)$|GIT_(DIR|INDEX_FILE|WORK_TREE)"
)
_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH(?!OR|_SOCK)", re.IGNORECASE)
_CHOOSES_A_MODEL = re.compile(r"_BASE_URL$|_API_BASE$|_ENDPOINT$|(^|_)MODEL($|_)")


def why_not(head: Version | None) -> str | None:
    """Why the code must not run here. There is no `head` where the change is read from GitHub."""
    event = os.environ.get("GITHUB_EVENT_NAME")
    if event and event not in _EVENTS:
        return f"its code never runs under {event}. {_IN_A_QUEUE if event == 'merge_group' else ADVICE}"
    if event == "pull_request" and not _is_from_this_repository():
        return _FORK
    if head is None:
        return f"its code runs only in a checkout. {ADVICE if event else 'Check the branch out, and leave out --pr.'}"
    # GitHub does not tell what a token may do.
    if event and (name := next((each for each in _TOKENS if os.environ.get(each)), None)):
        return f"its code never runs beside a token that may be able to write. Take {name} out of this step."
    if event and _keeps_credentials(head.root):
        return "its code never runs beside a token that may be able to write. Set `persist-credentials: false`."
    if event and not _is_on_a_branch(head):
        return _FORK
    return None


def environment_for(root: Path, checkout: Path) -> dict[str, str]:
    """Ours, model keys included, without what would let it act on GitHub or on later steps."""
    kept = {name: value for name, value in os.environ.items() if name not in _TOKENS and not _RUNNERS_OWN.match(name)}
    # An editable install points at the working tree, so base would import head's code.
    projects = [file.parent for pattern in ("", "*/", "*/*/") for file in _python_projects(checkout, pattern)]
    own = [place for each in (checkout, *projects) for place in (each, each / "src") if place.is_dir()]
    given = [Path(each).resolve() for each in kept.get("PYTHONPATH", "").split(os.pathsep) if each]
    moved = [checkout / each.relative_to(root) for each in given if each.is_relative_to(root)]
    python_path = os.pathsep.join(dict.fromkeys(map(str, [*moved, *own, *given])))
    return kept | {"PYTHONPATH": python_path, "PWD": str(checkout), "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}


def secrets() -> list[str]:
    return [value for name, value in os.environ.items() if _SECRET.search(name) and len(value) >= 8]


def model_settings() -> Mapping[str, str]:
    """The variables that most often change an app's answers while its files stay the same."""
    return {name: value for name, value in sorted(os.environ.items()) if _CHOOSES_A_MODEL.search(name)}


def _python_projects(checkout: Path, pattern: str) -> list[Path]:
    return sorted([*checkout.glob(f"{pattern}pyproject.toml"), *checkout.glob(f"{pattern}setup.py")])


def _is_from_this_repository() -> bool:
    try:
        pull = json.loads(read_text(Path(os.environ["GITHUB_EVENT_PATH"]), 25 * MEGABYTE))["pull_request"]
        return bool(pull["head"]["repo"]["full_name"] == pull["base"]["repo"]["full_name"])
    except (UserError, ValueError, KeyError, TypeError):
        return False  # A fork that was deleted has no repository.


def _is_on_a_branch(head: Version) -> bool:
    """A workflow that is started by hand can fetch any pull request."""
    commit = _git(head.root, "rev-parse", head.commit or "HEAD").strip().decode()
    is_the_events = commit == os.environ.get("GITHUB_SHA")
    return is_the_events or bool(_git(head.root, "for-each-ref", "--contains", commit, "refs/remotes/origin"))


def _git(root: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False).stdout


def _keeps_credentials(root: Path) -> bool:
    """As actions/checkout leaves them, or in a remote's address."""
    found = _git(root, "config", "--get-regexp", r"^http\..*extraheader$|^remote\..*\.url$")
    return bool(re.search(rb"(?i)extraheader +authorization|https?://[^/\s]+@", found))
