"""Claude on Microsoft Foundry. A model's name is its deployment's."""

from urllib.parse import urljoin

import anthropic

from expertbank.llm.models import ConnectionOptions
from expertbank.llm.providers.anthropic import AnthropicProvider
from expertbank.llm.providers.entra import token_provider


class FoundryProvider(AnthropicProvider):
    def _client(self, options: ConnectionOptions) -> anthropic.AsyncAnthropicFoundry:
        address = options.url or f"https://{options.variables['ANTHROPIC_FOUNDRY_RESOURCE']}.services.ai.azure.com"
        # The portal shows the address of the resource, of a project, or of the whole endpoint.
        address = address.removesuffix("/v1/messages") if "/anthropic" in address else urljoin(address, "/anthropic")
        return anthropic.AsyncAnthropicFoundry(
            api_key=options.key or None,
            azure_ad_token_provider=None if options.key else token_provider(options, "https://ai.azure.com/.default"),
            base_url=address,
            timeout=options.timeout,
            max_retries=0,
        )
