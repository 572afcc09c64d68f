"""Ollama, through its OpenAI-compatible API."""

from urllib.parse import urlsplit

from expertbank.errors import UserError
from expertbank.llm.failures import Halted
from expertbank.llm.models import ConnectionOptions, Reply, Request
from expertbank.llm.providers.openai import OpenAIProvider

_PORT = 11434


class OllamaProvider(OpenAIProvider):
    def _address(self, options: ConnectionOptions) -> str:
        """OLLAMA_HOST may leave out the scheme, the host or the port."""
        host = options.variables.get("OLLAMA_HOST", "").rstrip("/").removesuffix("/v1")
        if "://" in host:
            return f"{host}/v1"
        try:
            parts = urlsplit(f"//{host}")
            name, port = parts.hostname or "127.0.0.1", parts.port or _PORT
        except ValueError as error:
            raise UserError(f"OLLAMA_HOST is not an address. Write it like 127.0.0.1:{_PORT}.") from error
        return f"http://{f'[{name}]' if ':' in name else name}:{port}/v1"

    async def send(self, request: Request) -> Reply:
        reply = await super().send(request)
        # Ollama cuts a prompt that overflows its context, and says nothing. No tokenizer joins two words.
        words = sum(len(text.split()) for text in (request.system, *(each.content for each in request.messages)))
        if 0 < reply.tokens.input < words:
            raise Halted(
                f"{request.model} read only {reply.tokens.input:,} tokens of a request of {words:,} words. "
                "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH"
            )
        return reply
