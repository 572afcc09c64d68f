"""Servers of one API differ in what they take. One that rejects a part of a request is asked again another way."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Literal

from expertbank.llm import schemas
from expertbank.llm.failures import Rejected
from expertbank.llm.models import Message, Reply, Request

# Not a wrong value, which would fail in the application too, and so must not be worked around.
_UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|unknown|unrecogni|not permitted|not allowed|extra_forbidden|unexpected"
    r"|deprecated|not enabled|unavailable|not available|not implemented|cannot both"
)
_WANTS_RESPONSES = re.compile(r"v1/responses|responses api|operation is unsupported|operationnotsupported")
_NO_SYSTEM_ROLE = re.compile(r"system role|developer instruction|role.{0,30}'system'")
_ABOUT_THE_FORMAT = re.compile(
    r"response[_ ]format|schema|output_config\.format|structured[_ ]output|grammar|json mode"
)
_FENCED = re.compile(r"\s*```(?:json)?\n(.*)\n```\s*", re.DOTALL | re.IGNORECASE)
_OTHER_LIMIT = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}

Format = Literal["strict", "loose", "json-mode", "words"]
"""How a schema is sent: to be enforced, as it is written, or in the system prompt with or without JSON mode."""


@dataclass(frozen=True)
class Dialect:
    api: Literal["messages", "chat", "responses"]
    format: Format = "strict"
    token_limit: str = "max_tokens"
    system_role: bool = True
    rejected: frozenset[str] = frozenset()
    """Settings, by their names in `Request.sampling`."""

    def fitted(self, request: Request) -> Request:
        system, turns = request.system, request.messages
        if request.schema and self._is_in_words(request):
            system = f"{system}\n\n{schemas.in_words(request.schema)}".strip()
        if not self.system_role:
            system, turns = "", _with_system(system, turns)
        sampling = {name: value for name, value in request.sampling.items() if name not in self.rejected}
        effort = None if "reasoning_effort" in self.rejected else request.effort
        return replace(request, system=system, messages=turns, sampling=sampling, effort=effort)

    def finished(self, request: Request, reply: Reply) -> Reply:
        """With what a reader should know of how it was asked for."""
        caveats = [
            f"{request.model} rejects {name}, so it was not sent." for name in request.sampling.keys() & self.rejected
        ]
        if not request.schema or not self._is_in_words(request):
            return replace(reply, caveats=tuple(sorted(caveats)))
        if not request.checked:
            caveats.append(f"{request.model} cannot enforce a prompt's output format, so it was asked for in words.")
        fenced = _FENCED.fullmatch(reply.text)  # A server that enforced the format would have allowed no fence.
        return replace(reply, text=fenced[1] if fenced else reply.text, caveats=tuple(sorted(caveats)))

    def after(self, request: Request, complaint: str) -> "Dialect":
        """What to try next, which is the same when the complaint is about something else."""
        if self.api == "chat" and _WANTS_RESPONSES.search(complaint):
            return replace(self, api="responses")
        if _UNSUPPORTED.search(complaint):
            if self.api == "chat" and self.token_limit in complaint:
                return replace(self, token_limit=_OTHER_LIMIT[self.token_limit])
            sent = {*request.sampling, *["reasoning_effort"] * bool(request.effort)} - self.rejected - {"max_tokens"}
            if named := {name for name in sent if re.search(rf"\b(reasoning_)?{_stem(name)}", complaint)}:
                return replace(self, rejected=self.rejected | named)
            if _NO_SYSTEM_ROLE.search(complaint):
                return replace(self, system_role=False)
        if request.schema and _ABOUT_THE_FORMAT.search(complaint):
            return replace(self, format=self._looser(complaint))
        return self

    def _looser(self, complaint: str) -> Format:
        if self.api == "messages":
            return "words"
        if "invalid schema" in complaint:
            return "loose" if self.format == "strict" else self.format
        if "must contain the word" in complaint:  # JSON mode's rule, which a prompt can break.
            return self.format
        return "json-mode" if self.format in ("strict", "loose") else "words"

    def _is_in_words(self, request: Request) -> bool:
        return self.format == "words" or (self.format == "json-mode" and request.schema != schemas.ANY_OBJECT)


class Negotiation:
    """Remembers what worked for each shape of request, so that an odd schema changes how no other is sent."""

    def __init__(self) -> None:
        self._agreed: dict[str, Dialect] = {}

    async def send(
        self, request: Request, opening: Dialect, attempt: Callable[[Request, Dialect], Awaitable[Reply]]
    ) -> Reply:
        shape = repr((opening, request.model, request.schema, request.sampling, request.effort, bool(request.tools)))
        dialect, tried = self._agreed.get(shape, opening), set[Dialect]()
        while True:
            try:
                reply = await attempt(dialect.fitted(request), dialect)
            except Rejected as rejection:
                tried.add(dialect)
                if (dialect := dialect.after(request, rejection.complaint.lower())) in tried:
                    raise
            else:
                self._agreed[shape] = dialect
                return dialect.finished(request, reply)


def _stem(setting: str) -> str:
    """Servers also write reasoning.effort, topP, stop_sequences, and "Penalty" for either."""
    return re.sub(r"^\w+_penalty", r"(\g<0>|penalty)", setting.removeprefix("reasoning_")).replace("_", "_?")


def _with_system(system: str, turns: tuple[Message, ...]) -> tuple[Message, ...]:
    if turns and turns[0].role == "user":
        return (replace(turns[0], content=f"{system}\n\n{turns[0].content}".strip()), *turns[1:])
    return (Message("user", system), *turns)
