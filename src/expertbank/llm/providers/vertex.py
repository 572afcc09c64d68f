"""Claude on Google's Vertex AI, with Application Default Credentials."""

import anthropic
from google.auth.exceptions import GoogleAuthError

from expertbank.llm.models import ConnectionOptions
from expertbank.llm.providers.anthropic import AnthropicProvider


class VertexProvider(AnthropicProvider):
    sign_in_errors = (GoogleAuthError, RuntimeError)

    def _client(self, options: ConnectionOptions) -> anthropic.AsyncAnthropicVertex:
        given = options.variables
        return anthropic.AsyncAnthropicVertex(
            project_id=given.get("ANTHROPIC_VERTEX_PROJECT_ID") or given["GOOGLE_CLOUD_PROJECT"],
            region=given.get("CLOUD_ML_REGION", "global"),
            base_url=options.url or None,
            timeout=options.timeout,
            max_retries=0,
        )
