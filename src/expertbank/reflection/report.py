"""A run on the fixed question as a history that reads from top to bottom."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from expertbank.reflection.question import ReflectResult
from expertbank.safety.escaping import log_text
from expertbank.safety.templates import markdown_templates


@dataclass(frozen=True)
class _Step:
    title: str
    text: str
    lists: dict[str, list[str]]


def markdown(result: ReflectResult) -> str:
    template = markdown_templates("expertbank.reflection").get_template("report.md.jinja")
    return template.render(result=result, steps=list(_steps(result)))


def show(result: ReflectResult, console: Console) -> None:
    def indented(text: str, indent: int, style: str = "") -> None:
        console.print(Padding(Text(log_text(text), style), (0, 0, 0, indent), expand=False))

    indented(f"{result.configuration.question}?", 0, "bold")
    for step in _steps(result):
        indented(f"\n{step.title}", 0, "bold cyan")
        if step.text:
            indented(step.text, 2)
        for label, items in step.lists.items():
            if items:
                indented(label, 2, "italic")
                indented("\n".join(f"- {item}" for item in items), 4)
    indented(f"\n{result.verdict.upper()} {result.reason}", 0, "bold")


def _steps(result: ReflectResult) -> Iterator[_Step]:
    for index, draft in enumerate(result.drafts):
        is_final = draft == result.final_answer
        carried = index > 0 and result.reflections[index - 1].reuse_flag
        source = f", {'carried forward by' if carried else 'from'} {draft.source_reflection_id}" if index else ""
        title = f"Draft {index}{source}{' (final answer)' if is_final else ''}"
        yield _Step(title, "" if carried and not is_final else draft.content, {"Changed": draft.improvements_applied})
        for note in result.reflections[index : index + 1]:
            title = f"{note.reflection_id}, on draft {index}{': nothing to change' if note.reuse_flag else ''}"
            lists = {"Strengths": note.strengths, "Gaps": note.gaps, "Action items": note.action_items}
            yield _Step(title, "", {} if carried else lists)
