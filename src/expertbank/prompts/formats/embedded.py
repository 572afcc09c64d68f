"""A string from code or data, with each variable written as {{name}}, and the other turn that goes with it."""

from expertbank.prompts import variables as placeholders
from expertbank.prompts.part import Frame
from expertbank.prompts.reading import Reading, Rendered, Variables, from_turns

_STYLE = placeholders.DOUBLE_BRACES


def read(path: str, text: str, frame: Frame) -> Reading:
    names = placeholders.unfilled(f"{text}\n{frame.partner}", {}, _STYLE) - frame.literal
    is_users = frame.role == "user" or (not frame.role and not names.isdisjoint(placeholders.QUESTION_NAMES))
    system, user = (frame.partner, text) if is_users else (text, frame.partner)

    def render(variables: Variables) -> Rendered:
        given = {name: variables[name] for name in names & variables.keys()}
        contents = placeholders.fill_each([system, user], given, _STYLE)
        return from_turns(path, zip(("system", "user"), contents, strict=True), names - given.keys())

    return Reading(render, text)
