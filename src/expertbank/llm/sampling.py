"""A prompt's `temperature` and like settings: their spellings, and which of them a model takes."""

import math
import re
from collections.abc import Mapping
from typing import Any

from expertbank.llm.models import PROVIDERS, Model

# A seed is not among them, since it would make every sample the same draw.
_NAMES = {
    "temperature": "temperature",
    "topp": "top_p",
    "topk": "top_k",
    "frequencypenalty": "frequency_penalty",
    "presencepenalty": "presence_penalty",
    "stop": "stop",
    "stopsequences": "stop",
    "maxtokens": "max_tokens",
    "maxoutputtokens": "max_tokens",
    "maxcompletiontokens": "max_tokens",
    "effort": "reasoning_effort",
    "reasoningeffort": "reasoning_effort",
    "verbosity": "verbosity",
}
# A limit that suits one model is spent on thinking by another, and the levels of effort differ.
_FOR_ONE_MODEL = {"max_tokens", "reasoning_effort", "verbosity"}
_NUMBER = re.compile(r"\s*-?\d{0,9}[.,]?\d{1,9}\s*")
_REASONING_GPT = re.compile(r"(^|/)(o\d|gpt-[5-9])(?!.*-chat)")


def name_of(written: str) -> str | None:
    return _NAMES.get(re.sub(r"[-_ ]", "", written.lower()))


def settings_among(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Those keys of a header that are meant for the model."""
    return {key: value for key, value in fields.items() if name_of(key) or key in ("seed", "tool_choice")}


def is_reasoning_gpt(model: Model) -> bool:
    return bool(_REASONING_GPT.search(model.name.lower()))


def sampling_for(model: Model, settings: Mapping[str, Any], written_for_it: bool) -> dict[str, Any]:
    """For `Request.sampling`. `settings` are as a file spells them, and whatever else they hold is left out."""
    taken = _taken_by(model) - (set() if written_for_it else _FOR_ONE_MODEL)
    named = {name: _value(name, value) for key, value in settings.items() if (name := name_of(key)) and name in taken}
    sampling = {name: value for name, value in sorted(named.items()) if value is not None}
    if model.claude_version or PROVIDERS[model.provider].claude:
        if sampling.get("temperature", 0) > 1 and not written_for_it:
            del sampling["temperature"]
        if "temperature" in sampling:  # Claude takes one or the other.
            sampling.pop("top_p", None)
    return sampling


def _taken_by(model: Model) -> set[str]:
    """As far as its name tells. A server that then rejects a setting is asked again without it."""
    if (version := model.claude_version) or PROVIDERS[model.provider].claude:
        randomness = {"temperature", "top_p", "top_k"} if (version or (0, 0)) < (4, 7) else set()
        return {"max_tokens", "stop", *randomness} | ({"reasoning_effort"} if model.takes_effort else set())
    if is_reasoning_gpt(model):
        return set(_FOR_ONE_MODEL)
    return set(_NAMES.values()) - ({"top_k"} if re.match("gpt-|gemini", model.name) else set())


def _value(name: str, written: Any) -> Any:
    """None for what is no such value, as when a header refers to a variable."""
    if name == "stop":
        stops = written if isinstance(written, list) else [written]
        return stops if stops and all(each and isinstance(each, str) for each in stops) else None
    if name in ("reasoning_effort", "verbosity"):
        return written.lower() if isinstance(written, str) and written.isalpha() else None
    if isinstance(written, str) and _NUMBER.fullmatch(written):
        written = float(written.replace(",", "."))
    if type(written) not in (int, float) or abs(written) > 10**9 or math.isnan(written):
        return None
    if name in ("max_tokens", "top_k"):
        return int(written) if written >= 1 else None
    return float(written)
