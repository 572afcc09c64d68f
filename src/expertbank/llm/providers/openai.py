"""Any server that speaks OpenAI's chat-completions API."""

import json
from dataclasses import replace

import openai

from expertbank.llm.failures import from_status, from_transport
from expertbank.llm.models import ConnectionOptions, Reply, Request
from expertbank.llm.pacing import rate_limit_of
from expertbank.llm.providers.chat_format import chat_request, read_chat_reply


class OpenAIProvider:
    def __init__(self, options: ConnectionOptions) -> None:
        self._sdk = openai.AsyncOpenAI(
            api_key=options.key or "unused",  # A self-hosted server needs none, but the SDK does.
            base_url=options.url or "https://api.openai.com/v1",
            timeout=options.timeout,
            max_retries=0,
        )

    async def send(self, request: Request) -> Reply:
        try:
            response = await self._sdk.chat.completions.with_raw_response.create(**chat_request(request))
            reply = read_chat_reply(json.loads(await response.http_response.aread()))
            return replace(reply, rate_limit=rate_limit_of(response.headers, reply.tokens))
        except openai.APIStatusError as error:
            raise from_status(request.model, error.status_code, error.body, error.response.headers) from error
        except (openai.APIError, ValueError) as error:
            raise from_transport(error) from error

    async def close(self) -> None:
        await self._sdk.close()
