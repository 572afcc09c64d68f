"""Runs an agent's tool loop through each HTTP provider, against a real model that llama.cpp's server serves."""

import json
import secrets
import sys
import tempfile
from pathlib import Path

from scripts.check_providers import llama_server, review
from tests.support.repository import Repository

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
PROMPT = "Look the order up with find_order. Once you have its result, answer in one plain sentence that gives {}."


def suite(parcel):
    """The model cannot guess the number, so an answer that gives it has read the result."""
    tool = {
        "name": "find_order",
        "description": "Finds an order.",
        "parameters": {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]},
        "results": [{"arguments": {"order": 7}, "result": f"The parcel number is {parcel}."}],
        "error": "The order is on hold.",
    }

    def scenario(name, order, *checks):
        called = {"type": "tool-call", "value": {"name": "find_order", "arguments": {"order": order}}}
        question = f"What is the parcel number of order {order}?"
        return {
            "name": name,
            "input": question,
            "max-steps": 2,
            "assert": [called, *checks],
        }

    scenarios = [
        scenario("a result", 7, {"type": "contains", "value": parcel}),
        # So small a model may retry up to the step limit. What is checked is that the server takes an error.
        scenario("an error", 9),
    ]
    return {"prompts": ["prompts/orders.md"], "tools": [tool], "scenarios": scenarios}


def check(folder, url, provider):
    done = review(folder, url, provider)
    if not done.stdout:
        sys.exit(f"{provider}: the review ended with exit code {done.returncode}.\n{done.stderr}")
    result = json.loads(done.stdout)
    for scenario in result["files"][0]["scenarios"]:
        shown = max(scenario["base"], scenario["head"], key=lambda side: not side["problem"])
        met_an_error = any(use["is_error"] for step in shown["steps"] for use in step)
        if not (met_an_error if scenario["name"] == "an error" else shown["steps"] and not shown["problem"]):
            sys.exit(f"{provider}: neither side got through '{scenario['name']}'.\n{done.stdout}")
        calls = "; ".join(f"{use['tool']} {use['arguments']}" for step in shown["steps"] for use in step)
        print(f"{provider}, {scenario['name']}: {calls}, then: {shown['answer']}")
    print(f"{provider}: {result['reason']} {result['usage']['requests']} requests.", flush=True)


def main():
    template = Path(__file__).with_name("tools_template.jinja")
    options = ("--jinja", "--chat-template-file", template, "--ctx-size", "2048", "--temp", "0")
    with llama_server(MODEL, *options) as url, tempfile.TemporaryDirectory() as folder:
        repository = Repository(Path(folder, "shop"))
        files = {
            "prompts/orders.md": PROMPT.format("the number"),
            "test-scenarios/orders-tests.json": suite(str(1000 + secrets.randbelow(9000))),
            ".github/expertbank.yml": "probes: false\ntimeout: 900\npatience: 900\nmax-tokens: 60",
        }
        repository.commit(files)
        repository.write({"prompts/orders.md": PROMPT.format("that number")})
        for provider in ("openai", "anthropic"):
            check(repository.root, url, provider)


if __name__ == "__main__":
    main()
