"""Asking a model about pictures, and going on without them when it takes none."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted, NoAnswer
from expertbank.llm.models import Image, Message, Model, Request
from expertbank.llm.structured import Shape


@dataclass
class Viewer:
    client: ModelClient
    model: Model
    _refused: bool = False

    @property
    def sees(self) -> bool:
        return not (self._refused or self.model.is_local)

    async def ask(
        self,
        system: str,
        prompt: str,
        pictures: Mapping[str, bytes],
        shape: type[Shape],
        effort: Literal["low", "medium"],
        sample: int = 0,
        objection: Callable[[Shape], str | None] | None = None,
    ) -> Shape:
        """`pictures` are JPEGs by their captions."""

        async def ask(images: tuple[Image, ...]) -> Shape:
            request = Request(self.model, system, (Message("user", prompt, images),), effort=effort, sample=sample)
            return await self.client.structured(request, shape, objection=objection)

        if not (pictures and self.sees):
            return await ask(())
        try:
            return await ask(tuple(Image(base64.b64encode(data).decode(), name) for name, data in pictures.items()))
        except NoAnswer as failure:
            if isinstance(failure, Halted) or "rejected the request" not in str(failure):
                raise
        # No server says in a standard way that it takes no pictures. It does if the same words pass without them.
        reply = await ask(())
        self._refused = True
        return reply
