"""The action's `grade` mode: in one job, or in one that browses and a later one that may write."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from expertbank.action import forks, labels
from expertbank.action.comment import REPORT_LIMIT
from expertbank.action.mode_result import ModeResult, Post
from expertbank.action.run import Run, read_inputs
from expertbank.action.runner import SUMMARY_CHARACTERS
from expertbank.candidates.assignment.rubric import MAX_BYTES, parse_assignment, with_files
from expertbank.candidates.job import Graded, Grading
from expertbank.candidates.network.addresses import parse_resolve
from expertbank.candidates.network.company_proxy import CompanyProxy
from expertbank.candidates.options import GradeOptions, parse_access, parse_sent
from expertbank.candidates.reports import rendering
from expertbank.candidates.rescoring import parse_bands, rescore
from expertbank.candidates.scorecard import Grade, Scorecard
from expertbank.candidates.submission.pull_request import from_pull
from expertbank.errors import UserError
from expertbank.files.authored import AnyCase, Authored
from expertbank.files.tree import text_at
from expertbank.results import RESULT_FILE, Verdict, read_results

PARTIAL_PASS_LABEL = "expertbank:partial-pass"


class GradeInputs(Authored):
    """The inputs that grade/action.yml has beyond the main action's."""

    phase: Annotated[Literal["both", "evaluate", "publish"], AnyCase] = "both"
    report: Annotated[Literal["comment", "summary"], AnyCase] = "comment"
    sent: str = ""
    final: bool = False
    url: str | None = None
    demo: str | None = None
    access: str = Field(default="", repr=False)
    resolve: str = ""
    cold_start: float | None = Field(default=None, ge=0)
    rescore: str = ""
    reason: str = ""


def evaluate(run: Run) -> ModeResult:
    inputs = read_inputs(GradeInputs, run.environment)
    if inputs.rescore:
        return _rescored(run, inputs)
    if inputs.phase == "publish":
        return _outcome(run, inputs, _saved(run), run.out_dir / RESULT_FILE)
    if not run.inputs.assignment:
        raise UserError("The input `assignment` is not set. Give the assignment's path on the base branch.")
    if run.inputs.model and (keyless := forks.without_key(run, run.inputs.model)):
        return keyless
    graded = _grade(run, inputs, run.inputs.assignment.removeprefix("./"))
    saved = run.save(graded.scorecard, rendering.markdown(graded.scorecard))
    rendering.save_evidence(run.out_dir, graded)
    return _outcome(run, inputs, graded.scorecard, saved)


def _rescored(run: Run, inputs: GradeInputs) -> ModeResult:
    # Left in a workflow for good, it would put one person's words on every candidate's scorecard.
    if run.trigger.event != "workflow_dispatch":
        raise UserError("`rescore` counts only in a run that a person dispatches. Pass it from the workflow's inputs.")
    bands = parse_bands([entry for entry in re.split(r"\n|(?<=[\d%]);", inputs.rescore) if entry.strip()])
    card = rescore(_saved(run), bands, run.runner.redact(inputs.reason), run.trigger.sender or None)
    saved = run.save(card, rendering.markdown(card))
    rendering.save_evidence(run.out_dir, rendering.with_saved_pictures(card, run.out_dir))
    return replace(_outcome(run, inputs, card, saved), cost=0.0)


def _grade(run: Run, inputs: GradeInputs, path: str) -> Graded:
    options = _options(run, inputs)
    if (text := text_at(run.rules, path, MAX_BYTES)) is None:
        raise UserError(f"{path}: not on the branch {run.pull.base.ref}. Commit the assignment there.")
    assignment = with_files(parse_assignment(text, path), path, run.rules.read)
    submission = from_pull(run.github, run.pull, run.diff, run.rules)
    grading = Grading(assignment, submission, options, run.runner.secrets)
    run.runner.secrets += grading.masker.distinctive

    async def browse() -> Graded:
        async with run.client() as client:
            return await grading.run(client, run.settings, True, run.runner.log)

    return asyncio.run(browse())


def _options(run: Run, inputs: GradeInputs) -> GradeOptions:
    sent = parse_sent(inputs.sent) if inputs.sent else None
    if not sent and (earlier := run.comment.read()):
        sent = rendering.sent_in(earlier.report)
    # A workflow may hold `final: true` for good, and then a label or a push would use up the operator's answer.
    is_dispatched = run.trigger.kind == "dispatch" and not run.trigger.command
    if inputs.final and not is_dispatched:
        run.runner.annotate("warning", "`final` counts only in a run that a person dispatches, so it was ignored.")
    return GradeOptions(
        runtime_url=inputs.url,
        demo=inputs.demo,
        grants=parse_access(inputs.access, "the input access") if inputs.access else [],
        allowed_hosts=parse_resolve(inputs.resolve.replace(",", " ").split()),
        sent=sent,
        final=inputs.final and is_dispatched,
        cold_start_seconds=inputs.cold_start,
        chromium=run.environment.get("EXPERTBANK_CHROMIUM"),
        company_proxy=CompanyProxy.from_environment(run.environment),
    )


def _saved(run: Run) -> Scorecard:
    """The job that wrote this ran a stranger's page, so it is read as data and rendered anew."""
    path = run.out_dir / RESULT_FILE
    if not path.is_file():
        raise UserError(f"{path}: not there. Download the evaluating job's artifact into that folder first.")
    cards, problems = read_results(Scorecard, [path])
    if problems:
        raise UserError(problems[0])
    for card in cards:
        if (card.pull_request or "").lower() == str(run.trigger.pull).lower() and (card.commit or "").isalnum():
            return card
    raise UserError(f"{path}: not a scorecard for {run.trigger.pull}. Publish the artifact of the same workflow run.")


def _outcome(run: Run, inputs: GradeInputs, card: Scorecard, saved: Path) -> ModeResult:
    partial, public = card.verdict is Grade.PARTIAL_PASS, inputs.report == "comment"
    wanted = {labels.NEEDS_OPERATOR: card.needs_operator}
    if public:
        wanted |= {PARTIAL_PASS_LABEL: partial} | (dict.fromkeys(labels.OF_VERDICT.values(), False) if partial else {})
    post = Post(
        rendering.markdown(card, REPORT_LIMIT, run.runner.run_url) if public else None,
        status=public,
        verdict_label=public and not partial,
        labels=wanted,
        commit=card.commit,
    )
    return ModeResult(
        Verdict.PASS if partial else Verdict(card.verdict),
        f"{rendering.headline(card)}. {card.reason}",
        rendering.markdown(card, SUMMARY_CHARACTERS),
        post=post,
        score=card.score,
        cost=card.usage.cost_usd,
        result_path=saved,
        outputs={"verdict": card.verdict, "needs-operator": str(card.needs_operator).lower()},
    )
