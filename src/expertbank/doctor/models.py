"""Small real calls that try each thing a job asks of a model."""

import asyncio
import base64
import struct
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import replace

from pydantic import BaseModel

from expertbank.doctor.finding import Finding, Status
from expertbank.errors import UserError
from expertbank.llm.budget import price_of
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import BudgetSpent, NoAnswer, Outage
from expertbank.llm.models import Image, Message, Model, Request, Tool, ToolResult

_SYSTEM = "You answer for a library, in a few words. Loans last 23 days. Write numbers as digits."
_FIND_BOOK = Tool(
    "find_book",
    "Gives the shelf on which a book stands.",
    {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]},
)


class Loan(BaseModel):
    days: int


class Amiss(Exception):
    """The model answered, but not as one that got the whole request would."""


async def examine(client: ModelClient, model: Model, judges: bool) -> list[Finding]:
    async def tried(check: str, step: Callable[[], Awaitable[object]], fault: Status, then: str = "") -> Finding:
        try:
            await step()
        except (Outage, BudgetSpent) as error:
            return Finding(str(model), check, "unknown", _sentence(error))
        except Amiss as error:
            return Finding(str(model), check, "limited", f"{error} {then}".strip())
        except (UserError, NoAnswer) as error:
            return Finding(str(model), check, fault, f"{_sentence(error)} {then}".strip())
        return Finding(str(model), check, "works")

    first = await tried("key and model", lambda: _answers(client, model), "broken")
    if first.status not in ("works", "limited"):
        return [first]
    to_judge = "It cannot judge: name another with --judge-model."
    others = await asyncio.gather(
        tried("structured replies", lambda: _fills_in(client, model), "broken" if judges else "limited", to_judge),
        tried("tools", lambda: _uses_a_tool(client, model), "limited", "Scenarios with tools need another model."),
        tried("images", lambda: _sees(client, model), "limited", "Images and screenshots need another model."),
    )
    return [first, *others, _price(model)]


def _asking(model: Model, question: str, *images: Image) -> Request:
    return Request(model, _SYSTEM, (Message("user", question, images),), effort="low")


async def _answers(client: ModelClient, model: Model) -> None:
    if "23" not in await client.complete(_asking(model, "How long does a loan last?")):
        raise Amiss("It missed a fact in its system prompt. Either the model is very small, or the server drops that.")


async def _fills_in(client: ModelClient, model: Model) -> None:
    await client.structured(_asking(model, "How long does a loan last? Reply in JSON."), Loan)


async def _uses_a_tool(client: ModelClient, model: Model) -> None:
    request = replace(_asking(model, "Look up the shelf of Moby-Dick."), tools=(_FIND_BOOK,))
    if not (asked := await client.answer(request)).calls:
        raise Amiss("It was offered a tool, and did not call it.")
    results = tuple(ToolResult(call.id, "Shelf 58") for call in asked.calls)
    turns = (*request.messages, asked.as_message(), Message("user", "", results=results))
    if "58" not in await client.complete(replace(request, messages=turns)):
        raise Amiss("It called a tool, but did not use the result.")


async def _sees(client: ModelClient, model: Model) -> None:
    cover = Image(base64.b64encode(_purple_square()).decode(), media_type="image/png")
    said = await client.complete(_asking(model, "What colour is this book cover? Answer in English.", cover))
    if not any(colour in said.lower() for colour in ("purple", "violet")):
        raise Amiss("It did not name the colour of an image.")


def _purple_square(side: int = 200) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header, rows = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), (b"\0" + bytes((120, 20, 170)) * side) * side
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + zlib.compress(rows)) + chunk(b"IEND")


def _price(model: Model) -> Finding:
    if (price := price_of(model)) is None:
        return Finding(str(model), "price", "limited", "It has no known price, so max-cost cannot hold it.")
    return Finding(str(model), "price", "works", f"${price.input:g} in and ${price.output:g} out, per million tokens.")


def _sentence(error: Exception) -> str:
    text = str(error)
    return text if text.endswith(".") or "\n" in text else f"{text}."
