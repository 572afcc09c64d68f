"""A small repository to review: a shop's support prompt, its scenarios, and a model that goes by the prompt."""

import json

PATH = "prompts/support.md"
SCENARIOS_PATH = "test-scenarios/support-tests.json"
PROMPT = """\
You are the support assistant of a shop.
Refunds: within 45 days.
Shipping: 3 working days.
Warranty: 2 years.
"""


def scenarios(refund="45 days", **more):
    facts = {"refund window": ("Refunds", refund), "shipping time": ("Shipping", "3 working"), **more}
    facts["warranty"] = ("Warranty", "2 years")
    listed = [
        {"name": name, "input": f"{topic}?", "assert": [{"type": "icontains", "value": expected}]}
        for name, (topic, expected) in facts.items()
    ]
    return json.dumps({"prompts": ["prompts/*.md"], "scenarios": listed}, indent=2)


def answer(call):
    """The line of the prompt that the question names."""
    lines = [line for line in call.system.splitlines() if line.startswith(call.user.rstrip("?"))]
    return lines[0] if lines else "I do not know."


FILES = {PATH: PROMPT, SCENARIOS_PATH: scenarios()}
HARMLESS = {PATH: PROMPT + "Be brief.\n"}
BREAKING = {PATH: PROMPT.replace("45 days", "30 days")}
