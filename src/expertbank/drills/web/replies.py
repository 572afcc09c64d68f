"""The two forms of a reply: JSON in an envelope for the API, and HTML for everything else."""

from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from expertbank.drills.feedback import band_of
from expertbank.drills.practice.problems import Problem
from expertbank.drills.prose import to_html, to_plain
from expertbank.safety.escaping import printable
from expertbank.safety.templates import html_templates

Data = TypeVar("Data")

_TEMPLATES = html_templates("expertbank.drills.web")
_TEMPLATES.filters.update(markdown=to_html, plain=to_plain, band=band_of, printable=printable)


class Success(BaseModel, Generic[Data]):
    success: Literal[True] = True
    data: Data


class ErrorDetail(BaseModel):
    code: str = Field(description="A fixed name for the kind of problem.")
    message: str = Field(description="What happened and what to do, safe to show.")
    line: int | None = Field(default=None, description="The line that the injection guard objects to.")
    submission_id: str | None = Field(default=None, description="Set when the solution was kept.")
    field: str | None = Field(default=None, description="The first field that is wrong.")


class Failure(BaseModel):
    success: Literal[False] = False
    error: ErrorDetail


def page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(**values), status)


def reply_to_problem(request: Request, problem: Problem) -> Response:
    response: Response
    if request.scope["path"].startswith(("/api/", "/openapi.json")):
        failure = Failure(error=ErrorDetail.model_validate(problem, from_attributes=True))
        response = JSONResponse(failure.model_dump(exclude_none=True), problem.status)
    else:
        response = page("sign_in" if problem.status == 401 else "problem", problem.status, problem=problem)
    if problem.status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response
