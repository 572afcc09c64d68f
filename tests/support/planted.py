"""A prompt of 30 instructions and 20 scenarios, with a stand-in model whose need for each instruction is planted."""

import random
import threading
from collections import Counter

from tests.support import shop, writer

INSTRUCTIONS, SCENARIOS = 30, 20
PROTECTED, UNPROTECTED = 12, 10


class Planted:
    """`sound` and `broken` are the ranges of a scenario's pass rate, with and without what it needs.

    `alike` is the share of scenarios that use the words of an instruction that they need. The rest use another's.
    """

    def __init__(self, seed, sound=(0.85, 1), broken=(0, 0.1), alike=2 / 3):
        rng = random.Random(seed)
        self._seed, self._asked, self._lock = seed, Counter(), threading.Lock()
        topics = [f"topic{number}" for number in range(INSTRUCTIONS)]
        self.lines = {topic: f"{topic}: fact{number}x" for number, topic in enumerate(topics)}
        rng.shuffle(topics)
        protected, matter = topics[:PROTECTED], topics[: PROTECTED + UNPROTECTED]
        self.truth = {
            self.lines[each]: "protected" if each in protected else "unprotected" if each in matter else "no-effect"
            for each in topics
        }
        # Two scenarios need nothing, four need two instructions, and half of the protected ones are needed twice.
        needs = [[protected[number % PROTECTED]] for number in range(SCENARIOS - 2)] + [[], []]
        for each in needs[:4]:
            each.append(rng.choice([other for other in protected if other not in each]))
        rng.shuffle(needs)
        self._needs = {}
        for number, needed in enumerate(needs):
            others = [each for each in topics if each not in needed]
            self._needs[f"Case {number}, on {needed[0] if needed and rng.random() < alike else rng.choice(others)}"] = (
                needed
            )
        scenarios = [{"name": it, "input": it, "assert": [{"type": "contains", "value": "Done"}]} for it in self._needs]
        self.files = {
            shop.PATH: "".join(f"{line}\n" for line in self.lines.values()),
            shop.SUITE: {"prompts": [shop.PATH], "scenarios": scenarios},
        }
        self._needs |= {each: [each] * (each in matter) for each in topics}
        self._rates = {question: (rng.uniform(*sound), rng.uniform(*broken)) for question in self._needs}

    def answer(self, call):
        with self._lock:  # The noise must not depend on which call arrives first.
            self._asked[key := (call.system, call.user)] += 1
            chance = random.Random(f"{self._seed} {key} {self._asked[key]}").random()
        is_broken = any(self.lines[each] not in call.system for each in self._needs[call.user])
        return self.lines.get(call.user, "Done") if chance < self._rates[call.user][is_broken] else "Sorry"

    def install(self, model):
        model.respond, model.write_scenarios = self.answer, writer.respond

    def sorted_rightly(self, instructions):
        return sum(self.truth[each["quote"]] == each["status"] for each in instructions) / INSTRUCTIONS
