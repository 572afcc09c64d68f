"""The HTML routes. They only read: the page's script makes every change through the API."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from expertbank.drills.feedback import MISQUOTED, ROUGH_SCORES
from expertbank.drills.practice.loop import Practice
from expertbank.drills.practice.problems import not_found
from expertbank.drills.practice.store import Session
from expertbank.drills.quotes import Source
from expertbank.drills.waiting import longest_wait
from expertbank.drills.web.api import ThePractice, TheSession
from expertbank.drills.web.replies import page

router = APIRouter(include_in_schema=False)


@router.get("/")
async def start(practice: ThePractice) -> Response:
    return page("start", **_about(practice))


@router.get("/practice/{session_id}")
async def overview(session: TheSession, practice: ThePractice) -> Response:
    return page("overview", written=practice.written, **_history(practice, session))


@router.get("/practice/{session_id}/drills/{drill_id}")
async def solve(drill_id: str, session: TheSession, practice: ThePractice, revise: str = "") -> Response:
    """Opens with the submission `revise`, or else with the drill's latest."""
    drill, history = practice.drill(session, drill_id), _history(practice, session)
    earlier = [each for each in history["submissions"] if each.drill_id == drill.id]
    opened = next((each for each in reversed(earlier) if revise in ("", each.id)), None)
    if revise and not opened:
        not_found("submission")
    last_scored = next((each.id for each in reversed(earlier) if each.evaluation), "")
    return page("solve", drill=drill, opened=opened, revising=bool(revise), last_scored=last_scored, **history)


@router.get("/practice/{session_id}/feedback/{submission_id}")
async def feedback(submission_id: str, session: TheSession, practice: ThePractice) -> Response:
    submission = practice.submission(session, submission_id)
    if not submission.evaluation:
        editor = f"/practice/{session.session_id}/drills/{submission.drill_id}?revise={submission.id}"
        return RedirectResponse(editor, 303)
    drill, source = practice.drill(session, submission.drill_id), Source(submission.solution)
    history = _history(practice, session)
    return page("feedback", drill=drill, submission=submission, source=source, misquoted=MISQUOTED, **history)


@router.get("/docs")
async def api_reference(request: Request) -> Response:
    """Our own rendering of the OpenAPI document, because FastAPI's loads its scripts from a CDN."""
    return page("api", api=request.app.openapi())


def _about(practice: Practice) -> dict[str, Any]:
    return {
        "model": practice.model,
        "rough_scores": ROUGH_SCORES if practice.model.is_local else None,
        "longest_wait": longest_wait(practice.client, practice.model),
    }


def _history(practice: Practice, session: Session) -> dict[str, Any]:
    submissions = practice.store.submissions(session)
    return _about(practice) | {
        "session": session,
        "home": f"/practice/{session.session_id}",
        "drills": {drill.id: drill for drill in practice.store.drills(session)},
        "submissions": submissions,
        "scored": [submission for submission in submissions if submission.evaluation],
    }
