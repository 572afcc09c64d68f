"""How often noise stops an edit to a prompt with no scenarios, through the whole review and a stand-in model.

Each of a prompt's instructions is followed at a rate of its own, as in benchmarks/verdicts.py, on both sides alike.
"""

import argparse
import asyncio
import random
import re
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks.verdicts import suite
from expertbank.files.tree import Change, Folder
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Endpoints
from expertbank.review import job
from expertbank.review.comparison import Comparison
from expertbank.review.planning import plan_review
from expertbank.settings import Settings
from tests.support import shop, writer
from tests.support.model_server import ModelServer

INSTRUCTIONS = 20
TOPICS = [f"topic {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"[:INSTRUCTIONS]]


def reworded(text, topics):
    for topic in topics:
        text = text.replace(f"{topic}: ", f"{topic}: as ever, ")
    return text


# Each gives head, and what its author says.
EDITS = {
    "one to four instructions reworded": lambda text, rng: (reworded(text, rng.sample(TOPICS, rng.randint(1, 4))), ""),
    "a line added": lambda text, rng: (f"{text}Be kind about {rng.choice(TOPICS)}.\n", ""),
    "one instruction changed, as announced": lambda text, rng: (
        text.replace(f"{(topic := rng.choice(TOPICS))}: fact", f"{topic}: other"),
        f"Change {topic}",
    ),
}


def noisy(seed):
    """Each draw has a seed of its own, so the order in which calls arrive changes nothing."""
    asked = Counter()

    def respond(call):
        if call.schema:
            return writer.answer(call)
        run = re.search(r"shop (\d+)", call.system)[1]
        rng = random.Random(f"{seed} {run}")
        rates = suite(INSTRUCTIONS, rng)
        rng.shuffle(rates)
        asked[call.system, call.user] += 1
        draw = random.Random(f"{seed} {call.system} {call.user} {asked[call.system, call.user]}").random()
        return writer.answer(call) if draw < rates[TOPICS.index(call.user)] else "I do not know."

    return respond


async def measure(edit, runs, seed):
    """How many runs got each verdict."""
    server, rng, verdicts = ModelServer(), random.Random(seed), Counter()
    server.respond, server.write_scenarios = noisy(seed), writer.respond
    endpoints = Endpoints.from_environment({"ANTHROPIC_API_KEY": "stand-in", "ANTHROPIC_BASE_URL": server.url})
    settings = Settings(max_cost=1e6, blame=False, domains={"*": "general"})
    with tempfile.TemporaryDirectory() as folder:
        base, head = (Folder(Path(folder, side)) for side in ("base", "head"))
        async with ModelClient(endpoints, replace(settings.client_options(), cache_dir=None)) as client:
            for run in range(runs):
                text = shop.prompt(opening=f"You answer for shop {run}.", facts=dict.fromkeys(TOPICS, "fact"))
                edited, intent = edit(text, rng)
                for tree, content in ((base, text), (head, edited)):
                    (tree.root / "prompts").mkdir(parents=True, exist_ok=True)
                    (tree.root / shop.PATH).write_text(content)
                comparison = Comparison(base, head, base, [Change(shop.PATH, "modified")], "a", "b", intent=intent)
                verdicts[(await job.review(plan_review(comparison, settings, endpoints), client)).verdict] += 1
                server.calls.clear()
                server.writer_calls.clear()
    server.close()
    return verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    print("| Edit | Runs | Pass | Fail | Inconclusive |\n|---|---|---|---|---|")
    for name, edit in EDITS.items():
        verdicts = asyncio.run(measure(edit, given.runs, given.seed))
        counts = " | ".join(str(verdicts[each]) for each in ("pass", "fail", "inconclusive"))
        print(f"| {name} | {given.runs} | {counts} |", flush=True)


if __name__ == "__main__":
    main()
