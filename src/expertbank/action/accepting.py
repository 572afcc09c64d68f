"""A maintainer's word that a commit may merge, whatever its verdict. It lasts while the prompts at issue do."""

from expertbank.action import labels
from expertbank.action.comment import State
from expertbank.action.mode_result import ModeResult, nothing_to_do
from expertbank.action.run import Run
from expertbank.github.labels import remove_label
from expertbank.github.pulls import events_of, role_of
from expertbank.github.statuses import set_status
from expertbank.results import Verdict
from expertbank.safety.escaping import markdown_code

# Triage is enough to add a label, but not to merge.
_MAINTAINERS = ("admin", "maintain", "write")


def accept(run: Run) -> ModeResult:
    """Reads no settings and calls no model, so it also frees a pull request that repairs the settings."""
    commit, sender, pull = run.pull.head.sha, run.trigger.sender, run.pull.name
    if refusal := _refusal(run):
        remove_label(run.github, pull, labels.ACCEPT)
        return nothing_to_do(f"Not accepted: {refusal}")
    posted = run.comment.read()
    state = (posted.state if posted else State()).model_copy(update={"accepted_commit": commit, "accepted_by": sender})
    state.accepted_prompts = state.blocking if state.commit == commit else None
    report = posted.report if posted and state.commit == commit else "### expertbank\n\nThis commit has no result yet."
    url = run.comment.write(state, report, notice(state))
    set_status(run.github, pull.repository, commit, run.check_name, "success", description(state), url)
    return ModeResult(Verdict.SKIPPED, description(state), f"### expertbank: accepted\n\n{notice(state)}")


def with_waiting_label(run: Run, state: State, commit: str) -> State:
    """Honour, on a dispatch, a label whose own run could not write because it was for a fork."""
    # Publishing a commit's first result removes any older label, so this one was added for this commit.
    waiting = labels.ACCEPT in run.pull.labels and state.commit == commit != state.accepted_commit
    if run.trigger.kind != "dispatch" or run.inputs.mode != "review" or not waiting:
        return state
    adder = ""
    for event in events_of(run.github, run.pull.name):
        if event.event == "labeled" and (event.label or "").lower() == labels.ACCEPT:
            adder = event.actor
        elif event.event == "head_ref_force_pushed":  # Back to this commit, from the one that was meant.
            adder = ""
    if not _is_maintainer(run, adder):
        return state
    return state.model_copy(update={"accepted_commit": commit, "accepted_by": adder})


def carried_over(run: Run, state: State, commit: str, blocking: list[str] | None) -> State:
    """An acceptance moves on to a commit at which nothing blocks but the very prompts that were accepted."""
    if state.accepted_commit == commit:
        return state.model_copy(update={"accepted_prompts": state.accepted_prompts or blocking})
    if blocking and labels.ACCEPT in run.pull.labels and set(blocking) <= set(state.accepted_prompts or ()):
        return state.model_copy(update={"accepted_commit": commit})
    return state.model_copy(update={"accepted_prompts": None}) if label_is_left_over(run, state, commit) else state


def label_is_left_over(run: Run, state: State, commit: str) -> bool:
    """A label that was added after this run's event has a run of its own on the way."""
    earlier = run.pull.labels if run.trigger.kind == "dispatch" else run.trigger.labels
    return run.inputs.mode == "review" and labels.ACCEPT in earlier and state.accepted_commit != commit


def notice(state: State) -> str:
    return (
        f"**Accepted** by {markdown_code(state.accepted_by or '')}: the check is green for commit "
        f"{markdown_code((state.accepted_commit or '')[:7])}. A later push keeps that only if it leaves the accepted "
        "prompts, and the files that they include, as they are."
    )


def description(state: State) -> str:
    return f"Accepted by {state.accepted_by} for this commit"


def _refusal(run: Run) -> str | None:
    if run.trigger.head != run.pull.head.sha:
        return "a newer commit arrived after the label was added. Add it again to accept that one."
    if not _is_maintainer(run, run.trigger.sender):
        return f"that takes write access, which {markdown_code(run.trigger.sender)} does not have."
    return None


def _is_maintainer(run: Run, login: str) -> bool:
    return (
        bool(login)
        and not login.endswith("[bot]")
        and role_of(run.github, run.pull.name.repository, login) in _MAINTAINERS
    )
