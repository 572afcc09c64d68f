"""What a review puts on the pull request's own lines: blame as annotations, and a fix as suggestions."""

from expertbank.action.comment import REPORT_LIMIT
from expertbank.action.run import Run
from expertbank.github.suggestions import Suggestion, commentable_lines
from expertbank.prompts.locations import file_of
from expertbank.review.edits import lines_of
from expertbank.review.reports.highlights import accusation, blamed_diff
from expertbank.review.result import FileReview, Replacement, ReviewResult
from expertbank.safety.escaping import markdown_text, printable, shorten
from expertbank.safety.redaction import MASK

# The runner shows ten errors for a step, and one may be needed for a fault in publishing.
MOST_ANNOTATIONS = 9


def annotate_blame(run: Run, result: ReviewResult) -> None:
    blamed = [(file, blame) for file in result.files for blame in file.blame]
    for file, blame in blamed[:MOST_ANNOTATIONS]:
        message = f"{accusation(blame)}\n{shorten(blamed_diff(blame), 1000)}"
        run.runner.annotate(
            "error", message, file=blame.path or file_of(file.path), line=blame.start_line, endLine=blame.end_line
        )


def suggestions_for(run: Run, file: FileReview) -> list[Suggestion]:
    """The whole fix or none of it, since half of one was never tested."""
    fix = file.fix
    if not fix or fix.offered is None or not fix.replacements:
        return []
    head = lines_of(fix.drafts[0].content)
    hunks = commentable_lines(run.diff.patches.get(path := file_of(file.path), ""))

    def fits(each: Replacement) -> bool:
        numbers = range(each.start_line, each.end_line + 1)
        # Comparing the text too catches a link, another encoding, and a secret that was masked in the result.
        return any(all([hunk.get(number)] == head[number - 1 : number] for number in numbers) for hunk in hunks)

    whole = _as_one(fix.replacements, head)
    replacements = [whole] if fits(whole) else fix.replacements
    together = f" Apply all {len(replacements)} suggestions on this file together." if len(replacements) > 1 else ""
    note = f"A fix, tested on {run.head[:7]}. {markdown_text(shorten(fix.reason, 700))}{together}"
    suggestions = [Suggestion(path, each.start_line, each.end_line, each.lines, note) for each in replacements]
    return suggestions if all(map(fits, replacements)) and all(_is_postable(run, each) for each in suggestions) else []


def _as_one(replacements: list[Replacement], head: list[str]) -> Replacement:
    lines, done = [], replacements[0].start_line - 1
    for each in replacements:
        lines += head[done : each.start_line - 1] + each.lines
        done = each.end_line
    return Replacement(start_line=replacements[0].start_line, end_line=done, lines=lines)


def _is_postable(run: Run, suggestion: Suggestion) -> bool:
    body = suggestion.body
    is_intact = MASK not in body and printable(run.runner.redact(body)) == body
    # cmark counts no more than 255 backticks in a fence, so a longer run could close it.
    return is_intact and "`" * 80 not in body and len(body.encode()) <= REPORT_LIMIT
