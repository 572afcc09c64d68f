"""A text as a vector, from a server that speaks OpenAI's API."""

import hashlib
import json

from expertbank.errors import UserError, require_extra
from expertbank.llm.budget import price_of
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted, NoAnswer
from expertbank.llm.models import Model, Tokens
from expertbank.safety.escaping import shorten


async def embedding_of(text: str, name: str, client: ModelClient) -> list[float]:
    """Raises `NoAnswer`."""
    model = Model("openai", name)
    url = client.endpoints.url_of(model) or "https://api.openai.com/v1"

    async def draw() -> str:
        if not client.endpoints.can_reach(model):
            raise Halted(f"comparing meanings takes {model}, which needs OPENAI_API_KEY")
        try:
            require_extra("openai", "openai")
        except UserError as error:
            raise Halted(str(error)) from error
        import openai

        def connect() -> openai.AsyncOpenAI:
            key = client.endpoints.key_of(model) or "unused"
            sdk = openai.AsyncOpenAI(api_key=key, base_url=url, timeout=client.options.timeout)
            client.resources.cleanup.push_async_callback(sdk.close)
            return sdk

        client.require_budget()
        try:
            sdk = client.resources.once("embeddings", connect)
            reply = await sdk.embeddings.create(model=name, input=text, encoding_format="float")
        except (openai.APIError, ValueError) as error:
            raise NoAnswer(f"{model} gave no embedding ({shorten(str(error), 200)})") from error
        tokens = Tokens(reply.usage.prompt_tokens if reply.usage else 0)
        client.charge(str(model), tokens, price.of(tokens) if (price := price_of(model)) else None)
        return json.dumps(reply.data[0].embedding)

    return list(json.loads(await client.once(hashlib.sha256(repr((url, name, text)).encode()).hexdigest(), draw)))
