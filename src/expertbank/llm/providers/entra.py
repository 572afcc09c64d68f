"""Signing in to Azure with Microsoft Entra ID, where there is no key."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from expertbank.errors import require_extra
from expertbank.llm.failures import cannot_sign_in, from_transport
from expertbank.llm.models import ConnectionOptions
from expertbank.llm.providers.workflow_identity import identity_token

_AUDIENCE = "api://AzureADTokenExchange"
_OWN_SECRETS = {"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE"}


def token_provider(options: ConnectionOptions, scope: str) -> Callable[[], Awaitable[str]]:
    require_extra("azure", "azure", "azure.identity")
    from azure import identity
    from azure.core.exceptions import AzureError, ClientAuthenticationError

    logging.getLogger("azure").addHandler(logging.NullHandler())  # It logs each error that it also raises.
    given, turn = options.variables, asyncio.Lock()
    credential: identity.ClientAssertionCredential | identity.DefaultAzureCredential
    is_workflow = {"AZURE_TENANT_ID", "AZURE_CLIENT_ID", "ACTIONS_ID_TOKEN_REQUEST_URL"} <= given.keys()
    if is_workflow and not _OWN_SECRETS & given.keys():
        # azure/login signs in the runner's az command, which an action's container does not have.
        credential = identity.ClientAssertionCredential(
            given["AZURE_TENANT_ID"], given["AZURE_CLIENT_ID"], lambda: identity_token(given, _AUDIENCE)
        )
    else:
        credential = identity.DefaultAzureCredential()
    fetch = identity.get_bearer_token_provider(credential, scope)

    async def token() -> str:
        try:
            async with turn:
                return await asyncio.to_thread(fetch)
        except ClientAuthenticationError as error:
            raise cannot_sign_in(options.model, error) from error
        except AzureError as error:
            fault = from_transport(error)
            fault.maybe_billed = False
            raise fault from error

    return token
