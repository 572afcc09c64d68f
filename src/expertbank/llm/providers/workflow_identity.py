"""The OIDC token by which a GitHub workflow proves who it is, in place of a stored key."""

from collections.abc import Mapping

import httpx2

from expertbank.errors import UserError
from expertbank.llm.failures import TryAgain


def identity_token(variables: Mapping[str, str], audience: str) -> str:
    """Each is short-lived and good for one exchange, so none is kept."""
    address, secret = (variables.get(f"ACTIONS_ID_TOKEN_REQUEST_{part}") for part in ("URL", "TOKEN"))
    if not address or not secret:
        raise UserError("This job has no OIDC token to sign in with. Give it the permission 'id-token: write'.")
    try:
        url = httpx2.URL(address).copy_merge_params({"audience": audience})
        return str(httpx2.get(url, headers={"Authorization": f"Bearer {secret}"}).raise_for_status().json()["value"])
    except (httpx2.HTTPError, ValueError, LookupError) as error:
        raise TryAgain(f"GitHub gave no OIDC token ({type(error).__name__})", maybe_billed=False) from error
