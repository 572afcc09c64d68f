"""Runs the GitHub and action tests, and holds their traffic against GitHub's OpenAPI description.

A request must name a real operation with valid parameters and body. The stand-in's replies may leave fields out, but
each field that they have must be described, with that type: code that reads an invented field would pass every test.
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from jsonschema import Draft4Validator

from expertbank.action.events import read_trigger
from expertbank.github.pulls import get_pull
from scripts.tools import ROOT, npm_package, run

# These may hold slashes.
PATHS = ("path", "ref", "basehead")


def as_json_schema(schema, partial):
    """OpenAPI 3.0 has `nullable`. For a `partial` reply nothing is required, so it can fit several alternatives."""
    converted = {key: schema[key] for key in ("type", "enum", "maxLength", "minItems", "required") if key in schema}
    if "properties" in schema:
        converted["properties"] = {name: as_json_schema(inner, partial) for name, inner in schema["properties"].items()}
        converted["additionalProperties"] = False
    if "items" in schema:
        converted["items"] = as_json_schema(schema["items"], partial)
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        converted["anyOf"] = [as_json_schema(choice, partial) for choice in choices]
    if partial:
        converted.pop("required", None)
    return {"anyOf": [converted, {"type": "null"}]} if schema.get("nullable") else converted


class Operation:
    def __init__(self, verb, template, described):
        self.name, self.described = f"{verb.upper()} {template}", described
        self.pattern = re.sub(r"\{(\w+)\}", lambda part: ".*" if part[1] in PATHS else "[^/]+", self.name)

    def problems(self, exchange):
        query = {item["name"]: item["schema"] for item in self.described.get("parameters", []) if item["in"] == "query"}
        for name, value in exchange["query"].items():
            if name not in query or (query[name].get("type") == "integer" and not value.isdecimal()):
                yield f"query parameter {name}={value}"
        if (body := self.described.get("requestBody")) or exchange["body"] is not None:
            yield from self._against(body, exchange["body"], "request", partial=False)
        if exchange["status"] == 200 and exchange["reply"] is not None:
            replies = self.described["responses"]
            yield from self._against(replies.get("200") or replies["201"], exchange["reply"], "reply", partial=True)

    def _against(self, described, value, what, partial):
        if described is None:
            yield f"{what}: takes no body"
            return
        schema = as_json_schema(described["content"]["application/json"]["schema"], partial)
        for error in Draft4Validator(schema).iter_errors(value[:5] if isinstance(value, list) else value):
            yield f"{what} {error.json_path}: {error.message[:200]}"


def read_recorded_events(scratch):
    """The stand-in's events are our own writing, so GitHub's recorded ones go through the same readers."""
    index = npm_package("@octokit/webhooks-examples", "7.6.1") / "api.github.com" / "index.json"
    [events] = [hook["examples"] for hook in json.loads(index.read_text()) if hook["name"] == "pull_request"]
    file = Path(scratch, "event.json")
    for event in events:
        file.write_text(json.dumps(event))
        variables = {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_EVENT_PATH": str(file)}
        trigger = read_trigger(variables | {"GITHUB_REPOSITORY": event["repository"]["full_name"]}, None)
        pull = get_pull(SimpleNamespace(get=lambda *_, event=event: event["pull_request"]), trigger.pull)
        assert (trigger.head, pull.author) == (pull.head.sha, event["pull_request"]["user"]["login"])
        starts_a_review = event["action"] in ("opened", "synchronize", "reopened", "ready_for_review")
        assert trigger.kind == ("automatic" if starts_a_review else "unrelated"), event["action"]
    print(f"{len(events)} recorded pull_request events were read as expected.")


def main():
    description = npm_package("@octokit/openapi", "24.0.0") / "generated" / "api.github.com.deref.json"
    paths = json.loads(description.read_text())["paths"]
    operations = [Operation(verb, path, paths[path][verb]) for path in paths for verb in paths[path]]
    # /issues/comments/{id} before /issues/{number}/{anything}.
    operations.sort(key=lambda operation: operation.name.count("{"))
    with tempfile.TemporaryDirectory() as scratch:
        read_recorded_events(scratch)
        log = Path(scratch, "exchanges.jsonl")
        recording = os.environ | {"STAND_IN_EXCHANGE_LOG": str(log)}
        run(sys.executable, "-m", "pytest", "-q", "tests/github", "tests/action", cwd=ROOT, env=recording)
        exchanges = [json.loads(line) for line in set(log.read_text().splitlines())]
    patterns = [(re.compile(operation.pattern), operation) for operation in operations]
    used, problems = set(), set()
    for exchange in exchanges:
        request = f"{exchange['verb']} {exchange['path']}"
        if operation := next((operation for pattern, operation in patterns if pattern.fullmatch(request)), None):
            used.add(operation.name)
            problems.update(f"{operation.name}: {problem}" for problem in operation.problems(exchange))
        elif request != "POST /graphql":  # Not part of the REST description.
            problems.add(f"{request}: no such operation")
    print("\n".join(sorted(used)))
    if problems:
        sys.exit("\n".join(["These do not match the description:", *sorted(problems)]))
    print(f"{len(exchanges)} distinct exchanges, over {len(used)} operations, match the description.")


if __name__ == "__main__":
    main()
