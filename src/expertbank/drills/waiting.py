"""How long someone waits for the model, and what they are told when nothing comes of it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from expertbank.llm.client import ModelClient
from expertbank.llm.failures import NoAnswer, Outage
from expertbank.llm.models import Model


def longest_wait(client: ModelClient, model: Model) -> float | None:
    """In seconds. A local model is as slow as its machine, so it has no limit."""
    return None if model.is_local else client.options.timeout


@contextlib.asynccontextmanager
async def waiting_for(client: ModelClient, model: Model) -> AsyncIterator[None]:
    """One limit for all the calls inside, retries included, so that it is the wait that a person really has."""
    seconds = longest_wait(client, model)
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError as error:
        raise Outage(f"the model did not answer within {seconds:g} seconds") from error
    except NoAnswer as failure:
        if "could not be used, twice" in str(failure):  # The rest is a validator's message, meant for the model.
            raise NoAnswer("the model's reply was incomplete or in the wrong form, twice") from failure
        raise
