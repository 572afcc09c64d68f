"""What in a rubric the grader will not be able to test, said before the first candidate is graded."""

import re

from expertbank.candidates.assignment.rubric import Point, Rubric

_OUT_OF_SIGHT = {
    "a message that is delivered elsewhere": r"(sends?|sent|receives?|delivers?|gets?) (an? |the )?(\w+ )?"
    r"(e-?mail|sms|text message|whatsapp|slack message|push notification)s?|inbox|phone call",
    "sound, a microphone or a camera": r"microphone|webcam|camera|aloud|spoken|audible",
    "something that happens on a schedule": r"nightly|every (hour|day|night|week|morning)|on a schedule|cron",
    "a program that is not on the web": r"(ios|android|desktop|native) app|command[- ]line|cli|browser extension",
    "a real payment": r"real (payment|card|money)",
}
_NEEDS_WRITES = re.compile(r"(?i)\b(saved?|saving|upload(ed|ing)?|(can be|is|are) (added|created|edited)|persists?)\b")
_NEEDS_DELETES = re.compile(r"(?i)\b(delet(e|es|ed|ing)|(can be|is|are) removed)\b")


def warnings_for(rubric: Rubric) -> dict[str, str]:
    """By the point's name."""
    return {point.name: warning for point in rubric.points if (warning := _warning(rubric, point))}


def _warning(rubric: Rubric, point: Point) -> str | None:
    if point.steps:
        return None
    words, permissions = f"{point.name}. {point.proof}", rubric.permissions(point)
    for what, pattern in _OUT_OF_SIGHT.items():
        if re.search(rf"(?i)\b({pattern})\b", words):
            return f"it seems to rest on {what}, which the grader cannot observe"
    if _NEEDS_DELETES.search(words) and not permissions.deletes:
        return "it seems to delete data, but does not have `deletes: true`"
    if _NEEDS_WRITES.search(words) and not permissions.writes:
        return "it seems to change data, but does not have `writes: true`"
    return None
