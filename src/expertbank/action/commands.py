"""`/expertbank` in a comment: who may give each command, and what they are told when it is refused."""

from expertbank.action import accepting
from expertbank.action.events import Command
from expertbank.action.mode_result import ModeResult, nothing_to_do
from expertbank.action.run import Run
from expertbank.github.comments import StickyComment, react
from expertbank.github.pulls import role_of
from expertbank.safety.escaping import markdown_code

_USAGE = (
    "`/expertbank review` evaluates this pull request, also from a fork. `/expertbank rerun` does so with fresh "
    "samples. `/expertbank accept` turns the check green for the changes in the latest report."
)


def refusal(run: Run, command: Command) -> ModeResult | None:
    """None if the command is to be carried out. Its author sees no log, so both outcomes show on the pull request."""
    # Of a workflow's several jobs, only the one that publishes can write.
    why, answers = _why_not(run, command), run.publishes
    if why and answers:
        marker = f"<!-- expertbank-reply:{command.comment_id} -->"
        StickyComment(run.github, run.trigger.pull, marker).put(f"**Nothing was done.** {why}")
    elif answers:
        react(run.github, run.trigger.pull, command.comment_id, "eyes")
    return nothing_to_do(f"The command was refused. {why}") if why else None


def _why_not(run: Run, command: Command) -> str | None:
    sender = run.trigger.sender
    if run.trigger.kind == "unrelated":
        return f"That is not a command. {_USAGE}"
    if run.trigger.kind == "accept":
        why = accepting.refusal(run)
        return why and f"Not accepted: {why}"
    if role_of(run.github, run.trigger.pull.repository, sender) in ("read", "none"):
        return (
            f"`/expertbank {command.name}` takes triage or write access, which {markdown_code(sender)} does not have. "
            "Ask a maintainer to write it."
        )
    return None
