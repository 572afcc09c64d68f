"""One stand-in that plays every part that any job asks of a model."""

from tests.drills import samples
from tests.support import mender, shop, writer

PRIORITIES = [{"title": title, "reason": "Ajuda."} for title in ("Lógica", "Testes", "Git", "Comunicação")]
POINTS = [{"name": name, "proof": "It works.", "importance": 5, "scale": 0} for name in ("Browse", "Search", "Save")]
RUBRIC = {"title": "Plants", "points": POINTS, "criteria": [], "boundaries": [], "conventions": [], "writes": False}

REPLY_WITH_FIELD = {
    "action_items": mender.CRITIQUE,
    "edits": mender.edits(mender.GOOD_EDIT),
    "priorities": {"priorities": PRIORITIES, "improvements_applied": ["Exemplos."]},
    "overall_score": samples.feedback(),
    "starter_code": samples.DRILL,
    "points": RUBRIC,
    "days": {"days": 23},
}


def respond(call):
    if "personal" in call.fields:
        return writer.checks(call)
    known = [reply for field, reply in REPLY_WITH_FIELD.items() if field in call.fields]
    return known[0] if known else shop.answer_or_judge(call)
