"""Claude, through the Messages API."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import anthropic
import httpx2
from anthropic.lib.credentials import IdentityTokenFile, WorkloadIdentityCredentials, WorkloadIdentityError

from expertbank.errors import UserError
from expertbank.llm import schemas
from expertbank.llm.failures import CUT_OFF, REFUSED, TryAgain, cannot_sign_in, from_status, from_transport
from expertbank.llm.models import PROVIDERS, ConnectionOptions, Message, Model, Reply, Request, Tokens, ToolCall
from expertbank.llm.pacing import rate_limit_of
from expertbank.llm.providers.dialect import Dialect, Negotiation
from expertbank.llm.providers.workflow_identity import identity_token

_UNFINISHED = {"max_tokens": CUT_OFF, "refusal": REFUSED, "model_context_window_exceeded": "ran out of context"}


class AnthropicProvider:
    """Each cloud that sells Claude has a subclass, with that cloud's client."""

    sign_in_errors: ClassVar[tuple[type[Exception], ...]] = ()

    def __init__(self, options: ConnectionOptions) -> None:
        self._negotiation = Negotiation()
        unusable: tuple[type[Exception], ...] = (ValueError, anthropic.AnthropicError, *self.sign_in_errors)
        try:
            self._sdk = self._client(options)
        except unusable as error:
            raise cannot_sign_in(options.model, error) from error

    def _client(self, options: ConnectionOptions) -> Any:
        # A federated token is bound to its workspace already.
        workspace = options.key and options.variables.get("ANTHROPIC_WORKSPACE_ID")
        return anthropic.AsyncAnthropic(
            api_key=options.key or None,
            credentials=None if options.key else _federated(options),
            base_url=options.url or PROVIDERS["anthropic"].url,
            default_headers={"anthropic-workspace-id": workspace} if workspace else None,
            timeout=options.timeout,
            max_retries=0,  # The SDK would obey any retry-after, however long.
        )

    async def send(self, request: Request) -> Reply:
        return await self._negotiation.send(request, dialect_for(request), self._attempt)

    async def _attempt(self, request: Request, dialect: Dialect) -> Reply:
        body = parameters_of(request, dialect)
        required = {name: body.pop(name) for name in ("model", "max_tokens", "messages")}
        try:
            with translated_errors(request.model):
                response = await self._sdk.messages.with_raw_response.create(**required, extra_body=body)
                reply = read_message(await response.json())
        except self.sign_in_errors as error:
            raise cannot_sign_in(request.model, error) from error
        return replace(reply, rate_limit=rate_limit_of(response.headers, reply.tokens))

    async def close(self) -> None:
        await self._sdk.close()


def _federated(options: ConnectionOptions) -> WorkloadIdentityCredentials:
    given = {name.removeprefix("ANTHROPIC_"): value for name, value in options.variables.items()}
    if "ORGANIZATION_ID" not in given:
        raise UserError("ANTHROPIC_FEDERATION_RULE_ID needs ANTHROPIC_ORGANIZATION_ID, which is not set.")

    def token() -> str:
        if "IDENTITY_TOKEN_FILE" in given:
            return IdentityTokenFile(given["IDENTITY_TOKEN_FILE"])()
        return given.get("IDENTITY_TOKEN") or identity_token(options.variables, PROVIDERS["anthropic"].url)

    return WorkloadIdentityCredentials(
        identity_token_provider=token,
        federation_rule_id=given["FEDERATION_RULE_ID"],
        organization_id=given["ORGANIZATION_ID"],
        service_account_id=given.get("SERVICE_ACCOUNT_ID"),
        workspace_id=given.get("WORKSPACE_ID"),
    )


