"""How this job puts a question to a model."""

from dataclasses import dataclass
from typing import Literal

from expertbank.llm.client import ModelClient
from expertbank.llm.models import Message, Model, Request
from expertbank.llm.structured import Shape
from expertbank.safety.fencing import SECURITY_RULES


@dataclass(frozen=True)
class Asker:
    client: ModelClient
    model: Model

    async def ask(
        self, system: str, prompt: str, shape: type[Shape], effort: Literal["low", "medium"] = "medium", sample: int = 0
    ) -> Shape:
        """Each question stands alone, so no snapshot outlives its step and the judge never hears the driver."""
        rules = f"{system}\n\n{SECURITY_RULES}"
        request = Request(self.model, rules, (Message("user", prompt),), effort=effort, sample=sample)
        return await self.client.structured(request, shape)
