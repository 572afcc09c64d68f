"""Azure OpenAI, through its v1 API. A model's name is its deployment's."""

import re

from expertbank.llm.models import ConnectionOptions
from expertbank.llm.providers.entra import token_provider
from expertbank.llm.providers.openai import Key, OpenAIProvider


class AzureProvider(OpenAIProvider):
    def _key(self, options: ConnectionOptions) -> Key:
        return options.key or token_provider(options, "https://cognitiveservices.azure.com/.default")

    def _address(self, options: ConnectionOptions) -> str:
        """The portal shows the address of the resource, or of one deployment with an api-version."""
        return re.sub(r"(?<!/)/openai(/.*)?$", "", options.url.rstrip("/")) + "/openai/v1"
