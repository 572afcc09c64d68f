"""Servers that do not split a model's reasoning off leave it at the start of the reply. It is never the answer."""

import re

from expertbank.llm.models import Request

_MODELS_OWN = {
    "<think>": "</think>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
# Prompts also ask for these, as a format that their application reads.
_PLAIN_WORDS = {f"<{word}>": f"</{word}>" for word in ("thinking", "thought", "reasoning")}


def without_reasoning(text: str, request: Request) -> str | None:
    """None when the reasoning never ends."""

    def is_mentioned(word: str) -> bool:
        return any(word in each for each in (request.system, *(message.content for message in request.messages)))

    start, skipped = len(text) - len(text.lstrip()), False
    while opening := next((tag for tag in (*_MODELS_OWN, *_PLAIN_WORDS) if text.startswith(tag, start)), None):
        if opening in _PLAIN_WORDS and (is_mentioned(opening) or is_mentioned(f"{opening[1:-1]} tag")):
            break
        if not (end := re.compile(re.escape((_MODELS_OWN | _PLAIN_WORDS)[opening]) + r"\s*").search(text, start)):
            return None
        start, skipped = end.end(), True
    if skipped:
        return text[start:]
    # Some chat templates write the opening tag themselves, so the reply has only the closing one.
    before, closing, after = text.partition("</think>")
    return after.lstrip() if closing and "<think>" not in before and not is_mentioned(closing) else text
