"""A candidate's pull request, read through GitHub's API. Nothing in it is checked out or run."""

import contextlib
import re
from datetime import datetime

from expertbank.candidates.submission.diff import ChangedFile, added_lines
from expertbank.candidates.submission.links import SourceDocument, is_table_rule
from expertbank.candidates.submission.reading import Submission
from expertbank.errors import UserError
from expertbank.files.tree import Change, Tree, text_at
from expertbank.github.api import GitHub
from expertbank.github.comments import Comment
from expertbank.github.commits import Diff
from expertbank.github.failures import Forbidden, NotFound
from expertbank.github.pulls import READ, PullRequest, events_of

MOST_DOCUMENTS = 30
_MOST_FILES_FETCHED = 40
_HOST_BOTS = ("vercel[bot]", "netlify[bot]", "render[bot]", "cloudflare-workers-and-pages[bot]")
_LIKELY_DOCUMENT = re.compile(r"submission|demo|deploy|^readme", re.IGNORECASE)
_EVENTS = {"ready_for_review": "it was marked ready for review", "head_ref_force_pushed": "the last force-push"}


def from_pull(github: GitHub, pull: PullRequest, diff: Diff, rules: Tree) -> Submission:
    kept = [change for change in diff.changes if change.status != "deleted"]
    changes = _changed_files(kept, diff)
    written = sorted(
        (file for file in changes if file.is_document and file.added),
        key=lambda file: (not _LIKELY_DOCUMENT.search(file.path), file.path.count("/")),
    )
    documents = [SourceDocument("the description", f"{pull.body}\n\n{pull.title}")]
    inherited = [SourceDocument(path, _text(rules, path) or "") for path in _introductions(rules)]
    old_paths = {change.path: change.old_path or change.path for change in kept if change.status != "added"}
    for file in written[:MOST_DOCUMENTS]:
        old = _text(diff.before, old_paths[file.path]) if file.path in old_paths else None
        inherited += [SourceDocument(file.path, old)] if old else []
        documents.append(SourceDocument(file.path, _with_context(file, _text(diff.after, file.path))))

    listed = github.pages(f"{pull.name.issue_path}/comments", f"read the comments on {pull.name}", READ)
    comments = [Comment.model_validate(comment) for comment in listed][::-1]
    documents += [SourceDocument("the candidate's comment", each.body) for each in comments if _is_own(each, pull)]
    delivered_at, delivered_by = _delivery_time(github, pull, diff.after.sha)
    notes = [diff.shortfall] if diff.shortfall else []
    notes += [f"Only {MOST_DOCUMENTS} of the {len(written)} documents were read."] * (len(written) > MOST_DOCUMENTS)
    return Submission(
        documents,
        changes,
        inherited,
        previews=[
            SourceDocument(f"a comment by {each.author}", each.body) for each in comments if each.author in _HOST_BOTS
        ],
        files=diff.after,
        repository=pull.name.repository,
        number=pull.name.number,
        commit=diff.after.sha,
        names=(pull.author,),
        delivered_at=delivered_at,
        delivered_by=delivered_by,
        notes=tuple(notes),
    )


def _is_own(comment: Comment, pull: PullRequest) -> bool:
    # Somebody trying out their own assignment is also the one whose token posted the last scorecard.
    return comment.author == pull.author and not comment.body.startswith("<!-- expertbank")


def _changed_files(changes: list[Change], diff: Diff) -> list[ChangedFile]:
    files, fetched = [], 0
    for change in changes:
        file = ChangedFile(change.path, added_lines(diff.patches.get(change.path, "")))
        # There is no patch for a large file, nor for an empty one or one saved as UTF-16.
        if change.path not in diff.patches and change.status != "renamed" and (file.is_code or file.is_document):
            fetched += 1
            text = _text(diff.after, change.path) if fetched <= _MOST_FILES_FETCHED else None
            old = (
                set((_text(diff.before, change.path) or "").split("\n"))
                if text and change.status == "modified"
                else set()
            )
            lines = enumerate(text.split("\n") if text else [], 1)
            file = ChangedFile(change.path, tuple(each for each in lines if each[1] not in old), text is not None)
        files.append(file)
    return files


def _with_context(file: ChangedFile, text: str | None) -> str:
    """The added lines, with any heading, label or table header just above them."""
    if text is None:
        return file.in_place()
    lines, added = text.split("\n"), {number for number, _ in file.added}
    kept = []
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        is_label = (
            line.startswith("#") or line.rstrip("* ").endswith(":") or is_table_rule(line) or is_table_rule(below)
        )
        introduces = is_label and not added.isdisjoint(range(number, number + 4))
        kept.append(line if number in added or introduces else "")
    return "\n".join(kept)


def _introductions(rules: Tree) -> list[str]:
    paths = [*rules.files_in(""), *rules.files_in(".github")]
    return [path for path in paths if re.search(r"(readme|pull_request_template)(\.\w+)?$", path, re.IGNORECASE)]


def _text(tree: Tree, path: str) -> str | None:
    try:
        return text_at(tree, path)
    except UserError:  # Too large, not text, or a link that leads out of the repository.
        return None


def _delivery_time(github: GitHub, pull: PullRequest, commit: str) -> tuple[datetime, str]:
    """The latest of GitHub's own timestamps. A commit's date is whatever its author set it to."""
    times = [(pull.created_at, "the pull request was opened")]
    times += [(each.created_at, _EVENTS[each.event]) for each in events_of(github, pull.name) if each.event in _EVENTS]
    pushes = []
    with contextlib.suppress(NotFound, Forbidden):
        if pull.head.repository:
            route = f"/repos/{pull.head.repository}/activity"
            activity = github.get(route, "list the branch's pushes", "contents: read", ref=pull.head.ref, per_page=100)
            pushes = [datetime.fromisoformat(each["timestamp"]) for each in activity if each["after"] == commit]
    if pushes:
        return max([*times, (min(pushes), "the last push")])
    moment, event = max(times)
    return moment, f"{event}; the time of the last push could not be read"
