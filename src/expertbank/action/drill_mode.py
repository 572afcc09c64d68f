"""The `drill` mode: feedback, as a comment, on the solution that a pull request adds."""

import asyncio
import posixpath
from pathlib import PurePosixPath

from expertbank.action import forks
from expertbank.action.comment import REPORT_LIMIT
from expertbank.action.mode_result import ModeResult, Post, not_evaluated
from expertbank.action.run import Run
from expertbank.action.runner import SUMMARY_CHARACTERS
from expertbank.drills.drill import DRILL_FILES, MAX_DRILL_BYTES, Position, drill_file_in, parse_drill
from expertbank.drills.evaluator import MAX_SOLUTION_BYTES, is_blank
from expertbank.drills.reports.markdown import render
from expertbank.drills.result import DrillResult, evaluate_files
from expertbank.errors import UserError
from expertbank.files.tree import NotText, TooLarge, text_at
from expertbank.llm.models import Model
from expertbank.results import Verdict
from expertbank.safety.escaping import markdown_text

DEFAULT_FOLDER = "drills"
MOST_FILES = 20

_SPARED = "A drill is practice, so it never closes a pull request."


def evaluate(run: Run) -> ModeResult:
    place = posixpath.normpath((run.inputs.drill or DEFAULT_FOLDER).replace("\\", "/")).strip("/")
    if run.diff.shortfall:
        raise UserError(run.diff.shortfall)
    solutions = _solutions(run, place)
    if not solutions:
        return _skipped(f"This pull request adds no solution to a drill that the base branch has under {place}.")
    (drill_path, paths), *others = solutions.items()
    drill = parse_drill(text_at(run.rules, drill_path, MAX_DRILL_BYTES) or "", drill_path)
    try:
        if others:
            raise UserError(f"This solves {' and '.join(solutions)}. Open one pull request for each drill.")
        files, unread = _read(run, paths)
    except UserError as error:  # The author can fix these, so they get a comment.
        return not_evaluated(error, quiet=False)
    if no_key := forks.without_key(run, run.settings.model):
        return no_key

    async def judge() -> DrillResult:
        async with run.client() as client:
            return await evaluate_files(client, Model.parse(run.settings.model), drill, files, _position(run))

    result = asyncio.run(judge())
    if unread:
        result.caveats.append(run.runner.redact(f"Not text, so not read: {', '.join(unread)}."))
    return ModeResult(
        result.verdict,
        result.reason,
        render(result, SUMMARY_CHARACTERS),
        # A pass label would read as a judgement of the solution, and would fight with a review's.
        Post(render(result, REPORT_LIMIT), verdict_label=False, spared=_SPARED),
        score=result.feedback.overall_score if result.feedback else None,
        cost=result.usage.cost_usd,
        result_path=run.save(result, render(result)),
    )


def _solutions(run: Run, place: str) -> dict[str, list[str]]:
    """The changed files that answer each drill. `place` is a drill's file, its folder, or a folder of such folders."""
    changed = [
        change.path
        for change in run.diff.changes
        if change.status != "deleted" and PurePosixPath(change.path).name.lower() not in DRILL_FILES
    ]
    if place != "." and run.rules.read(place, MAX_DRILL_BYTES) is not None:
        # A lone file can be kept anywhere, so it claims the whole pull request.
        drill_path, paths = place, [path for path in changed if path != place]
        return {drill_path: paths} if paths else {}
    prefix = "" if place == "." else f"{place}/"
    inside = [path for path in changed if path.startswith(prefix)]
    if own_drill := drill_file_in(run.rules, place):
        return {own_drill: inside} if inside else {}
    if not inside and PurePosixPath(place).suffix:
        raise UserError(f"{place}: the base branch has no such drill. Merge it first, or correct the input 'drill'.")
    solutions: dict[str, list[str]] = {}
    for path in inside:
        name, slash, _ = path.removeprefix(prefix).partition("/")
        if slash and (found := drill_file_in(run.rules, prefix + name)):
            solutions.setdefault(found, []).append(path)
    return solutions


def _read(run: Run, paths: list[str]) -> tuple[dict[str, str], list[str]]:
    """The text files, and the names of the others."""
    if len(paths) > MOST_FILES:
        raise UserError(f"The solution has {len(paths)} files, and the limit is {MOST_FILES}. Leave some out.")
    files, unread = {}, []
    for path in paths:
        try:
            files[path] = text_at(run.diff.after, path, MAX_SOLUTION_BYTES) or ""
        except NotText:
            unread.append(path)
    if sum(len(text.encode()) for text in files.values()) > MAX_SOLUTION_BYTES:
        raise TooLarge("The solution's files together", MAX_SOLUTION_BYTES)
    if all(map(is_blank, files.values())):
        raise UserError(f"{', '.join(paths)}: the solution is blank, or not text. Write at least a part of it.")
    return files, unread


def _position(run: Run) -> Position:
    return Position(company_name=run.pull.name.repository.partition("/")[0])


def _skipped(reason: str) -> ModeResult:
    """Starts no comment, but takes back feedback on a solution that has since been removed."""
    text = f"### expertbank: nothing to do\n\n{markdown_text(reason)}"
    return ModeResult(Verdict.SKIPPED, reason, text, Post(text, quiet=True, verdict_label=False))
