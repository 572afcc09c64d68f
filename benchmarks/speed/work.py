"""The work that every tool is given, and the rows in which it is given."""

import itertools
from dataclasses import dataclass
from typing import Literal

MODEL = "claude-sonnet-5-6"
RUBRIC = "It says where the order is and when it will arrive."
PROMPT_BYTES = 6000
SIDES = ("base", "head")

OURS = "expertbank"
EVERYONE = (OURS, "promptfoo", "inspect", "pydantic-evals")
WITH_A_CACHE = (OURS, "promptfoo", "inspect")


@dataclass(frozen=True)
class Work:
    scenarios: int
    concurrency: int | None = None
    """None leaves every setting at the tool's default."""
    head_edition: int = 1
    cached: bool = False
    """Turn the reply cache on where that is not the default."""
    steps: int = 0
    """The tool calls that an agent makes, one after another, before each answer."""

    @property
    def prompts(self):
        return {"base": _prompt("base", 1), "head": _prompt("head", self.head_edition)}

    @property
    def tools(self):
        return [f"step_{number}" for number in range(1, self.steps + 1)]

    @property
    def questions(self):
        return [f"Where is order #{number}, and when will it arrive?" for number in range(self.scenarios)]


@dataclass(frozen=True)
class Row:
    title: str
    scenarios: int
    latency: float
    concurrency: int | None
    tools: tuple[str, ...]
    cache: Literal["empty", "full", "base"] = "empty"
    """Which replies an earlier run has left behind."""
    steps: int = 0

    @property
    def paid_sides(self):
        return {"empty": SIDES, "full": (), "base": ("head",)}[self.cache]

    @property
    def floor(self):
        """The least time that any tool could take: steps, answer and judgement each wait for the one before."""
        return (self.steps + 2) * self.latency if self.paid_sides else 0.0


ROWS = {
    "defaults": Row("50 scenarios, 1 s a reply, everyone's defaults", 50, 1.0, None, EVERYONE),
    "500": Row("500 scenarios, no latency, concurrency 32", 500, 0.0, 32, EVERYONE),
    "rerun": Row("Unchanged re-run of the 50", 50, 1.0, None, WITH_A_CACHE, "full"),
    "head": Row("Only head edited, 50 scenarios, no latency", 50, 0.0, None, WITH_A_CACHE, "base"),
    "5000": Row("5,000 scenarios, no latency, concurrency 32", 5000, 0.0, 32, (OURS,)),
    "start": Row("Start-up: 1 scenario, no latency", 1, 0.0, None, (OURS,)),
    "agent": Row("An agent: 50 scenarios of 5 steps, 1 s a reply", 50, 1.0, None, (OURS,), steps=5),
}


def _prompt(side, edition):
    """The stand-in repeats the edition in its answers, so no answer is shared between two prompts."""
    text = f"You answer customers of a bike shop, by the handbook in its edition {side}-{edition}.\n\n"
    topics = itertools.cycle(("returns", "delivery", "repairs", "warranty", "payment", "sizing", "parts"))
    for number, topic in enumerate(topics, 1):
        if len(text) >= PROMPT_BYTES:
            break
        text += f"{number}. For a question on {topic}, give the rule on page {number} first, then the next step.\n"
    return text