@contextlib.contextmanager
def translated_errors(model: Model) -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        raise from_status(model, error.status_code, error.body, error.response.headers) from error
    except anthropic.APIConnectionError as error:
        # The SDK takes what our own token's source raises for a fault of the connection.
        raise cause if isinstance(cause := error.__cause__, UserError | TryAgain) else from_transport(error) from error
    except (WorkloadIdentityError, anthropic.CredentialsError) as error:
        if (status := getattr(error, "status_code", None) or 400) >= 429:
            raise TryAgain(f"signing in gave HTTP {status}", maybe_billed=False) from error
        raise cannot_sign_in(model, error, "the federation rule and its ANTHROPIC_ variables") from error
    except (anthropic.AnthropicError, httpx2.HTTPError, ValueError) as error:
        raise from_transport(error) from error
    except (AttributeError, LookupError, TypeError) as error:  # The SDK does not check what a 200 holds.
        raise TryAgain("the server's reply was not a message") from error


def dialect_for(request: Request) -> Dialect:
    """Claude enforces only closed objects, and an open one that was closed could only be empty."""
    if not request.schema or request.checked:
        return Dialect("messages")
    try:
        anthropic.transform_schema(schema := schemas.modern(request.schema))
    except (AttributeError, TypeError, ValueError):  # A prompt file's own schema can be anything.
        return Dialect("messages", "words")
    return Dialect("messages", "strict" if schemas.can_be_closed(schema) else "words")


def parameters_of(request: Request, dialect: Dialect) -> dict[str, Any]:
    output: dict[str, Any] = {}
    if request.schema and dialect.format == "strict":
        output["format"] = {"type": "json_schema", "schema": anthropic.transform_schema(schemas.modern(request.schema))}
    sampling = {"stop_sequences" if name == "stop" else name: value for name, value in request.sampling.items()}
    if effort := sampling.pop("reasoning_effort", request.model.takes_effort and request.effort):
        output["effort"] = effort
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters} for tool in request.tools
    ]
    cached = [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}]
    system = cached if request.cache_prompt else request.system if request.system.strip() else None
    optional = {"system": system, "output_config": output, "tools": tools}
    return {
        "model": request.model.name,
        "max_tokens": request.max_tokens,
        "messages": [{"role": message.role, "content": _content(message)} for message in request.messages],
        **sampling,
        **{name: value for name, value in optional.items() if value},
    }


def _content(message: Message) -> str | list[dict[str, Any]]:
    if isinstance(message.verbatim, list):
        return message.verbatim
    parts: list[dict[str, Any]] = [
        {"type": "tool_result", "tool_use_id": result.call_id, "content": result.content, "is_error": result.is_error}
        for result in message.results
    ]
    for image in message.images:
        source = {"type": "base64", "media_type": image.media_type, "data": image.data}
        parts += [{"type": "text", "text": image.caption}] * bool(image.caption)
        parts.append({"type": "document" if image.is_document else "image", "source": source})
    calls = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in message.calls]
    text = [{"type": "text", "text": message.content}] * bool(message.content.strip())
    return [*parts, *text, *calls] if parts or calls else message.content


def read_message(message: Any) -> Reply:
    """From plain JSON, since building the SDK's models would take a tenth of each call's processor time."""
    usage, stop, blocks = message["usage"], str(message["stop_reason"]), message["content"]
    read, written = (usage.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
    calls = tuple(ToolCall(use["name"], use["input"], use["id"]) for use in blocks if use["type"] == "tool_use")
    finished = stop == "end_turn" or bool(message.get("stop_sequence")) or (stop == "tool_use" and bool(calls))
    unfinished = _UNFINISHED.get(stop, f"stopped early ({stop})")
    if category := (message.get("stop_details") or {}).get("category"):
        unfinished += f" ({category})"
    return Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        tokens=Tokens(usage["input_tokens"] + read + written, int(usage["output_tokens"]), read, written),
        unfinished=None if finished else unfinished,
        calls=calls,
        # Thinking must come back whole and in its place. A blank text block is sent to us, but refused from us.
        verbatim=[block for block in blocks if block["type"] != "text" or block["text"].strip()] if calls else None,
    )
