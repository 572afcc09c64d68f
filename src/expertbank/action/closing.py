"""When a failed pull request may be closed, and what its author is told."""

from expertbank.action import forks, labels
from expertbank.action.comment import State
from expertbank.action.run import Run
from expertbank.github.pulls import PullRequest, events_of


def with_reopenings(run: Run, state: State, pull: PullRequest) -> State:
    """Note a reopening against the commit that was the head when the bot first learned of it."""
    if pull.state != "open":
        return state
    # The run for a `reopened` event can be cancelled, or unable to write, so the history is asked as well.
    count = state.reopenings
    if run.inputs.auto_close:
        events = events_of(run.github, pull.name)
        count = sum(event.event == "reopened" and not event.actor.endswith("[bot]") for event in events)
    if run.trigger.action == "reopened" or state.closed or count > state.reopenings:
        return state.model_copy(update={"closed": False, "reopenings": count, "reopened_commit": pull.head.sha})
    return state


def obstacle(pull: PullRequest, state: State, commit: str, stale_labels: frozenset[str]) -> str | None:
    """Why a pull request that failed at `commit` stays open."""
    if pull.head.sha != commit:
        return "A newer commit has arrived."
    if pull.draft:
        return "It is a draft."
    if state.reopened_commit == commit:
        return "A person reopened it at this commit."
    for label in (labels.KEEP_OPEN, labels.ACCEPT):
        if label in pull.labels - stale_labels:
            return f"It has the label `{label}`."
    return None


def notice(run: Run, again: bool = False) -> str:
    opening = "**Still closed.**" if again else "**Closed** because of this result. Your branch is untouched."
    fallback = f" (for a fork they may need {forks.how_to_dispatch(run)})" if run.pull.from_fork else ""
    return (
        f"{opening} To come back, push a fix to the same branch without force-pushing, then do one of these:\n"
        f"- Ask here for a maintainer to add the label `{labels.RERUN}`{fallback}. "
        "The branch is evaluated again, and this pull request reopens if it passes.\n"
        "- Open a new pull request from the branch, which needs no one's help.\n\n"
        "If the result is wrong, a maintainer can reopen this, and it will not be closed again for the same commit."
    )
