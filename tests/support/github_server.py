"""A loopback stand-in for one repository on GitHub, with the limits and quirks that the real one documents.

github.commit({"prompts/a.md": "Old."})             # on main; None deletes a file
pull = github.open_pull({"prompts/a.md": "New."})
github.push(pull, {"prompts/a.md": "Newer."})
github.fail("POST", "/comments", 502, carried_out=True)
pull.name, pull.comments, pull.labels, pull.state, github.status_of(pull.head)
"""

import base64
import difflib
import hashlib
import itertools
import re
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from tests.support.github_http import Handler, Refusal, Unpaged
from tests.support.loopback import Loopback

REPOSITORY = "acme/bot"
FORK = "visitor/bot"
TOKEN = "stand-in-token-7d1e5a90"
BOT = "github-actions[bot]"
MEGABYTE = 1024 * 1024


@dataclass(frozen=True)
class Symlink:
    """A link that leads out of the repository."""

    target: str


@dataclass
class Pull:
    number: int
    head: str
    base: str
    title: str = "Change the prompt"
    body: str | None = None
    author: str = "author"
    base_ref: str = "main"
    fork: bool = False
    draft: bool = False
    merged: bool = False
    state: str = "open"
    created_at: str = "2026-01-05T10:00:00Z"
    labels: set = field(default_factory=set)
    comments: list = field(default_factory=list)
    review_comments: list = field(default_factory=list)
    events: list = field(default_factory=list)

    @property
    def name(self):
        return f"{REPOSITORY}#{self.number}"

    @property
    def branch(self):
        return f"topic/{self.number}"

    @property
    def repository(self):
        return FORK if self.fork else REPOSITORY

    @property
    def comment(self):
        """The text of the only comment."""
        [comment] = self.comments
        return comment["body"]


@dataclass
class _Hook:
    verb: str
    pattern: str
    act: object
    times: float
    after: bool


