"""Claude on Amazon Bedrock, with a Bedrock API key or whatever credentials the AWS SDK finds."""

import anthropic
from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]

from expertbank.llm.models import ConnectionOptions
from expertbank.llm.providers.anthropic import AnthropicProvider


class BedrockProvider(AnthropicProvider):
    sign_in_errors = (BotoCoreError, ClientError, RuntimeError)

    def _client(self, options: ConnectionOptions) -> anthropic.AsyncAnthropicBedrock:
        client = anthropic.AsyncAnthropicBedrock(base_url=options.url or None, timeout=options.timeout, max_retries=0)
        client.api_key = options.key or None  # The SDK would send an empty variable, as a missing secret becomes.
        return client
