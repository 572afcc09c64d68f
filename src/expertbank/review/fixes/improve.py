"""`expertbank improve`: review one prompt, look for a fix, and write it in the file's encoding and line ends."""

import codecs
import contextlib
import re
import secrets
import shutil
from pathlib import Path

from expertbank.errors import UserError
from expertbank.files.tree import decode, encoding_of, read_bytes
from expertbank.llm.client import ModelClient
from expertbank.prompts.reading import MAX_PROMPT_BYTES
from expertbank.results import Verdict
from expertbank.review.edits import Edit
from expertbank.review.job import unredacted_review
from expertbank.review.plan import ReviewPlan
from expertbank.review.result import Fix, ImproveResult, ReviewResult
from expertbank.review.run import Progress
from expertbank.safety.redaction import redact_result

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
_BYTE_ORDER_MARK = codecs.BOM_UTF8.decode()
_VERDICTS = {"unfinished": Verdict.INCONCLUSIVE, "none": Verdict.FAIL, "found": Verdict.PASS}


async def improve(
    plan: ReviewPlan, client: ModelClient, write_to: Path | None, progress: Progress
) -> tuple[ImproveResult, UserError | None]:
    """The redacted result, and why the fix was not written. A tested fix is worth showing even then."""
    review = await unredacted_review(plan, client, progress)
    fixes = [file.fix for file in review.files if file.fix]
    verdict, reason = _conclusion(review, fixes)
    diff = "".join(fix.diff for fix in fixes)
    result, problem = ImproveResult(verdict=verdict, reason=reason, diff=diff, review=review, usage=review.usage), None
    if write_to and diff:
        try:
            _write(write_to, fixes[0])
            result.written = True
            result.reason += f" It is written to {write_to}."
        except UserError as error:
            problem = error
    elif any(fix.replacements for fix in fixes):
        result.reason += " To apply it, run this again with --write."
    return redact_result(result, [*client.endpoints.secrets, *plan.comparison.secrets]), problem


def _conclusion(review: ReviewResult, fixes: list[Fix]) -> tuple[Verdict, str]:
    for outcome, verdict in _VERDICTS.items():
        if fix := next((each for each in fixes if each.outcome == outcome), None):
            return verdict, f"A fix was found. {fix.reason}" if outcome == "found" else fix.reason
    if review.verdict == Verdict.INCONCLUSIVE:
        return review.verdict, f"Could not tell whether it needs a fix. {review.reason}"
    if review.verdict == Verdict.FAIL and any(blame.path for file in review.files for blame in file.blame):
        return review.verdict, f"No fix was looked for, as an app's code is never rewritten. {review.reason}"
    if review.verdict == Verdict.FAIL:
        notes = " ".join(note for file in review.files for note in file.notes)
        return (
            review.verdict,
            f"No fix was found, as there were no failed answers to work from. {review.reason} {notes}".strip(),
        )
    return Verdict.SKIPPED, f"Nothing to fix. {review.reason}"


def _write(path: Path, fix: Fix) -> None:
    if fix.offered is None or not fix.replacements:
        raise UserError(
            f"{path}: the prompt is only a part of this file, so the fix was not written. Apply it by hand."
        )
    write_fix(path, fix.drafts[0].content, fix.drafts[fix.offered].content)


def write_fix(path: Path, tested: str, fixed: str) -> None:
    """`tested` is the text that the fix was made for."""
    data = read_bytes(path, MAX_PROMPT_BYTES)
    if decode(data, str(path)) != tested:
        raise UserError(f"{path} changed while the fix was being tested, so it was not written. Run this again.")
    encoding = encoding_of(data)
    if data.decode(encoding).encode() == data:  # Plain ASCII fits many encodings, and the fix may need more.
        encoding = "utf-8"
    elif not data.startswith("".encode(encoding)):  # Python would write the other byte order.
        encoding += "-be"
    try:
        _replace(path.resolve(), _edited(data.decode(encoding), tested, fixed).encode(encoding))
    except UnicodeEncodeError as error:
        raise UserError(f"{path}: the fix cannot be written in {encoding}. Save the file as UTF-8.") from error
    except OSError as error:
        raise UserError(f"{path}: cannot be written ({error.strerror}). Apply the diff by hand.") from error


def _edited(raw: str, tested: str, fixed: str) -> str:
    body, edit = raw.lstrip(_BYTE_ORDER_MARK), Edit(tested, fixed)
    written = _LINE.findall(body)
    usual = written[0][1] or "\n"
    lines = [(line, end or usual) for line, end in written[: len(edit.old)]]
    for hunk in reversed(edit.hunks):
        lines[hunk.old.start : hunk.old.stop] = [(line, usual) for line in edit.new_lines(hunk)]
    if lines and not fixed.endswith("\n"):
        lines[-1] = (lines[-1][0], "")
    return raw[: len(raw) - len(body)] + "".join(line + end for line, end in lines)


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(data)
        shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