class GitHubServer:
    def __init__(self):
        self.requests, self.statuses, self.crashes = [], [], []
        self.pulls, self.labels = {}, {}
        self.messages = {}
        self.roles = {"maintainer": "admin", "triager": "triage"}
        self.login = BOT
        self.denied = set()
        """Permissions that the token lacks, such as "statuses: write"."""
        self.most_in_a_tree = 100_000
        """A longer tree is cut short."""
        self._files, self._parents, self._hooks, self._subtrees = {}, {}, [], {}
        self._ids = itertools.count(1)
        self._lock = threading.RLock()
        self.branches = {(REPOSITORY, "main"): self._commit(None, {"README.md": "# Bot\n"})}
        self._http = Loopback(Handler, self)
        self.url = self._http.url
        self.environment = {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": TOKEN}

    def close(self):
        self._http.close()

    # What people do.

    @property
    def main(self):
        return self.branches[REPOSITORY, "main"]

    def commit(self, files):
        self.branches[REPOSITORY, "main"] = self._commit(self.main, files)
        return self.main

    def open_pull(self, files, **details):
        pull = Pull(len(self.pulls) + 1, self._commit(self.main, files), self.main, **details)
        self.pulls[pull.number] = pull
        self.branches[pull.repository, pull.branch] = pull.head
        return pull

    def push(self, pull, files, force=False):
        branch = (pull.repository, pull.branch)
        self.branches[branch] = self._commit(pull.base if force else self.branches[branch], files)
        if pull.state == "open":
            pull.head = self.branches[branch]
        return self.branches[branch]

    def set_state(self, pull, state, by="maintainer"):
        if state == pull.state:
            return
        if state == "open":
            tip = self.branches.get((pull.repository, pull.branch))
            if pull.head not in self._ancestry(tip):
                raise Refusal(422, f"state cannot be changed. The {pull.branch} branch was force-pushed or recreated.")
            pull.head = tip
        pull.state = state
        self.record(pull, "closed" if state == "closed" else "reopened", by)

    def label(self, pull, name, by="maintainer"):
        pull.labels.add(name)
        self.labels.setdefault(name, {"name": name, "color": "ededed"})
        self.record(pull, "labeled", by, label={"name": name, "color": "ededed"})

    def record(self, pull, event, by, **details):
        number = next(self._ids)
        pull.events.append({"id": number, "event": event, "actor": _user(by), "created_at": _time(number), **details})

    def enqueue(self, pull, ahead=None):
        """A merge queue's commit for the pull request, on top of main and of the files that are `ahead` of it."""
        base, start, head = self._commit(self.main, ahead or {}), self._files[pull.base], self._files[pull.head]
        own = {path: head.get(path) for path in {*start, *head} if start.get(path) != head.get(path)}
        ref = f"refs/heads/gh-readonly-queue/main/pr-{pull.number}-{base}"
        return {"base_sha": base, "head_sha": self._commit(base, own), "head_ref": ref}

    def say(self, pull, body, by="author"):
        number = next(self._ids)
        address = f"https://github.example/{REPOSITORY}/pull/{pull.number}#issuecomment-{number}"
        times = dict.fromkeys(("created_at", "updated_at"), _time(number))
        pull.comments.append({"id": number, "body": body, "user": _user(by), "html_url": address, **times})
        return pull.comments[-1]

    # What tests look at, and the faults that they plant.

    @property
    def writes(self):
        return [request for request in self.requests if request.verb != "GET" and request.path != "/graphql"]

    def status_of(self, sha):
        """The newest status of a commit."""
        return next((status for status in reversed(self.statuses) if status["sha"] == sha), None)

    def when(self, verb, pattern, act, times=1, after=False):
        """Call `act` before, or after, serving each of the next requests that match. It may raise a Refusal."""
        self._hooks.append(_Hook(verb, pattern, act, times, after))

    def fail(self, verb, pattern, status, message="Server Error", headers=None, times=1, carried_out=False):
        """Status 0 drops the connection."""

        def refuse():
            raise Refusal(status, message, headers)

        self.when(verb, pattern, refuse, times, after=carried_out)

    def payload(self, pull):
        """The pull request as the API and events show it."""
        return {
            "number": pull.number,
            "html_url": f"https://github.example/{REPOSITORY}/pull/{pull.number}",
            **{name: getattr(pull, name) for name in ("title", "body", "state", "draft", "merged", "created_at")},
            "updated_at": pull.created_at,
            "closed_at": None,
            "user": _user(pull.author),
            "labels": [{"name": name} for name in sorted(pull.labels)],
            "base": {"ref": pull.base_ref, "sha": pull.base, "repo": {"full_name": REPOSITORY}},
            "head": {"ref": pull.branch, "sha": pull.head, "repo": {"full_name": pull.repository}},
            "changed_files": len(self._changes(pull.base, pull.head)),
        }

    # Git.

    def _commit(self, parent, files):
        sha = hashlib.sha1(str(next(self._ids)).encode()).hexdigest()
        merged = self._files.get(parent, {}) | files
        self._files[sha] = {
            path: data.encode() if isinstance(data, str) else data for path, data in merged.items() if data is not None
        }
        self._parents[sha] = parent
        return sha

    def _ancestry(self, sha):
        return [sha, *self._ancestry(self._parents[sha])] if sha else []

    def _merge_base(self, base, head):
        return next(sha for sha in self._ancestry(head) if sha in self._ancestry(base))

    def _changes(self, base, head):
        old, new = self._files[self._merge_base(base, head)], self._files[head]
        gone = {old[path]: path for path in old if path not in new}
        files = {}
        for path in sorted(new):
            if path not in old and new[path] in gone:
                files[path] = {"status": "renamed", "previous_filename": gone.pop(new[path])}
            elif old.get(path) != new[path]:
                files[path] = {"status": "modified" if path in old else "added", **_patch(old.get(path), new[path])}
        moved = {file.get("previous_filename") for file in files.values()}
        files |= {path: {"status": "removed"} for path in old if path not in new and path not in moved}
        return [{"filename": path, **file} for path, file in sorted(files.items())]

    # The API.

    def serve(self, request, authorization):
        with self._lock:
            self.requests.append(request)
            if authorization and authorization.split()[-1] != TOKEN:
                raise Refusal(401, "Bad credentials")
            self._run_hooks(request, after=False)
            for verb, pattern, permission, handler in _ROUTES:
                if verb == request.verb and (match := re.fullmatch(pattern, request.path)):
                    if permission in self.denied:
                        raise Refusal(403, "Resource not accessible by integration")
                    reply = handler(self, request, *map(unquote, match.groups()))
                    self._run_hooks(request, after=True)
                    return reply
            raise Refusal(404)

    def _run_hooks(self, request, after):
        for hook in list(self._hooks):
            wanted = hook.times > 0 and hook.after == after and re.fullmatch(hook.verb, request.verb)
            if wanted and re.search(hook.pattern, request.path):
                hook.times -= 1
                hook.act()

    def _pull(self, number):
        if int(number) not in self.pulls:
            raise Refusal(404)
        return self.pulls[int(number)]

    def _get_user(self, request):
        if self.login.endswith("[bot]"):
            raise Refusal(403, "Resource not accessible by integration")
        return _user(self.login)

    def _edit_pull(self, request, number):
        self.set_state(self._pull(number), request.body["state"], self.login)
        return self.payload(self._pull(number))

    def _list_files(self, request, number):
        return self._changes(self._pull(number).base, self._pull(number).head)[:3000]

    def _compare(self, request, base, head):
        if base not in self._files or head not in self._files:
            raise Refusal(404)
        new = [sha for sha in self._ancestry(head) if sha not in self._ancestry(base)]
        commits = [{"sha": sha, "commit": {"message": self.messages.get(sha, "Change")}} for sha in new]
        files = self._changes(base, head)[:300]
        return {"merge_base_commit": {"sha": self._merge_base(base, head)}, "commits": commits, "files": files}

    def _get_ref(self, request, repository, branch):
        if (repository, branch) not in self.branches:
            raise Refusal(404)
        return {"ref": f"refs/heads/{branch}", "object": {"sha": self.branches[repository, branch]}}

    def _get_contents(self, request, path):
        if (files := self._files.get(request.query["ref"])) is None:
            raise Refusal(404, f"No commit found for the ref {request.query['ref']}")
        if isinstance(data := files.get(path), Symlink):
            return {"type": "symlink", "path": path, "target": data.target, "size": len(data.target)}
        if data is not None:
            content = _content(data) if len(data) <= MEGABYTE else {"encoding": "none", "content": ""}
            return {"type": "file", "path": path, "size": len(data), "sha": hashlib.sha1(data).hexdigest(), **content}
        if not (entries := _entries(files, path)):
            raise Refusal(404)
        return Unpaged({"path": f"{path}/{name}".lstrip("/"), "type": kind} for name, kind in entries[:1000])

    def _get_tree(self, request, name):
        commit, _, folder = self._subtrees.get(name, name).partition(":")
        if commit not in self._files:
            raise Refusal(404)
        entries = list(self._tree_entries(commit, folder, "recursive" in request.query))
        return {"tree": entries[: self.most_in_a_tree], "truncated": len(entries) > self.most_in_a_tree}

    def _tree_entries(self, commit, folder, recursive, prefix=""):
        for name, kind in _entries(self._files[commit], folder):
            path = f"{folder}/{name}".lstrip("/")
            data = self._files[commit].get(path)
            sha = hashlib.sha1(data if isinstance(data, bytes) else f"{commit}:{path}".encode()).hexdigest()
            self._subtrees[sha] = f"{commit}:{path}"
            yield {"path": prefix + name, "type": "blob" if kind == "file" else "tree", "sha": sha}
            if recursive and kind == "dir":
                yield from self._tree_entries(commit, path, recursive, f"{prefix}{name}/")

    def _get_blob(self, request, sha):
        blobs = (data for files in self._files.values() for data in files.values() if isinstance(data, bytes))
        return _content(next(data for data in blobs if hashlib.sha1(data).hexdigest() == sha))

    def _post_comment(self, request, number):
        return self.say(self._pull(number), _comment_body(request), self.login)

    def _change_comment(self, request, number):
        for pull in self.pulls.values():
            for comment in pull.comments:
                if comment["id"] == int(number) and request.verb == "DELETE":
                    return pull.comments.remove(comment)
                if comment["id"] == int(number):
                    comment |= {"body": _comment_body(request), "updated_at": _time(next(self._ids))}
                    return comment
        raise Refusal(404)

    def _post_review(self, request, number):
        pull = self._pull(number)
        patches = {file["filename"]: file.get("patch", "") for file in self._list_files(request, number)}
        for comment in request.body["comments"]:
            hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))?", patches.get(comment["path"], ""), re.MULTILINE)
            first, last = comment.get("start_line", comment["line"]), comment["line"]
            inside = any(int(start) <= first <= last < int(start) + int(length or 1) for start, length in hunks)
            if not inside or comment.get("start_line") == last:
                raise Refusal(422, "Line could not be resolved")
        for comment in request.body["comments"]:
            pull.review_comments.append({"id": next(self._ids), "user": _user(self.login), **comment})
        return {"id": next(self._ids)}

    def _add_labels(self, request, number):
        if "issues: write" in self.denied and not set(request.body["labels"]) <= set(self.labels):
            raise Refusal(403, "You do not have permission to create labels on this repository.")
        for name in request.body["labels"]:
            self.label(self._pull(number), name, self.login)
        return [{"name": name} for name in self._pull(number).labels]

    def _remove_label(self, request, number, name):
        pull = self._pull(number)
        if name.lower() not in map(str.lower, pull.labels):
            raise Refusal(404, "Label does not exist")
        pull.labels = {label for label in pull.labels if label.lower() != name.lower()}
        return [{"name": name} for name in pull.labels]

    def _define_label(self, request):
        if request.body["name"] in self.labels or len(request.body["description"]) > 100:
            raise Refusal(422, "Validation Failed")
        return self.labels.setdefault(request.body["name"], request.body)

    def _post_status(self, request, sha):
        description = request.body["description"]
        if sha not in self._files or len(description) > 140 or max(description, default="") > "\uffff":
            raise Refusal(422, "Validation Failed")
        self.statuses.append({"sha": sha, **request.body})
        return request.body

    def _get_role(self, request, login):
        role = self.roles.get(login, "read")
        return {"role_name": role, "permission": {"triage": "read", "maintain": "write"}.get(role, role)}


