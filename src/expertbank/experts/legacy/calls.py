"""Answering a legacy expert's `messages.create`. Its model, token limit and sampling settings are not used."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from expertbank.experts.legacy.process import MOST_CALLS, NoOpinion
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted, NoAnswer
from expertbank.llm.models import Message, Model, Request
from expertbank.prompts.reading import BadPrompt, from_turns, mapping

ATTEMPTS = 3


@dataclass
class ModelCalls:
    """For one run. No two runs share a sample, and nor do two calls within a run."""

    client: ModelClient
    model: Model
    max_tokens: int
    run: int
    _asked: Counter[tuple[str, tuple[Message, ...]]] = field(default_factory=Counter)

    async def __call__(self, written: Any) -> dict[str, Any]:
        system, messages, start = read_call(written)
        sample = self.run * MOST_CALLS + self._asked[system, messages]
        self._asked[system, messages] += 1
        request = Request(self.model, system, messages, self.max_tokens, sample=sample)
        for _ in range(ATTEMPTS):
            try:
                return reply_of((await self.client.complete(request)).removeprefix(start), self.model.name)
            except NoAnswer as error:
                failure = error
                if isinstance(error, Halted):
                    break
        raise NoOpinion(f"had a model call fail: {failure}")


def read_call(written: Any) -> tuple[str, tuple[Message, ...], str]:
    """The system prompt, the turns, and the words with which the expert wants the reply to start."""
    fields = mapping(written)
    if unserved := [key for key in ("stream", "tools") if fields.get(key)]:
        raise NoOpinion(f"asks for '{unserved[0]}', and only plain text calls are served")
    if not isinstance(fields.get("messages"), list):
        raise NoOpinion("made a call with no list of messages")
    turns = [(str(turn.get("role")), _text(turn.get("content"))) for turn in map(mapping, fields["messages"])]
    try:
        rendered = from_turns("a call", [("system", _text(fields.get("system"))), *turns])
    except BadPrompt as error:
        raise NoOpinion(f"made {error}") from error
    messages, start = list(rendered.messages), ""
    if messages and messages[-1].role == "assistant":  # Current models take no prefilled reply.
        start = messages.pop().content
    last = messages.pop() if messages else Message("user", "(empty)")  # A new file's old prompt is empty.
    if start:
        last = replace(last, content=f"{last.content}\n\nStart your reply with exactly: {start}")
    return rendered.system, (*messages, last), start


def reply_of(text: str, model: str) -> dict[str, Any]:
    return {
        "id": "msg_legacy",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        # An estimate, since a cached reply has no count.
        "usage": {"input_tokens": 0, "output_tokens": len(text) // 4},
    }


def _text(content: Any) -> str:
    blocks = content if isinstance(content, list) else [content or ""]
    texts = [block.get("text") if isinstance(block, dict) else block for block in blocks]
    if not all(isinstance(text, str) for text in texts):
        raise NoOpinion("sent content that is not text")
    return "\n\n".join(map(str, texts))
