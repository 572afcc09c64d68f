"""The providers: how each is reached, which variables it reads, and what it can do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    connection: str
    """The `Connection` class, as module:name. An SDK takes seconds to import, which a cached run never pays."""
    key_variable: str = ""
    url_variable: str = ""
    url: str = ""
    """Where it is, unless `url_variable` says."""
    needs: tuple[str, ...] = ()
    """Variables of which one must be set. By default, its key."""
    finds_credentials: bool = False
    """Its SDK also looks in files and on the machine, so it may work with no variable set."""
    variables: tuple[str, ...] = ()
    """Others that it reads."""
    sign_in: str = ""
    """What to check when it does not let us in, besides its key."""
    claude: bool = False
    """Speaks the Messages API."""
    price_list: str | None = None
    """Its name in genai-prices. With none, a model's name alone finds its price."""
    free: bool = False
    most_at_once: int | None = None
    """For a server that queues calls, where their wait would run into the timeout."""
    local: bool = False
    """Runs in this process, one call at a time."""
    prompt_cache: bool = False
    """Takes `Request.cache_prompt`."""
    batch_connection: str = ""
    extra: tuple[str, ...] = ()
    """The extra that it needs, then that extra's modules."""

    @property
    def read(self) -> tuple[str, ...]:
        return (self.key_variable, self.url_variable, *self.needs, *self.variables)

    @property
    def needed(self) -> list[str]:
        return list(filter(None, self.needs or [self.key_variable]))


_IN = "expertbank.llm.providers"
_WORKFLOW = ("ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
_FEDERATION = ("ORGANIZATION_ID", "SERVICE_ACCOUNT_ID", "IDENTITY_TOKEN", "IDENTITY_TOKEN_FILE")
_ENTRA = ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET", "CLIENT_CERTIFICATE_PATH", "FEDERATED_TOKEN_FILE")
_AZURE = (*(f"AZURE_{name}" for name in _ENTRA), *_WORKFLOW)
_AZURE_SIGN_IN = "the Azure identity (az login, or AZURE_TENANT_ID and AZURE_CLIENT_ID) and its role on the resource"
_OPENAI_SDK = ("openai", "openai")

PROVIDERS = {
    "anthropic": Provider(
        f"{_IN}.anthropic:AnthropicProvider",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        needs=("ANTHROPIC_API_KEY", "ANTHROPIC_FEDERATION_RULE_ID"),
        variables=("ANTHROPIC_WORKSPACE_ID", *(f"ANTHROPIC_{name}" for name in _FEDERATION), *_WORKFLOW),
        claude=True,
        prompt_cache=True,
        batch_connection=f"{_IN}.batches:BatchProvider",
    ),
    "bedrock": Provider(
        f"{_IN}.bedrock:BedrockProvider",
        "AWS_BEARER_TOKEN_BEDROCK",
        "ANTHROPIC_BEDROCK_BASE_URL",
        needs=("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_ROLE_ARN"),
        finds_credentials=True,
        variables=("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
        sign_in="AWS_REGION, the AWS credentials and their right to bedrock:InvokeModel",
        claude=True,
        price_list="aws",
        prompt_cache=True,
        extra=("bedrock", "boto3"),
    ),
    "vertex": Provider(
        f"{_IN}.vertex:VertexProvider",
        url_variable="ANTHROPIC_VERTEX_BASE_URL",
        needs=("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"),
        variables=("CLOUD_ML_REGION",),
        sign_in="Google's Application Default Credentials and their role in the project",
        claude=True,
        price_list="google",
        prompt_cache=True,
        extra=("vertex", "google", "google.auth"),
    ),
    "foundry": Provider(
        f"{_IN}.foundry:FoundryProvider",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "ANTHROPIC_FOUNDRY_BASE_URL",
        needs=("ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"),
        variables=_AZURE,
        sign_in=_AZURE_SIGN_IN,
        claude=True,
        prompt_cache=True,
    ),
    "openai": Provider(
        f"{_IN}.openai:OpenAIProvider",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
        needs=("OPENAI_API_KEY", "OPENAI_BASE_URL"),
        extra=_OPENAI_SDK,
    ),
    "azure": Provider(
        f"{_IN}.azure:AzureProvider",
        "AZURE_OPENAI_API_KEY",
        "AZURE_OPENAI_ENDPOINT",
        needs=("AZURE_OPENAI_ENDPOINT",),
        variables=_AZURE,
        sign_in=_AZURE_SIGN_IN,
        price_list="azure",
        extra=("azure", "openai"),
    ),
    "gemini": Provider(
        f"{_IN}.openai:OpenAIProvider",
        "GEMINI_API_KEY",
        "GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        price_list="google",
        extra=_OPENAI_SDK,
    ),
    "openrouter": Provider(
        f"{_IN}.openai:OpenAIProvider",
        "OPENROUTER_API_KEY",
        "OPENROUTER_BASE_URL",
        "https://openrouter.ai/api/v1",
        price_list="openrouter",
        extra=_OPENAI_SDK,
    ),
    "ollama": Provider(
        f"{_IN}.ollama:OllamaProvider",
        "OLLAMA_API_KEY",
        needs=("OLLAMA_HOST",),
        finds_credentials=True,
        free=True,
        most_at_once=4,
        extra=_OPENAI_SDK,
    ),
    "local": Provider(
        f"{_IN}.local:LocalProvider", free=True, local=True, extra=("local", "xllamacpp", "gguf", "huggingface_hub")
    ),
}
"""By the prefix of a model's name. A new provider is a row here and a module in `providers`."""
