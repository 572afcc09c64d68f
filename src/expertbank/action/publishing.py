"""Writing an outcome on the pull request: comment, status, labels, and closing or reopening it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from expertbank.action import accepting, closing, labels
from expertbank.action.comment import State
from expertbank.action.mode_result import ModeResult, Post
from expertbank.action.run import Run
from expertbank.github import statuses
from expertbank.github.commits import branch_tip
from expertbank.github.failures import GitHubError, Rejected
from expertbank.github.labels import DEFINE
from expertbank.github.pulls import PullRequest, close_pull, get_pull, reopen_pull
from expertbank.github.suggestions import suggest
from expertbank.results import Verdict
from expertbank.safety.escaping import markdown_text

STATUSES: dict[Verdict, statuses.State] = {
    Verdict.PASS: "success",
    Verdict.SKIPPED: "success",
    Verdict.FAIL: "failure",
    Verdict.INCONCLUSIVE: "error",
}


@dataclass
class Published:
    notes: list[str] = field(default_factory=list)
    """What was done or left undone, in Markdown for the job summary."""
    faults: list[GitHubError] = field(default_factory=list)
    accepted: bool = False

    @contextmanager
    def step(self) -> Iterator[None]:
        """One step's fault, such as a missing permission, does not cost the other steps."""
        try:
            yield
        except GitHubError as fault:
            self.faults.append(fault)


def publish(run: Run, outcome: ModeResult, post: Post) -> Published:
    published = Published()
    with published.step():
        _Publisher(run, outcome, post, published).publish()
    return published


