"""Putting the app together, and serving it."""

import contextlib
import os
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from expertbank import __version__
from expertbank.drills.practice.loop import Practice
from expertbank.drills.practice.problems import Problem
from expertbank.drills.practice.store import StoreFailed
from expertbank.drills.web import api, pages
from expertbank.drills.web.access import Access
from expertbank.drills.web.middleware import AccessMiddleware
from expertbank.drills.web.replies import reply_to_problem
from expertbank.errors import UserError
from expertbank.llm.failures import NoAnswer
from expertbank.llm.models import Message
from expertbank.llm.models import Request as ModelRequest

_SECONDS_TO_FINISH = 2
_TYPED_BY_PEOPLE = {"company_name": "company", "role": "role", "solution": "solution"}

_DESCRIPTION = (
    "Create a session, generate a drill, then evaluate a solution to it. "
    "When the server has an access token, send it as `Authorization: Bearer TOKEN`."
)


def create_app(practice: Practice, access: Access) -> FastAPI:
    app = FastAPI(
        title="expertbank drills",
        version=__version__,
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.practice, app.state.access = practice, access
    app.include_router(api.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(AccessMiddleware, access=access)
    for expected in (Problem, StoreFailed, RequestValidationError, HTTPException):
        app.add_exception_handler(expected, _explain)
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UserError(f"Cannot listen on {host}, port {port} ({reason}). Choose another --port or --host.") from error


async def serve(practice: Practice, access: Access, listener: socket.socket, ready: Callable[[str], None]) -> None:
    """Runs until the process is told to stop."""
    if practice.model.is_local:
        # Loading, and perhaps downloading, would otherwise freeze the server during someone's first request.
        with contextlib.suppress(NoAnswer):
            greeting = ModelRequest(practice.model, "", (Message("user", "Hi"),), max_tokens=1, sample=os.getpid())
            await practice.client.complete(greeting)
    config = uvicorn.Config(
        create_app(practice, access),
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,  # Addresses hold session ids.
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    host = f"[{access.host}]" if ":" in access.host else access.host
    ready(f"http://{host}:{listener.getsockname()[1]}")
    await uvicorn.Server(config).serve([listener])


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code = {404: "not_found", 405: "wrong_method"}.get(error.status_code, "bad_request")
        response = reply_to_problem(request, Problem(error.status_code, code, f"{error.detail}."))
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        faults = error.errors()[:5]
        error = Problem(422, "invalid_request", " ".join(map(_describe, faults)), field=_field_of(faults[0]))
    return reply_to_problem(
        request, error if isinstance(error, Problem) else Problem(500, "storage_failed", str(error))
    )


def _field_of(fault: dict[str, object]) -> str | None:
    place = fault["loc"]
    return str(place[1]) if fault["type"] != "json_invalid" and isinstance(place, tuple) and len(place) > 1 else None


def _describe(fault: dict[str, object]) -> str:
    """Names the field and never repeats its value, which may be huge or hold a secret."""
    if not (field := _field_of(fault)):
        return "Send one JSON object, with the header Content-Type: application/json."
    if name := _TYPED_BY_PEOPLE.get(field):
        if fault["type"] in ("value_error", "string_too_short", "too_short"):
            return f"The {name} is blank. Fill it in."
        if fault["type"] in ("string_too_long", "too_long"):
            return f"The {name} is over {api.MAX_NAME_CHARACTERS:,} characters. Shorten it."
    return f"{field}: {str(fault['msg']).removeprefix('Value error, ')}."
