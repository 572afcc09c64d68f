"""Which of a file's strings are prompts, by what they say, what they are called and where they go."""

import re
from dataclasses import dataclass

from expertbank.prompts import signs
from expertbank.prompts.strings.pieces import words_of
from expertbank.prompts.strings.values import String

_CAMEL = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|\W+")
_SYSTEM = re.compile(r"(^|_)(sys|system|developer)_?(prompt|instruction|role|template)s?(_|$)")
_LIKELY = re.compile(r"(^|_)(prompts?|backstory|persona)(_|$)|(^|_)system(_message|_msg)?$")
_POSSIBLE = re.compile(r"(^|_)(instructions?|template|rules|guidelines|preamble|reminder|system)(_|$)")
_USER = re.compile(r"(^|_)(user|human)(_(prompt|message|template))*$")
_SHOWN = re.compile(
    r"(^|_)(help|usage|description|desc|label|title|placeholder|tooltip|hint|error|err|warning|doc|docs|epilog|summary"
    r"|name|url|path|key|sql|html|css|regex|pattern|subtitle|caption|reason|notice|deprecated|comment|run)$"
)


@dataclass(frozen=True)
class Setting:
    """What a file as a whole says about its strings."""

    is_among_prompts: bool
    mentions_models: bool


def snake(name: str) -> str:
    return _CAMEL.sub("_", name).lower()


def role_by_name(string: String) -> str:
    name = snake(string.path[-1]) if string.path else ""
    return "user" if _USER.search(name) else "system" if re.search(r"(^|_)(system|sys)(_|$)", name) else ""


def is_prose(string: String, least: int) -> bool:
    text = words_of(string.pieces)
    return not string.is_aside and signs.word_count(text) >= least and not signs.is_for_others(text)


def is_prompt(string: String, setting: Setting) -> bool:
    text = words_of(string.pieces)
    if (words := signs.word_count(text)) < 2 or string.role == "assistant":
        return False
    if string.is_sent and string.role == "system":
        return setting.mentions_models or not signs.is_for_others(text)
    if string.is_aside:
        return False
    labels = [snake(label) for label in (*string.labels, *string.path[-1:])]
    is_shown = bool(string.path and _SHOWN.search(snake(string.path[-1])))
    if any(_SYSTEM.search(label) and not _SHOWN.search(label) for label in labels) and words >= 3:
        return True
    if string.is_sent and words >= 4 and (setting.mentions_models or string.partner or signs.orders_in(text)):
        return True
    if words < 4 or signs.is_for_others(text):
        return False
    if signs.has_persona(text[:400]):
        return setting.mentions_models or setting.is_among_prompts or words >= 8 or any(map(_LIKELY.search, labels))
    if is_shown:
        return setting.is_among_prompts and setting.mentions_models and words >= 25
    return _is_called_one(string, labels, words, signs.orders_in(text), setting)


def _is_called_one(string: String, labels: list[str], words: int, orders: int, setting: Setting) -> bool:
    """The less its name says, the more its words must."""
    in_context = setting.mentions_models or setting.is_among_prompts
    if any(_LIKELY.search(label) and not _SHOWN.search(label) for label in labels):
        is_question = words < 15 and words_of(string.pieces).rstrip().endswith(("?", ":", ">"))
        is_constant = any(label.isupper() for label in string.labels)
        return bool(orders or (not is_question and (in_context or is_constant or words >= 12 or string.partner)))
    around = [snake(name) for name in string.path[-3:]]
    if any(map(_POSSIBLE.search, labels)) or any(map(_LIKELY.search, around)):
        return words >= 8 and orders >= (1 if in_context else 2)
    return words >= 12 and orders >= (2 if in_context else 3)