class _Publisher:
    def __init__(self, run: Run, outcome: ModeResult, post: Post, published: Published) -> None:
        self.run, self.outcome, self.post, self.published = run, outcome, post, published
        self.commit = post.commit or run.head
        self.report = run.runner.redact(post.comment or "")
        self.url = run.runner.run_url
        # Read again: an evaluation takes minutes, in which people push, label and close.
        self.earlier = run.comment.read()
        self.pull = get_pull(run.github, run.pull.name)
        self.state = self.earlier.state if self.earlier else State()
        self.stale_labels: frozenset[str] = frozenset()

    def publish(self) -> None:
        if self._is_overtaken():
            return
        self.state = accepting.with_waiting_label(self.run, self.state, self.commit)
        self.state = accepting.carried_over(self.run, self.state, self.commit, self.post.blocking)
        self.published.accepted = self.state.accepted_commit == self.commit
        if accepting.label_is_left_over(self.run, self.state, self.commit):
            self.stale_labels = frozenset({labels.ACCEPT})
        if self.post.comment is not None and (self.earlier or not self.post.quiet):
            self._comment_and_act()
        else:
            self._set_status_and_labels(commented=False)

    def _is_overtaken(self) -> bool:
        same_commit = self.state.commit == self.commit
        newer_run = self.state.started is not None and self.state.started > self.run.started
        if same_commit and newer_run:
            self.published.notes.append("Not posted: a later run has already reported on this commit.")
        elif same_commit and self.outcome.error and self.state.verdict is not Verdict.INCONCLUSIVE:
            self.published.notes.append("The earlier result for this commit stands.")
        elif newer_run or self._current_head() != self.commit:
            self.published.notes.append("Not posted as a comment: the pull request has a newer commit.")
            self._set_status()
        else:
            return False
        return True

    def _current_head(self) -> str | None:
        branch = self.pull.head
        if self.run.closed_by_us and self.pull.state == "closed" and branch.repository:
            return branch_tip(self.run.github, branch.repository, branch.ref)
        return branch.sha

    def _comment_and_act(self) -> None:
        with self.published.step():
            self.state = closing.with_reopenings(self.run, self.state, self.pull)
        self.state = self.state.model_copy(
            update={
                "commit": self.commit,
                "verdict": self.outcome.verdict,
                "started": self.run.started,
                "blocking": self.post.blocking,
            }
        )
        notice, close = "", False
        if self.run.closed_by_us and self.pull.state == "closed":
            notice = self._reopen_if_earned()
        elif self.published.accepted:
            notice = accepting.notice(self.state)
        elif self.run.inputs.auto_close and self.outcome.verdict is Verdict.FAIL and self.pull.state == "open":
            obstacle = "Its history could not be read." if self.published.faults else self._obstacle(self.pull)
            notice, close = (f"**Left open.** {obstacle}", False) if obstacle else (closing.notice(self.run), True)
            self.state.closed = close
        commented = False
        with self.published.step():
            self.url = self.run.comment.write(self.state, self.report, notice) or self.url
            commented = True
        self._set_status_and_labels(commented)
        if close:
            notice = self._close() if commented else "**Left open.** The comment that explains why was not posted."
        elif self.post.suggestions and self.pull.state == "open":  # A closed pull request takes no suggestion.
            self._suggest()
        if notice:
            self.published.notes.append(notice)

    def _suggest(self) -> None:
        with self.published.step():
            try:
                suggest(self.run.github, self.pull.name, self.commit, self.post.suggestions)
            except Rejected:
                self.published.notes.append("GitHub did not take the fix as a suggestion. The comment has its diff.")

    def _obstacle(self, pull: PullRequest) -> str | None:
        if self.earlier and self.earlier.is_unreadable:
            return "This comment was edited, or written by a newer expertbank, so an acceptance may have been lost."
        return self.post.spared or closing.obstacle(pull, self.state, self.commit, self.stale_labels)

    def _close(self) -> str:
        obstacle: str | None = "GitHub did not let the bot close it."
        with self.published.step():
            if changed := self._obstacle(get_pull(self.run.github, self.pull.name)):
                obstacle = changed
            else:
                close_pull(self.run.github, self.pull.name)
                return closing.notice(self.run)
        # A close that answered with an error may have been carried out.
        if get_pull(self.run.github, self.pull.name).state == "closed":
            return closing.notice(self.run)
        notice = f"**Left open.** {obstacle}"
        latest = self.run.comment.read()
        if latest and latest.state == self.state:
            self.state.closed = False
            self.run.comment.write(self.state, self.report, notice)
        return notice

    def _reopen_if_earned(self) -> str:
        verdict = self.outcome.verdict
        if not (STATUSES[verdict] == "success" or (verdict is Verdict.FAIL and self.post.spared)):
            return closing.notice(self.run, again=True)
        with self.published.step():
            try:
                reopen_pull(self.run.github, self.pull.name)
            except Rejected as refusal:
                return f"**Not reopened.** {markdown_text(str(refusal))} Open a new pull request from the branch."
            self.state.closed = False
            return f"**Reopened.** {self.post.spared or 'The branch no longer fails.'}"
        return "**Not reopened**, because a request to GitHub failed. A maintainer can reopen it."

    def _set_status_and_labels(self, commented: bool) -> None:
        with self.published.step():
            self._set_status()
        wanted = {**self.post.labels, **dict.fromkeys(self.stale_labels, False)}
        if self.post.verdict_label:
            silent = self.post.quiet and not self.earlier
            wanted |= labels.for_verdict(Verdict.SKIPPED if silent else self.outcome.verdict)
        if commented and wanted and not self.earlier:
            labels.offer(self.run.github, self.pull.name.repository, wanted)
        with self.published.step():
            for label in labels.keep_in_step(self.run.github, self.pull, wanted):
                note = f"The label `{label}` does not exist. Create it, or add `{DEFINE}` under `permissions:`."
                self.run.runner.annotate("warning", note)
                self.published.notes.append(note)

    def _set_status(self) -> None:
        accepted = self.state.accepted_commit == self.commit
        if not (self.post.status or accepted):
            return
        state, text = STATUSES[self.outcome.verdict], self.run.runner.redact(self.outcome.reason)
        if accepted and state != "success":
            state, text = "success", accepting.description(self.state)
        repository = self.pull.name.repository
        statuses.set_status(self.run.github, repository, self.commit, self.run.check_name, state, text, self.url)
