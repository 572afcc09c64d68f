"""The shop's stand-in model, which also plays critic and writer."""

from tests.support import shop

CRITIQUE = {"strengths": ["It is friendly."], "gaps": ["A fact is gone."], "action_items": ["Put the fact back."]}

# The author made the prompt friendlier, and lost a fact on the way.
BROKEN = shop.TIDIED.replace("returns: 45 days", "returns: easy")
GOOD_EDIT = ("returns: easy", "returns: easy, within 45 days")


def edits(*pairs):
    return {"edits": [{"find": find, "replace": new} for find, new in pairs], "improvements_applied": ["Edited it."]}


def responder(*attempts, answer=shop.answer):
    """Each attempt is a list of (find, replace) pairs, or a reply as it is. The last one is repeated."""
    waiting = list(attempts)

    def respond(call):
        if "action_items" in call.fields:
            return CRITIQUE
        if "edits" in call.fields:
            attempt = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            return edits(*attempt) if isinstance(attempt, list) else attempt
        return answer(call)

    return respond