_S, _REPO = GitHubServer, f"/repos/{REPOSITORY}"
_PULL, _ISSUE = rf"{_REPO}/pulls/(\d+)", rf"{_REPO}/issues/(\d+)"
_READ, _WRITE, _CONTENTS = "pull-requests: read", "pull-requests: write", "contents: read"
_ROUTES = (
    ("GET", "/user", None, _S._get_user),
    ("POST", "/graphql", None, lambda server, _: {"data": {"viewer": {"login": server.login}}}),
    ("GET", _PULL, _READ, lambda server, _, number: server.payload(server._pull(number))),
    ("PATCH", _PULL, _WRITE, _S._edit_pull),
    ("GET", f"{_PULL}/files", _READ, _S._list_files),
    ("GET", f"{_PULL}/comments", _READ, lambda server, _, number: server._pull(number).review_comments),
    ("POST", f"{_PULL}/reviews", _WRITE, _S._post_review),
    ("GET", rf"{_REPO}/compare/(\w+)\.\.\.(\w+)", _CONTENTS, _S._compare),
    ("GET", "/repos/([^/]+/[^/]+)/git/ref/heads/(.+)", _CONTENTS, _S._get_ref),
    ("GET", f"{_REPO}/contents/(.*)", _CONTENTS, _S._get_contents),
    ("GET", f"{_REPO}/git/trees/(.+)", _CONTENTS, _S._get_tree),
    ("GET", rf"{_REPO}/git/blobs/(\w+)", _CONTENTS, _S._get_blob),
    ("GET", f"{_ISSUE}/events", _READ, lambda server, _, number: server._pull(number).events),
    ("GET", f"{_ISSUE}/comments", _READ, lambda server, _, number: server._pull(number).comments),
    ("POST", f"{_ISSUE}/comments", _WRITE, _S._post_comment),
    ("PATCH", rf"{_REPO}/issues/comments/(\d+)", _WRITE, _S._change_comment),
    ("DELETE", rf"{_REPO}/issues/comments/(\d+)", _WRITE, _S._change_comment),
    ("POST", rf"{_REPO}/issues/comments/\d+/reactions", _WRITE, lambda server, request: request.body),
    ("POST", f"{_ISSUE}/labels", _WRITE, _S._add_labels),
    ("DELETE", f"{_ISSUE}/labels/([^/]+)", _WRITE, _S._remove_label),
    ("GET", f"{_REPO}/labels", _READ, lambda server, _: list(server.labels.values())),
    ("POST", f"{_REPO}/labels", "issues: write", _S._define_label),
    ("POST", rf"{_REPO}/statuses/(\w+)", "statuses: write", _S._post_status),
    ("GET", f"{_REPO}/collaborators/([^/]+)/permission", None, _S._get_role),
)


def _time(seconds):
    return f"{datetime(2026, 1, 6, tzinfo=UTC) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def _user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _content(data):
    return {"encoding": "base64", "content": base64.encodebytes(data).decode()}


def _comment_body(request):
    if len(request.body["body"]) > 65_536:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")
    return request.body["body"]


def _entries(files, folder):
    prefix = f"{folder}/" if folder else ""
    inside = (path.removeprefix(prefix).partition("/") for path in files if path.startswith(prefix))
    return sorted({(name, "dir" if slash else "file") for name, slash, _ in inside})


def _patch(old, new):
    sides = (old or b"", new)
    if any(isinstance(side, Symlink) or b"\0" in side or len(side) > 100_000 for side in sides):
        return {}
    lines = difflib.unified_diff(*(side.decode(errors="replace").splitlines() for side in sides), lineterm="")
    return {"patch": "\n".join(list(lines)[2:])}
