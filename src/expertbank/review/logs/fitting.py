"""A log holds the prompt as it was filled in. A scenario needs only what was put into it."""

import re
from dataclasses import replace

from expertbank.errors import UserError
from expertbank.llm.models import Message
from expertbank.prompts.reading import Rendered
from expertbank.prompts.variables import ANY_STYLE, as_text
from expertbank.review.logs.rows import Logged
from expertbank.targets.prompt import PromptTarget
from expertbank.targets.target import Target

_BLANK = re.compile("\ue000([^\ue000\ue001]*)\ue001")
# Only the words next to a variable must be the same, since the log may be from an earlier version of the prompt.
_ANCHOR = 24
_PHRASE = re.compile(r"\w[^\n]{19}")
_MOST_PHRASES = 40
_LEAST_SHARED = 0.2


class Form:
    """The prompt, with a blank for each variable."""

    def __init__(self, target: Target) -> None:
        placeholders = (found[found.lastindex or 0] for found in ANY_STYLE.finditer(target.body))
        self.variables = sorted({*target.variables(), *placeholders})
        self._blank, self.slot = Rendered(target.body), None
        if isinstance(target, PromptTarget):
            self.slot = target.prompt.question_slot({})
            try:
                self._blank = target.prompt.render({name: f"\ue000{name}\ue001" for name in self.variables})
            except UserError:  # The template does more with a value than print it.
                self._blank = target.prompt.render({})
        phrases = _PHRASE.findall(_BLANK.sub("\n", self._blank.system))
        self._phrases = phrases[:: len(phrases) // _MOST_PHRASES + 1]

    def is_in(self, text: str) -> bool:
        return sum(each in text for each in self._phrases) >= _LEAST_SHARED * len(self._phrases)

    def fit(self, logged: Logged) -> Logged:
        turns, own = list(logged.turns), self._blank.messages
        values = _filled_in(self._blank.system, logged.system) or {}
        if not own and not logged.system and len(turns) == 1 and self._phrases and self.is_in(turns[0].content):
            # The application sends the prompt as the user's message.
            values = _filled_in(self._blank.system, turns[0].content) or {}
            turns = [] if values else turns
        for message in own:
            found = _filled_in(message.content, turns[0].content) if turns and turns[0].role == message.role else None
            if found is None:
                break
            values, turns = values | found, turns[1:]
        values |= logged.values
        if self.slot and self.slot in values:
            said = Message("user", as_text(values.pop(self.slot)))
            turns = turns if turns and turns[0].role == "user" else [said, *turns]
        return replace(logged, turns=turns, system="", values=values)


def _filled_in(form: str, text: str) -> dict[str, str] | None:
    """What stands in each blank, or None if the text is not of this form."""
    first, *rest = _BLANK.split(form)
    if not rest:
        return {} if first.strip() == text.strip() else None
    values, cursor = {}, 0
    for before, name, after in zip([first, *rest[1::2]], rest[::2], rest[1::2], strict=False):
        opening, closing = before.strip()[-_ANCHOR:], after.strip()[:_ANCHOR]
        if (start := text.find(opening, cursor)) < 0:
            return None
        start += len(opening)
        # What a user typed is in the last blank, and may hold anything, so that one's end is sought from behind.
        is_last = after is rest[-1] and len(after.strip()) <= _ANCHOR
        if (cursor := (text.rfind if is_last else text.find)(closing or ("" if is_last else "\n"), start)) < 0:
            return None
        if not ANY_STYLE.fullmatch(value := text[start:cursor].strip()):
            values[name] = value
    return values
