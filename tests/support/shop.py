"""A small prompt, its scenarios, and a stand-in model that knows only what its prompt says."""

import json
import re

FACTS = {"returns": "45 days", "delivery": "4 working days", "warranty": "7 years", "workshop": "Portland"}
PATH = "prompts/shop.md"
SUITE = "test-scenarios/shop-tests.json"
SETTINGS = ".github/expertbank.yml"


def prompt(without=(), opening="You answer for a bike shop.", facts=FACTS):
    return opening + "\n" + "".join(f"{topic}: {fact}\n" for topic, fact in facts.items() if topic not in without)


TIDIED = prompt(opening="You answer for a friendly bike shop.")


def scenario(topic, facts=FACTS, **extra):
    return {"name": topic, "input": topic, "assert": [{"type": "contains", "value": facts[topic]}], **extra}


def suite(*scenarios, facts=FACTS):
    return {"prompts": ["prompts/*.md"], "scenarios": list(scenarios) or [scenario(each, facts) for each in facts]}


def files(*scenarios):
    return {PATH: prompt(), SUITE: suite(*scenarios)}


def scenarios(refund="45 days", **more):
    """A scenario file's text. Each of `more` is a scenario's name, with its question and the fact that it wants."""
    asked = {"refund window": ("returns", refund), **{each: (each, FACTS[each]) for each in ("delivery", "warranty")}}
    listed = [scenario(topic, {topic: fact}, name=name) for name, (topic, fact) in (asked | more).items()]
    return json.dumps(suite(*listed), indent=2)


# A repository, and two pull requests to it.
SCENARIOS_PATH = SUITE
PROMPT = prompt(facts=FACTS | {"returns": "within 45 days"})
FILES = {PATH: PROMPT, SUITE: scenarios()}
HARMLESS = {PATH: PROMPT + "Be brief.\n"}
BREAKING = {PATH: PROMPT.replace("45 days", "30 days")}


def answer(call):
    """The rest of the prompt's line that starts with the question."""
    line = re.search(rf"^{re.escape(call.turns[-1][1])}: (.*)$", call.system, re.MULTILINE)
    return f"It is {line[1]}." if line else "I do not know."


def fenced(call, label):
    return re.search(rf"<(untrusted-{label}-\w+)>\n(.*?)\n</\1>", call.user, re.DOTALL)[2]


def findings(call, met):
    """A judge's reply that marks every criterion alike, with a real quote."""
    finding = {"quote": fenced(call, "answer")[:40], "explanation": "Seen in the answer.", "met": met}
    return dict.fromkeys(call.fields, finding)


def judge(call):
    """Everything applies, and any answer but "I do not know" meets its criteria."""
    if "out_of_scope" in call.fields:
        return {"quote": "", "out_of_scope": []}
    return findings(call, "I do not know" not in fenced(call, "answer"))


def answer_or_judge(call):
    return judge(call) if call.schema else answer(call)


def outcomes(file):
    return {each["name"]: each["outcome"] for each in file["scenarios"]}
