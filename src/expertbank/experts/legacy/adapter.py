"""Finding legacy experts, and asking one for its opinion."""

import functools
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from expertbank.experts.expert import BaseExpert, Definition, Header
from expertbank.experts.legacy.process import MOST_CALLS, NoOpinion, Serve, files_for, laid_out, run_expert
from expertbank.files.tree import Tree
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted, NoAnswer
from expertbank.llm.models import Message, Model, Request
from expertbank.prompts.reading import BadPrompt, from_turns, mapping
from expertbank.prompts.variables import as_text

ATTEMPTS = 3
_ACCEPTS = {"APPROVE": True, "NEUTRAL": True, "REQUEST_CHANGES": False, "REJECT": False}


@dataclass(frozen=True)
class Opinion:
    recommendation: str
    report: str
    improvement: Any
    metrics: Any

    @property
    def accepts(self) -> bool:
        return _ACCEPTS[self.recommendation]


class LegacyExpertAdapter(BaseExpert):
    """An `experts/<domain>-expert.js` or `.py`. `tree` must be trusted, since that file is run."""

    def __init__(self, definition: Definition, tree: Tree) -> None:
        super().__init__(definition)
        self._tree = tree

    @functools.cached_property
    def files(self) -> dict[str, bytes]:
        return files_for(self._tree, self.definition.path)

    async def evaluate_prompts(self, old: str, new: str, serve: Serve, seconds: float) -> Opinion:
        """`old` is empty for a new file. Raises `NoOpinion`."""
        with laid_out(self.files) as root:
            result = mapping(await run_expert(root, self.definition.path, {"old": old, "new": new}, serve, seconds))
        recommendation = re.sub(r"[ -]", "_", str(result.get("recommendation")).strip().upper())
        if recommendation not in _ACCEPTS:
            raise NoOpinion(f"recommended {result.get('recommendation')!r:.40}, not one of {', '.join(_ACCEPTS)}")
        report = as_text(result.get("report") or "").encode(errors="replace").decode()
        return Opinion(recommendation, report, result.get("improvement"), result.get("metrics"))


def legacy_definition(path: str, domain: str, source: str, bundled: Definition | None) -> Definition | None:
    """Read from the source without running it. None for a Python file that only has such a name."""
    if path.lower().endswith(".py") and not re.search(r"evaluate_?prompts", source, re.IGNORECASE):
        return None
    name = _exported("name", source) or f"{domain.replace('-', ' ').title()} Expert"
    description = _exported("description", source) or ""
    # Where it replaces a bundled expert, the same prompts should still find it.
    header = bundled.header if bundled else Header(name=name, domain=domain)
    header = header.model_copy(update={"name": name, "description": description or header.description, "metrics": {}})
    return Definition(header, bundled.standards if bundled else f"You are the {name}. {description}".strip(), path)


def _exported(key: str, source: str) -> str | None:
    """Scenarios have names and descriptions too, so this takes the one that stands nearest to `domain`."""

    def texts(name: str) -> list[re.Match[str]]:
        return list(re.finditer(rf"""\b{name}["']? *[:=] *(["'`])((?:\\.|(?!\1).){{1,300}})\1""", source, re.I))

    anchor = next((match.start() for match in texts("domain")), 0)
    nearest = min(texts(key), key=lambda match: abs(match.start() - anchor), default=None)
    return re.sub(r"\\(.)", r"\1", nearest[2]).strip() if nearest else None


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
