"""A maintainer's word that a commit may merge, whatever its verdict. It lasts while the prompts at issue do."""

from expertbank.action import labels
from expertbank.action.comment import State
from expertbank.action.events import Command
from expertbank.action.mode_result import ModeResult, nothing_to_do
from expertbank.action.run import Run
from expertbank.github.labels import add_label, remove_label
from expertbank.github.pulls import events_of, role_of
from expertbank.github.statuses import set_status
from expertbank.results import Verdict
from expertbank.safety.escaping import markdown_code

# Triage is enough to add a label, but not to merge.
_MAINTAINERS = ("admin", "maintain", "write")


def accept(run: Run) -> ModeResult:
    """Reads no settings and calls no model, so it also frees a pull request that repairs the settings."""
    commit, sender, pull = run.pull.head.sha, run.trigger.sender, run.pull.name
    posted = run.comment.read()
    if posted and posted.state.accepted_commit == commit and sender.endswith("[bot]"):
        return nothing_to_do("The label records an acceptance that a comment gave.")
    if why := refusal(run):
        if not run.trigger.command:
            remove_label(run.github, pull, labels.ACCEPT)
        return nothing_to_do(f"Not accepted: {why}")
    state = _accepted(run, posted.state if posted else State(), commit, sender)
    state.accepted_prompts = state.blocking if state.commit == commit else None
    report = posted.report if posted and state.commit == commit else "### expertbank\n\nThis commit has no result yet."
    url = run.comment.write(state, report, notice(state))
    set_status(run.github, pull.repository, commit, run.check_name, "success", description(state), url)
    if run.trigger.command:  # Later pushes look for the label, and removing it withdraws the acceptance from them.
        add_label(run.github, pull, labels.ACCEPT)
    return ModeResult(Verdict.SKIPPED, description(state), f"### expertbank: accepted\n\n{notice(state)}")


def _accepted(run: Run, state: State, commit: str, by: str) -> State:
    return state.model_copy(update={"accepted_commit": commit, "accepted_by": by, "accepted_base": run.pull.base.ref})


def covers(state: State, blocking: list[str] | None) -> bool:
    return bool(blocking and set(blocking) <= set(state.accepted_prompts or ()))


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
    return _accepted(run, state, commit, adder) if _is_maintainer(run, adder) else state


def carried_over(run: Run, state: State, commit: str, blocking: list[str] | None) -> State:
    """An acceptance moves on to a commit at which nothing blocks but the very prompts that were accepted."""
    if state.accepted_base not in (None, run.pull.base.ref):
        state = state.model_copy(update={"accepted_commit": None, "accepted_base": None})
    if state.accepted_commit == commit:
        return state.model_copy(update={"accepted_prompts": state.accepted_prompts or blocking})
    if labels.ACCEPT in run.pull.labels and covers(state, blocking):
        return _accepted(run, state, commit, state.accepted_by or "")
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


def refusal(run: Run) -> str | None:
    command = run.trigger.command
    if not command and run.trigger.head != run.pull.head.sha:
        return "a newer commit arrived after the label was added. Add it again to accept that one."
    if not _is_maintainer(run, run.trigger.sender):
        return f"that takes write access, which {markdown_code(run.trigger.sender)} does not have."
    return _unseen(run, command) if command else None


def _unseen(run: Run, command: Command) -> str | None:
    """A comment's event names no commit, so what its author saw is the report that stood when they wrote."""
    head, posted = run.pull.head.sha, run.comment.read()
    advice = f"Read it, then write `/expertbank accept {head[:12]}`."
    if command.commit:
        return None if head.startswith(command.commit) else f"the newest commit is {head[:7]}, not that one. {advice}"
    if not posted or posted.state.commit != head:
        return f"the newest commit, {head[:7]}, has no report yet. {advice}"
    if not posted.written or posted.written >= command.written:
        return f"the report changed after you wrote. {advice}"
    return None


def _is_maintainer(run: Run, login: str) -> bool:
    return (
        bool(login)
        and not login.endswith("[bot]")
        and role_of(run.github, run.pull.name.repository, login) in _MAINTAINERS
    )
