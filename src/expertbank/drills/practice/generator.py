"""Asking a model for the next drill."""

from collections.abc import Sequence
from secrets import randbits
from typing import Annotated, Literal

from pydantic import Field

from expertbank.drills.drill import Drill, Position, Text, describe_position
from expertbank.drills.waiting import waiting_for
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Message, Model, Request
from expertbank.safety.fencing import SECURITY_RULES, fence
from expertbank.safety.guardrails import refuse_secrets
from expertbank.safety.redaction import redact

_TITLES_REMEMBERED = 20

INSTRUCTIONS = f"""\
You write practice drills for technical interviews. Write one that suits the company and the role, and that can be \
solved in about 20 minutes in a single text box, with no files, network or third-party packages.

Reply with JSON:
- title: a few words.
- type: coding, debugging (the starter code holds the bugs) or system_design (answered in prose).
- language: that of the starter code, the usual one for the role; empty for system_design.
- description: the situation and the task, with one worked example. Plain text, with code in backticks.
- requirements: 3 to 6 statements, each of which can be checked by reading a solution.
- starter_code: the signatures to fill in, or the faulty code. Never the answer.

When weak areas are given, the drill must be impossible to do well without practising them.

{SECURITY_RULES}"""


class _ShortDrill(Drill):
    """Bounds that a small model's grammar enforces, so that it ends before it is cut off."""

    title: Text = Field(max_length=60)
    type: Literal["coding"]
    language: Literal["python"]
    description: Text = Field(max_length=600)
    requirements: list[Annotated[Text, Field(max_length=160)]] = Field(min_length=2, max_length=4)
    starter_code: str = Field(max_length=400)


async def generate_drill(
    client: ModelClient, model: Model, position: Position, weak_areas: str = "", earlier_titles: Sequence[str] = ()
) -> Drill:
    parts = [describe_position(position)]
    if earlier_titles:
        titles = "\n".join(earlier_titles[-_TITLES_REMEMBERED:])
        parts.append(f"Drills already done, which must not be repeated:\n{fence('titles', titles)}")
    if weak_areas.strip():
        parts.append(f"Weak areas, from the feedback on an earlier solution:\n{fence('weak-areas', weak_areas)}")
    secrets = client.endpoints.secrets
    task = Message("user", redact("\n\n".join(parts), secrets))
    # A draw of its own, or everyone with this role would get the same cached drill.
    request = Request(model, INSTRUCTIONS, (task,), effort="low", sample=randbits(63))
    shape = _ShortDrill if model.is_local else Drill
    async with waiting_for(client, model):
        reply = await client.structured(request, shape, lambda drill: refuse_secrets(drill.texts(), secrets))
    return Drill.model_validate(reply.model_dump())
