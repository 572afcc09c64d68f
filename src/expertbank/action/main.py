"""One run of the action, from the event to the exit code."""

import contextlib
import importlib
import traceback
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from expertbank.action import accepting, commands, forks, labels, queue
from expertbank.action.mode_result import ModeResult, not_evaluated, nothing_to_do
from expertbank.action.publishing import Published, publish
from expertbank.action.run import Run
from expertbank.action.runner import Runner
from expertbank.errors import Explained, UserError
from expertbank.github.failures import Forbidden, GitHubError, RateLimited, Unavailable
from expertbank.github.labels import remove_label
from expertbank.results import Verdict
from expertbank.safety.escaping import markdown_text

BAD_USAGE = 2


class Crash(Explained):
    """A bug of ours, which still has to end in a summary and in no verdict."""


def main(environment: Mapping[str, str]) -> int:
    runner = Runner(environment)
    try:
        run = Run.begin(runner)
    except Explained as error:
        _report(runner, not_evaluated(error))
        return BAD_USAGE
    outcome = _outcome_of(run)
    if not run.publishes:
        outcome = replace(outcome, post=None, read_only=True)
    _report(runner, outcome)
    with contextlib.suppress(UserError):
        for folder in (run.out_dir, run.cache_dir):
            runner.hand_back(folder)
    # When GitHub could not be read, asking it to write would only fail again, slowly.
    unreachable = isinstance(outcome.error, GitHubError)
    write = queue.publish if run.trigger.kind == "queue" else publish
    published = write(run, outcome, outcome.post) if outcome.post and not unreachable else Published()
    if run.trigger.kind == "rerun" and not run.trigger.command and not outcome.read_only:
        with published.step():
            remove_label(run.github, run.trigger.pull, labels.RERUN)
    return _conclude(run, outcome, published)


def _outcome_of(run: Run) -> ModeResult:
    try:
        return _instead_of_evaluating(run) or _evaluate(run)
    except Explained as error:
        return not_evaluated(error)
    except Exception as error:  # noqa: BLE001
        run.runner.log(traceback.format_exc())
        return not_evaluated(Crash(f"expertbank has a bug ({type(error).__name__}). The job's log has the details."))


def _instead_of_evaluating(run: Run) -> ModeResult | None:
    trigger = run.trigger
    is_for_another_job = trigger.kind == "accept" and not (run.inputs.mode == "review" and run.publishes)
    if trigger.command and not is_for_another_job and (refused := commands.refusal(run, trigger.command)):
        return refused
    if trigger.kind == "unrelated" or is_for_another_job:
        return nothing_to_do("This event asks for no evaluation, so the comment and the check stay as they are.")
    if trigger.kind == "accept":
        try:
            return accepting.accept(run)
        except Forbidden:
            if not forks.is_restricted(run):
                raise
            summary = f"### expertbank: not accepted yet\n\n{forks.read_only_note(run)}"
            return ModeResult(Verdict.INCONCLUSIVE, "Not accepted yet: the token is read-only.", summary)
    if trigger.kind == "automatic" and run.pull.state == "closed":
        return nothing_to_do("The pull request is closed.")
    if trigger.kind == "automatic" and trigger.head != run.pull.head.sha:
        return nothing_to_do("The pull request has a newer commit, which gets a run of its own.")
    return None


def _evaluate(run: Run) -> ModeResult:
    # Imported by name, so that no mode pays for another's libraries.
    outcome: ModeResult = importlib.import_module(f"expertbank.action.{run.inputs.mode}_mode").evaluate(run)
    return outcome


def _report(runner: Runner, outcome: ModeResult) -> None:
    """Comes before publishing, so that the result survives whatever GitHub does."""
    runner.log(f"expertbank: {outcome.verdict}. {outcome.reason}")
    if outcome.error:
        runner.annotate("error", str(outcome.error))
    runner.summarize(outcome.summary)
    runner.set_outputs(
        {
            "verdict": outcome.verdict,
            "score": "" if outcome.score is None else f"{outcome.score:g}",
            "result-path": _as_later_steps_see_it(runner, outcome.result_path),
            "cost": f"{outcome.cost:.4f}",
            **outcome.outputs,
        }
    )


def _as_later_steps_see_it(runner: Runner, path: Path | None) -> str:
    """The workspace has another address outside the container."""
    if path is None:
        return ""
    return (path.relative_to(runner.workspace) if path.is_relative_to(runner.workspace) else path).as_posix()


def _conclude(run: Run, outcome: ModeResult, published: Published) -> int:
    notes, faults = published.notes, published.faults
    code = 0 if published.accepted else _exit_code(outcome.error) if outcome.error else outcome.verdict.exit_code
    if not isinstance(outcome.error, GitHubError) and faults and _is_read_only_fork(run, faults):
        run.runner.annotate("warning", "Nothing was posted: a run for a fork has a read-only token. See the summary.")
        notes, faults = [forks.read_only_note(run)], []
        if outcome.verdict is Verdict.PASS:
            code = Verdict.INCONCLUSIVE.exit_code
    kept = f" The result is saved in {_as_later_steps_see_it(run.runner, outcome.result_path)}."
    for message in dict.fromkeys(f"{fault}{kept if outcome.result_path else ''}" for fault in faults):
        run.runner.annotate("error", message)
        notes.append(f"**Error:** {markdown_text(message)}")
    if notes:
        run.runner.summarize("\n\n".join(["---", *notes]))
    return code or (_exit_code(faults[0]) if faults else 0)


def _is_read_only_fork(run: Run, faults: list[GitHubError]) -> bool:
    return all(isinstance(fault, Forbidden) for fault in faults) and forks.is_restricted(run)


def _exit_code(error: Explained) -> int:
    return Verdict.INCONCLUSIVE.exit_code if isinstance(error, Unavailable | RateLimited | Crash) else BAD_USAGE
