"""A run's verdict, from those of its files."""

from expertbank.results import Verdict
from expertbank.review.result import FileReview, RuleEdit
from expertbank.review.wording import counted

WORST_FIRST = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS, Verdict.SKIPPED)


def worst_first(files: list[FileReview]) -> list[FileReview]:
    return sorted(files, key=lambda file: (WORST_FIRST.index(file.verdict), file.path))


def overall(
    files: list[FileReview], gaps: list[str], rule_edits: list[RuleEdit], why_nothing: str
) -> tuple[Verdict, str]:
    """`files` has the worst first."""
    verdict = files[0].verdict if files else Verdict.SKIPPED
    if gaps and verdict != Verdict.FAIL:
        return Verdict.INCONCLUSIVE, gaps[0]
    broken = [edit.problem for edit in rule_edits if edit.problem]
    if broken and verdict == Verdict.SKIPPED:
        return Verdict.INCONCLUSIVE, f"The rules would not load after this change. {broken[0].splitlines()[0]}"
    if not files:
        return verdict, why_nothing
    alike = [file for file in files if file.verdict == verdict]
    if verdict == Verdict.PASS and len(files) > 1:
        skipped = f"; {len(files) - len(alike)} skipped" if len(alike) < len(files) else ""
        return verdict, f"{counted(len(alike), 'prompt')} passed{skipped}."
    more = f" ({len(alike) - 1} more below.)" if len(alike) > 1 else ""
    return verdict, f"{alike[0].path}: {alike[0].reason.removeprefix(f'{alike[0].path}: ')}{more}"
