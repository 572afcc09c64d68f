"""Feedback in the terminal."""

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from expertbank.drills.feedback import Improvement, band_of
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
    for heading, points in (("Strengths", feedback.strengths), ("Improvements", feedback.improvements)):
        console.print(f"\n{heading}" if points else f"\n{heading}: none", style="bold")
        for point in points:
            say(point.title, "dark_orange" if isinstance(point, Improvement) else "green", 2)
            say(point.description, indent=4)
            if isinstance(point, Improvement):
                say(f"Try: {point.suggestion}", indent=4)
    console.print("\nPractise next", style="bold")
    say(feedback.summary_for_next_drill, indent=2)
    if result.feedback_file_path:
        console.print(log_text(f"\nSaved to {result.feedback_file_path}"), soft_wrap=True)
