"""From a failing prompt to a tested fix, or to the reason why there is none."""

from expertbank.errors import Explained
from expertbank.llm.failures import NoAnswer
from expertbank.prompts.locations import split_address
from expertbank.reflection.loop import run_loop
from expertbank.review.blame import Reviewed
from expertbank.review.edits import Edit, unified_diff
from expertbank.review.fixes.drafting import FixAuthor
from expertbank.review.fixes.proof import Proof, split
from expertbank.review.result import Fix, Replacement
from expertbank.safety.escaping import counted, listed

DEFAULT_ITERATIONS = 4
MOST_CHARACTERS = 100_000


async def find_fix(reviewed: Reviewed, iterations: int, pass_rate: float) -> Fix | None:
    """None when nothing fails."""
    scenarios = split(reviewed)
    if not scenarios.targets:
        return None
    if len(reviewed.head_text) + len(reviewed.base_text) > 2 * MOST_CHARACTERS:
        return Fix(outcome="none", reason=f"No fix was tried: the limit is a prompt of {MOST_CHARACTERS:,} characters.")
    author = FixAuthor(reviewed, scenarios)
    history, stopped = await run_loop(author, iterations)
    fix = Fix(**dict(history), outcome="none", reason="")
    try:
        if stopped:
            raise NoAnswer(stopped)
        await author.assess(fix.drafts[-1].content)
        if flaw := _flaw_seen_in_the_loop(author, fix) or await _flaw_in_fresh_samples(author, fix, pass_rate):
            fix.reason = f"No fix was found. {flaw}."
    except (NoAnswer, Explained) as error:
        fix.outcome, fix.reason = "unfinished", f"The search for a fix stopped early: {str(error).rstrip('.')}."
    return fix


def _flaw_seen_in_the_loop(author: FixAuthor, fix: Fix) -> str | None:
    if len(fix.drafts) == 1:
        return "A limit of 1 iteration ends with the prompt as it stands"
    is_untouched = author.best == author.reviewed.head_text
    last = author.assessed[fix.drafts[-1].content]
    if is_untouched and last.objection:
        return f"The last draft was rejected: it {last.objection}"
    failures = (last if is_untouched else author.assessed[author.best]).failures
    if is_untouched or (failures and author.reviewed.plan.base):
        names = listed([scenario.name for scenario, _ in failures])
        which = "last" if is_untouched else "best"
        return f"After {counted(len(fix.drafts) - 1, 'attempt')}, the {which} draft fails {names}"
    return None


async def _flaw_in_fresh_samples(author: FixAuthor, fix: Fix, pass_rate: float) -> str | None:
    """With no flaw, fills in the offer."""
    reviewed, text = author.reviewed, author.best
    proof = Proof(reviewed, author.split, reviewed.version(text), pass_rate)
    try:
        if flaw := await proof.flaw():
            return f"On fresh samples, the best draft {flaw}"
    finally:
        fix.checks = proof.checks
    held_back = sum(check.held_back for check in fix.checks)
    fix.outcome, fix.offered = "found", [draft.content for draft in fix.drafts].index(text)
    fix.diff = unified_diff(reviewed.head_text, text, reviewed.plan.change.path)
    fix.replacements = (
        [] if split_address(reviewed.plan.head.path)[1] else replacements_in(Edit(reviewed.head_text, text))
    )
    fix.reason = (
        f"On fresh samples it repairs {listed([each.name for each in proof.repaired])}, and nothing got worse in "
        f"{counted(len(fix.checks), 'scenario')}, {held_back or 'none'} of them held back from the model that wrote it."
    )
    if text.split() == reviewed.base_text.split():
        fix.reason += " It undoes the edit."
    return None


def replacements_in(edit: Edit) -> list[Replacement]:
    replacements: list[Replacement] = []
    for hunk in edit.hunks:
        start, stop, lines = hunk.old.start, hunk.old.stop, edit.new_lines(hunk)
        # A suggestion has to replace something, so an insertion takes in a neighbour.
        if start == stop and start:
            start, lines = start - 1, [edit.old[start - 1], *lines]
        elif start == stop:
            stop, lines = 1, [*lines, *edit.old[:1]]
        if replacements and start < replacements[-1].end_line:  # Both took in the first line.
            earlier = replacements.pop()
            start, lines = earlier.start_line - 1, earlier.lines + lines[1:]
        replacements.append(Replacement(start_line=start + 1, end_line=stop, lines=lines))
    return replacements
