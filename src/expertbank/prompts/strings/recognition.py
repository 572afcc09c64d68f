"""Which of a file's strings are prompts, by what they say, what they are called and where they go."""

import re
from dataclasses import dataclass

from expertbank.prompts import signs
from expertbank.prompts.strings.pieces import words_of
from expertbank.prompts.strings.values import String

_CAMEL = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|\W+")
_SYSTEM = re.compile(r"(^|_)(sys|system|developer)_?(prompt|instruction|role|template)s?(_|$)")
_LIKELY = re.compile(
    r"(^|(?<!_for)(?<!_from)(?<!handle)_)(prompts?|backstory|persona)(_|$)|(^|_)system(_message|_msg)?$"
)
_POSSIBLE = re.compile(r"(^|_)(instructions?|template|rules|guidelines|preamble|reminder|system)(_|$)")
_USER = re.compile(r"(^|_)(user|human)(_(prompt|message|template))*$")
_SENTENCE = re.compile(r"\w[.!](\s|$)|。")
_SHOWN = re.compile(
    r"(^|_)(help|usage|description|desc|label|title|placeholder|tooltip|hint|error|err|warning|doc|docs|epilog|summary"
    r"|name|url|path|key|sql|html|css|regex|pattern|subtitle|caption|reason|notice|deprecated|comment|run)$"
)


@dataclass(frozen=True)
class Setting:
    """What a file as a whole says about its strings."""

    is_among_prompts: bool
    mentions_models: bool
    needs_names: bool = False
    """It is a table of data, in which anything can be quoted."""


def snake(name: str) -> str:
    return _CAMEL.sub("_", name).lower()


def role_by_name(string: String) -> str:
    name = snake(string.path[-1]) if string.path else ""
    return "user" if _USER.search(name) else "system" if re.search(r"(^|_)(system|sys)(_|$)", name) else ""


def is_prose(string: String, least: int) -> bool:
    text = words_of(string.pieces)
    return not string.is_aside and signs.word_count(text) >= least and not signs.is_for_others(text)


def is_fragment(string: String, is_for_models: bool) -> bool:
    """In a module of prompts, any sentence is likely to be sent. They may also be the prompts of a terminal."""
    if string.role == "assistant":
        return False
    if string.is_constant and not _is_shown(string) and _SENTENCE.search(words_of(string.pieces)):
        return is_prose(string, least=3)
    return is_for_models and is_prose(string, least=25 if _is_shown(string) else 8)


def is_prompt(string: String, setting: Setting) -> bool:
    text = words_of(string.pieces)
    if (words := signs.word_count(text)) < 2 or string.role == "assistant":
        return False
    if string.is_sent and string.role == "system":
        return setting.mentions_models or not signs.is_for_others(text)
    if string.is_aside or words < 3:
        return False
    labels = [label for label in map(snake, (*string.labels, *string.path[-1:])) if not _SHOWN.search(label)]
    if any(map(_SYSTEM.search, labels)):
        return True
    if string.is_sent and (string.partner or signs.orders_in(text) or (setting.mentions_models and words >= 4)):
        return not setting.needs_names or bool(string.partner)
    if signs.is_for_others(text):
        return False
    if any(map(_LIKELY.search, labels)) and not _is_shown(string) and _lives_up_to_its_name(string, text, setting):
        return True
    return not setting.needs_names and _says_so(string, text, labels, setting)


def _is_shown(string: String) -> bool:
    return bool(string.path and _SHOWN.search(snake(string.path[-1])))


def _lives_up_to_its_name(string: String, text: str, setting: Setting) -> bool:
    """A prompt is also what a terminal or a dialog asks a person."""
    words = signs.word_count(text)
    if signs.orders_in(text) or signs.has_persona(text[:400]):
        return True
    if words < 15 and text.rstrip().endswith(("?", ":", ">", "...")) and not _SENTENCE.search(text.rstrip()[:-3]):
        return False
    in_context = setting.mentions_models or setting.is_among_prompts or string.partner
    return words >= 12 or bool(_SENTENCE.search(text) or (in_context and words >= 4))


def _says_so(string: String, text: str, labels: list[str], setting: Setting) -> bool:
    """The less its name says, the more its words must."""
    words, in_context = signs.word_count(text), setting.mentions_models or setting.is_among_prompts
    if signs.has_persona(text[:400]) and (in_context or words >= 8 or signs.opens_with_a_role(text)):
        return True
    if _is_shown(string) or words < 7:
        return False
    if signs.opens_with_a_role(text):
        return True
    around = [snake(name) for name in string.path[-3:]]
    if any(map(_POSSIBLE.search, labels)) or any(map(_LIKELY.search, around)):
        return signs.orders_in(text) >= (1 if in_context else 2)
    return signs.orders_in(text) >= (2 if in_context else 3)
