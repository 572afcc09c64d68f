"""The JSON routes. Their docstrings are the OpenAPI descriptions."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from pydantic import AfterValidator, BaseModel, Field

from expertbank.drills.drill import Drill, Position
from expertbank.drills.evaluator import MAX_SOLUTION_BYTES, VISIBLE, is_blank
from expertbank.drills.feedback import Feedback
from expertbank.drills.practice.loop import Practice
from expertbank.drills.practice.problems import Problem
from expertbank.drills.practice.store import DrillSubmission, Session, SessionDrill
from expertbank.drills.web.access import COOKIE, Access
from expertbank.drills.web.replies import Failure, Success

MAX_NAME_CHARACTERS = 10_000

_FAILURES = {
    400: "`injection_blocked`: the guard refused the text at `error.line`. Also `unknown_host`, or an unreadable body.",
    401: "`token_needed`: the server has an access token, and it was not sent.",
    403: "`foreign_origin`: the request came from another site.",
    404: "`not_found`: there is no such session, drill or submission.",
    409: "`cancelled`: the request was cancelled.",
    413: "`too_large`: the solution is over 100 KB, or the request over 1 MB.",
    422: "`invalid_request`: the field in `error.field` is missing, blank, too long or of the wrong type.",
    500: "`storage_failed`: the database or the feedback file could not be written, or a record is damaged.",
    502: "`no_answer`, `secret_blocked` or `model_misconfigured`: an unusable reply, a secret in it, or a bad key.",
    503: "`model_unavailable`, `budget_spent` or `stopping`: no answer in time, no money left, or Ctrl+C.",
}


def _failures(*statuses: int) -> dict[int | str, dict[str, Any]]:
    always = (400, 401, 403, 413, 422, 500)
    return {status: {"model": Failure, "description": _FAILURES[status]} for status in sorted({*always, *statuses})}


def _not_blank(text: str) -> str:
    if is_blank(text):
        raise ValueError("must not be blank")
    return text


Filled = Annotated[str, Field(min_length=1, json_schema_extra={"pattern": VISIBLE}), AfterValidator(_not_blank)]
Name = Annotated[Filled, Field(max_length=MAX_NAME_CHARACTERS)]
Id = Annotated[str, Field(min_length=1)]
RequestId = Annotated[str, Field(min_length=1, max_length=100)]

_REPEATS = "Any name of yours. A repeat of the same request with the same name gets the first one's result."


class NewSession(BaseModel):
    company_name: Name
    role: Name


class DrillChoice(BaseModel):
    written: Id | None = Field(default=None, description="A written drill's name. No model is asked.")
    submission_id: Id | None = Field(default=None, description="Whose weak areas to aim at. By default, the latest's.")
    request_id: RequestId | None = Field(default=None, description=_REPEATS)


class Solution(BaseModel):
    drill_id: Id = Field(description="From generate-drill, in the same session.")
    solution: Filled = Field(description=f"Up to {MAX_SOLUTION_BYTES // 1024} KB. It is read, never run.")
    request_id: RequestId | None = Field(default=None, description=_REPEATS)


class Cancellation(BaseModel):
    request_id: RequestId = Field(description="As sent to generate-drill or evaluate-solution.")


class Cancelled(BaseModel):
    cancelled: bool = Field(description="False when nothing was waiting under that name.")


class SavedFeedback(Feedback):
    feedback_file_path: str = Field(description="From the folder that the server keeps its files in.")


class SessionHistory(Session):
    drills: list[SessionDrill]
    submissions: list[DrillSubmission]


class SignIn(BaseModel):
    token: str


# These are async so that FastAPI calls them on the event loop, which is where the store lives.
async def _practice(request: Request) -> Practice:
    practice: Practice = request.app.state.practice
    return practice


ThePractice = Annotated[Practice, Depends(_practice)]


async def _session(session_id: str, practice: ThePractice) -> Session:
    return practice.session(session_id)


TheSession = Annotated[Session, Depends(_session)]

router = APIRouter(prefix="/api")


@router.post("/sessions", responses=_failures())
async def create_session(body: NewSession, practice: ThePractice) -> Success[Session]:
    """Start practising for a role at a company. Whoever knows the session's id can read and add to it."""
    return Success(data=practice.start(Position(company_name=body.company_name.strip(), role=body.role.strip())))


@router.post("/generate-drill/{session_id}", responses=_failures(404, 409, 502, 503))
async def generate_drill(
    session: TheSession, practice: ThePractice, body: DrillChoice | None = None
) -> Success[SessionDrill]:
    """Have the model write a drill, aimed at the latest `summary_for_next_drill`. The body is optional."""
    body = body or DrillChoice()
    if body.written:
        return Success(data=practice.written_drill(session, body.written))
    return Success(data=await practice.next_drill(session, body.submission_id, body.request_id))


@router.post("/evaluate-solution/{session_id}", responses=_failures(404, 409, 502, 503))
async def evaluate_solution(
    body: Solution, session: TheSession, practice: ThePractice, response: Response
) -> Success[SavedFeedback]:
    """Get feedback on a solution, and save it as Markdown. `Content-Location` names the stored submission."""
    submission = await practice.submit(session, body.drill_id, body.solution, body.request_id)
    assert submission.evaluation
    assert submission.feedback_file_path
    response.headers["content-location"] = f"/api/sessions/{session.session_id}/submissions/{submission.id}"
    feedback = submission.evaluation.feedback.model_dump()
    return Success(data=SavedFeedback(**feedback, feedback_file_path=submission.feedback_file_path))


@router.post("/cancel/{session_id}", responses=_failures(404))
async def cancel(body: Cancellation, session: TheSession, practice: ThePractice) -> Success[Cancelled]:
    """Stop waiting for the model. A solution is kept as `unscored`."""
    return Success(data=Cancelled(cancelled=await practice.jobs.cancel(session.session_id, body.request_id)))


@router.get("/sessions/{session_id}", responses=_failures(404))
async def read_session(session: TheSession, practice: ThePractice) -> Success[SessionHistory]:
    """Every drill and submission of a session, oldest first."""
    drills, submissions = practice.store.drills(session), practice.store.submissions(session)
    return Success(data=SessionHistory(**session.model_dump(), drills=drills, submissions=submissions))


@router.get("/sessions/{session_id}/submissions/{submission_id}", responses=_failures(404))
async def read_submission(submission_id: str, session: TheSession, practice: ThePractice) -> Success[DrillSubmission]:
    """One submission, be it waiting, scored or unscored."""
    return Success(data=practice.submission(session, submission_id))


@router.get("/written-drills", responses=_failures())
async def list_written_drills(practice: ThePractice) -> Success[dict[str, Drill]]:
    """The drills that need no model to write them, by name."""
    return Success(data=dict(practice.written))


@router.post("/sign-in", include_in_schema=False)
async def sign_in(body: SignIn, request: Request, response: Response) -> Success[None]:
    access: Access = request.app.state.access
    if not access.is_token(body.token):
        raise Problem(401, "token_needed", "That is not this server's access token.")
    over_tls = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, access.cookie, httponly=True, samesite="strict", secure=over_tls)
    return Success(data=None)
