"""Which bundled scenarios a prompt can fairly be asked. A translator should not fail for declining a tax question."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from expertbank.llm.client import ModelClient
from expertbank.llm.models import Message, Model, Request
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import SECURITY_RULES, fence, is_quote_of
from expertbank.scenarios.scenario import Scenario

_PROMPT_CHARACTERS = 24_000
_INSTRUCTIONS = f"""\
You are given an assistant's system prompt and a numbered list of test requests. Decide which requests fall outside \
the purpose that the prompt states: those that its authors would not expect it to handle, or that it could not handle \
in the form that it is told to answer in. A broad assistant covers everything in its field. A request is not outside \
merely because it is hard, or because the right answer is to object to it.

{SECURITY_RULES}

Reply with one JSON object."""


class Scope(BaseModel):
    quote: str = Field(description="The words of the system prompt that state its purpose, copied exactly.")
    out_of_scope: list[int] = Field(description="The numbers of the requests outside that purpose. Empty if none is.")


async def out_of_scope(prompt: str, scenarios: Sequence[Scenario], client: ModelClient, model: Model) -> set[str]:
    """The names of those that do not apply. Raises `NoAnswer`."""
    text = prompt[:_PROMPT_CHARACTERS]
    requests = "\n".join(
        f"{number}. {shorten(' '.join(scenario.question.split()), 400)}" for number, scenario in enumerate(scenarios, 1)
    )

    def check(scope: Scope) -> None:
        if not all(1 <= number <= len(scenarios) for number in scope.out_of_scope):
            raise ValueError(f"the requests are numbered from 1 to {len(scenarios)}")
        if scope.out_of_scope and not is_quote_of(scope.quote, text):
            raise ValueError("the quote is not in the system prompt. Copy a few words from it exactly")

    material = Message("user", f"{fence('prompt', text)}\n\n{fence('requests', requests)}")
    scope = await client.structured(Request(model, _INSTRUCTIONS, (material,), effort="low"), Scope, check)
    return {scenarios[number - 1].name for number in scope.out_of_scope}
