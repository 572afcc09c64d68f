"""OpenAI, and any server that speaks its API."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import openai

from expertbank.llm import schemas
from expertbank.llm.failures import from_status, from_transport
from expertbank.llm.models import PROVIDERS, ConnectionOptions, Reply, Request
from expertbank.llm.pacing import rate_limit_of
from expertbank.llm.providers.chat_format import chat_request, format_for, read_chat_reply
from expertbank.llm.providers.dialect import Dialect, Negotiation
from expertbank.llm.providers.responses_format import began_there, read_response, responses_request
from expertbank.llm.sampling import is_reasoning_gpt

Key = str | Callable[[], Awaitable[str]]


class OpenAIProvider:
    def __init__(self, options: ConnectionOptions) -> None:
        self._is_openais = options.model.provider == "azure" or (options.model.provider == "openai" and not options.url)
        self._negotiation = Negotiation()
        self._sdk = openai.AsyncOpenAI(
            api_key=self._key(options), base_url=self._address(options), timeout=options.timeout, max_retries=0
        )

    def _key(self, options: ConnectionOptions) -> Key:
        return options.key or "unused"  # A self-hosted server needs none, but the SDK does.

    def _address(self, options: ConnectionOptions) -> str:
        return options.url.rstrip("/").removesuffix("/chat/completions") or PROVIDERS[options.model.provider].url

    async def send(self, request: Request) -> Reply:
        request = replace(request, schema=request.schema and schemas.modern(request.schema), effort=None)
        # Other servers may ignore the newer name, and so write without end.
        limit = "max_completion_tokens" if self._is_openais or is_reasoning_gpt(request.model) else "max_tokens"
        opening = Dialect("responses" if began_there(request) else "chat", format_for(request), limit)
        return await self._negotiation.send(request, opening, self._attempt)

    async def _attempt(self, request: Request, dialect: Dialect) -> Reply:
        is_chat = dialect.api == "chat"
        body = chat_request(request, dialect) if is_chat else responses_request(request, dialect)
        endpoint: Any = self._sdk.chat.completions if is_chat else self._sdk.responses
        required = {name: body.pop(name) for name in ("model", "messages" if is_chat else "input")}
        try:
            response = await endpoint.with_raw_response.create(**required, extra_body=body)
            data = json.loads(await response.http_response.aread())
        except openai.APIStatusError as error:
            raise from_status(request.model, error.status_code, error.body, error.response.headers) from error
        except (openai.APIError, ValueError) as error:
            raise from_transport(error) from error
        if isinstance(data, dict) and (fault := data.get("error")):  # Gateways answer 200 before the model has.
            code = fault.get("code") if isinstance(fault, dict) else None
            raise from_status(request.model, code if isinstance(code, int) else 502, fault, response.headers)
        reply = read_chat_reply(data, request.max_tokens) if is_chat else read_response(data)
        return replace(reply, rate_limit=rate_limit_of(response.headers, reply.tokens))

    async def close(self) -> None:
        await self._sdk.close()
