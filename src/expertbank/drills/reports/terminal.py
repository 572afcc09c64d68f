"""Feedback in the terminal."""

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from expertbank.drills.feedback import MISQUOTED, Improvement, band_of
from expertbank.drills.prose import to_plain
from expertbank.drills.result import DrillResult
from expertbank.safety.escaping import log_text


def show(result: DrillResult, console: Console) -> None:
    def say(text: str, style: str = "", indent: int = 0) -> None:
        console.print(Padding(Text(log_text(text), style), (0, 0, 0, indent), expand=False))

    if not (feedback := result.feedback):
        console.print(log_text(result.reason), soft_wrap=True)
        return
    colour, words = band_of(feedback.overall_score)
    say(f"{feedback.overall_score}/10  {words}: {result.drill.title}", f"bold {colour}")
    for caveat in result.caveats:
        say(caveat, "dim")
    for heading, points, when_empty in (
        ("Strengths", feedback.strengths, "None yet."),
        ("Improvements", feedback.improvements, feedback.in_place_of_improvements),
    ):
        console.print(f"\n{heading}", style="bold")
        if not points:
            say(when_empty, indent=2)
        for point in points:
            say(to_plain(point.title), "dark_orange" if isinstance(point, Improvement) else "green", 2)
            say(point.description, indent=4)
            if point.quote or point.misquoted:
                say(point.quote or MISQUOTED, "dim", 6)
            if isinstance(point, Improvement) and point.suggestion:
                say(f"Try: {point.suggestion}", indent=4)
    console.print("\nPractise next", style="bold")
    say(feedback.summary_for_next_drill, indent=2)
    if result.feedback_file_path:
        console.print(log_text(f"\nSaved to {result.feedback_file_path}"), soft_wrap=True)
