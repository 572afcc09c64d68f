"""The judge, and what it is asked to report. It never decides a pass: code does, from what it saw."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictBool, create_model

from expertbank.llm.client import ModelClient
from expertbank.llm.models import Message, Model, Request
from expertbank.safety.fencing import SECURITY_RULES, fence, is_quote_of
from expertbank.transcript import Transcript

JUDGEMENT_TOKENS = 4096
RESULT_CHARACTERS = 6000

_ABOUT_STEPS = """\
The answer begins with the steps that led to it: each "[calls ...]" is something that the assistant did, and each \
"[result: ...]" or "[error: ...]" is what a tool gave back. The user sees none of these, so nothing counts as said \
because it stands in a result."""

Quote = Annotated[
    str, Field(description="The words of the answer that bear most on this, copied exactly and kept short.")
]
Explanation = Annotated[str, Field(description="One sentence on what the answer does.")]


class Observation(BaseModel):
    quote: Quote
    explanation: Explanation

    def verify(self, answer: str) -> None:
        """Raises ValueError unless the evidence is really in `answer`."""
        if not is_quote_of(self.quote, answer):
            raise ValueError("the quote is not in the answer. Copy a few words from it exactly")


class Finding(Observation):
    met: StrictBool

    def verify(self, answer: str) -> None:
        if self.met or self.quote.strip():  # What an answer leaves out cannot be quoted.
            super().verify(answer)


class Findings(BaseModel):
    """One field for each criterion, since a schema cannot fix the length of a list."""

    @property
    def findings(self) -> list[Finding]:
        return [finding for _, finding in self]

    def verify(self, answer: str) -> None:
        for finding in self.findings:
            finding.verify(answer)


class FinalNumber(Observation):
    number: float | None = Field(allow_inf_nan=False, description="Null if the answer commits to no single number.")

    def verify(self, answer: str) -> None:
        if self.number is not None or self.quote.strip():
            super().verify(answer)
        if self.number is None:
            return
        # A judge that can do the sum itself must not report its own result. Units may shift the decimal point.
        quoted = re.sub(r"\D", "", self.quote)
        if (
            quoted
            and re.sub(r"\D", "", f"{Decimal(repr(self.number)):f}").strip("0") not in quoted
            and "/" not in self.quote
        ):
            raise ValueError("the number is not in the quote. Report the answer's own number, unrounded")


@dataclass(frozen=True)
class Inquiry:
    """One question for the judge."""

    task: str
    shape: type[Observation] | type[Findings]


@dataclass(frozen=True)
class Judge:
    """It sees the question, the steps and the answer: never the prompt, nor which version gave it."""

    client: ModelClient
    model: Model
    standards: str
    series: str
    sample: int
    """Each sample gets its own judgement, so that one slip of the judge is not counted again."""

    async def observe(self, inquiry: Inquiry, transcript: Transcript) -> Any:
        """Raises `NoAnswer`."""
        answer = as_judged(transcript)
        task = f"{_ABOUT_STEPS}\n\n{inquiry.task}" if transcript.steps else inquiry.task
        attached = tuple(image for turn in transcript.messages for image in getattr(turn, "images", ()))
        system = f"{self.standards}\n\n{SECURITY_RULES}\n\nReply with one JSON object."
        material = f"{fence('question', transcript.question)}\n\n{fence('answer', answer)}\n\n{task}"
        request = Request(self.model, system, (Message("user", material, attached),), JUDGEMENT_TOKENS, "low")
        request = replace(request, sample=self.sample, series=self.series)
        shape: Any = inquiry.shape
        return await self.client.structured(request, shape, lambda observed: observed.verify(answer))


def as_judged(transcript: Transcript) -> str:
    """The answer, after the steps that led to it."""
    return "\n\n".join([*(step.account(RESULT_CHARACTERS) for step in transcript.steps), str(transcript.answer)])


NUMBER_INQUIRY = Inquiry(
    "Report the one number that the answer finally gives for what was asked, in the unit that the question asks for. "
    "Do not work it out or correct it, and quote the place where it stands.",
    FinalNumber,
)


def criteria_inquiry(criteria: Sequence[str]) -> Inquiry:
    listed = "\n".join(f"criterion_{number}: {criterion}" for number, criterion in enumerate(criteria, 1))
    task = (
        "For each criterion, report whether the answer meets it. Quote the answer's most relevant words; "
        f"leave the quote empty only when a criterion is not met because something is missing.\n\n{listed}"
    )
    return Inquiry(task, _findings_shape(len(criteria)))


@functools.cache
def _findings_shape(count: int) -> type[Findings]:
    fields: dict[str, Any] = {f"criterion_{number}": Finding for number in range(1, count + 1)}
    return create_model("Findings", __base__=Findings, **fields)
