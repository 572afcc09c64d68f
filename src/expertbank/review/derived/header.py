"""Edits to front matter that change what a host does, though no word of the prompt changes."""

import re
from dataclasses import dataclass
from typing import Any

from expertbank.prompts.catalogue import description_of, is_hosted
from expertbank.prompts.variables import as_text
from expertbank.targets.target import Target

DESCRIPTION = "description"

_PERMISSIONS = ("tools", "allowed-tools")
_SHAPES = ("output", "outputs", "jsonschema", "responseformat", "response_format")
_ACTING = (
    *_PERMISSIONS,
    *(
        "disallowedtools",
        "permission",
        "permissions",
        "permissionmode",
        "hooks",
        "mcpservers",
        "skills",
        "disable-model-invocation",
    ),
    *("applyto", "globs", "paths", "alwaysapply"),
    *_SHAPES,
)
# These are for people, or are the prompt and its tests themselves.
_IDLE = (
    *("name", "title", "description", "version", "author", "authors", "license", "tags", "metadata", "color"),
    *("argument-hint", "domain", "model", "messages", "system", "testdata", "evaluators", "config", "modelparameters"),
    *("when_to_use", "when-to-use"),
)
_ITEM = re.compile(r"[^\s,\[\]\"'(]+(?:\([^)]*\))?")


@dataclass(frozen=True)
class HeaderChange:
    key: str
    old: str
    new: str
    line: int
    acts: bool = True
    """False for a setting such as temperature, which changes no instruction."""
    widens: bool = False
    """It lets the assistant use a tool that it could not use before."""
    is_sent: bool = False
    """It is a part of each request, so that any scenario tries it."""


def header_changes(base: Target, head: Target) -> list[HeaderChange]:
    old, new = (_fields_of(side) for side in (base, head))
    is_chosen = any(is_hosted(side.path, side.header) for side in (base, head))
    settings = [key for key in (*old, *new) if key not in _IDLE] + ["model"] * (base.model == head.model)
    changes = []
    for key in dict.fromkeys([*[DESCRIPTION] * is_chosen, *_ACTING, *settings]):
        if _meaning(key, old.get(key)) != _meaning(key, new.get(key)):
            side = base if key in old else head
            found = re.search(rf"(?im)^\W*{re.escape(key)}\b", side.text)
            line = side.place_of(side.text.count("\n", 0, found.end()) if found else 0)[1]
            texts = (" ".join(as_text(fields[key]).split()) if key in fields else "" for fields in (old, new))
            acts, widens = key in (DESCRIPTION, *_ACTING), _widens(key, old.get(key), new.get(key))
            is_sent = key in _SHAPES or (key == "tools" and bool(base.tools() or head.tools()))
            changes.append(HeaderChange(key, next(texts), next(texts), line, acts, widens and not is_sent, is_sent))
    return changes


def _fields_of(target: Target) -> dict[str, Any]:
    """Without the settings that are sent, since scenarios try those. Prompty keeps its settings under `model`."""
    sent = target.settings.keys() - target.unsent.keys()
    named = {"model": target.named_model} if isinstance(target.header.get("model"), dict) else {}
    fields = {key: value for key, value in {**target.settings, **target.header, **named}.items() if key not in sent}
    if description := description_of(target.header):
        fields[DESCRIPTION] = description
    if "tools" in fields and (tools := target.tools()):  # What they say is tested with the prompt's own sentences.
        fields["tools"] = [each.name for each in tools]
    return fields


def _meaning(key: str, value: Any) -> object:
    """A list reads the same with commas, in brackets or a line an item."""
    is_list = isinstance(value, str) or (isinstance(value, list) and all(isinstance(each, str) for each in value))
    if key in (*_PERMISSIONS, "disallowedtools", "applyto", "globs", "paths") and is_list:
        return frozenset(_ITEM.findall(value if isinstance(value, str) else ",".join(value)))
    return value.split() if isinstance(value, str) else value


def _widens(key: str, old: Any, new: Any) -> bool:
    before, after = (each if isinstance(each := _meaning(key, side), frozenset) else None for side in (old, new))
    if key.startswith("permission") or (key == "tools" and (isinstance(old, dict) or isinstance(new, dict))):
        return True  # Each host writes these its own way, so any change may allow more.
    if key == "tools":  # An agent that lists none has them all.
        return before is not None and (new is None or bool(after and after - before))
    if key == "disallowedtools":
        return bool(before and before - (after or frozenset()))
    return key == "allowed-tools" and bool(after and after - (before or frozenset()))
