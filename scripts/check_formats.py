"""Holds the readers of Dotprompt, Prompty and GitHub Models against those projects' own public test files.

    python -m scripts.check_formats FOLDER

FOLDER holds clones named dotprompt, prompty and gh-models. A case is `same` when we would send what its project
expects, `told` when we differ and the user gets a note or an error, and `misread` when we differ in silence. Space at
the ends of a turn is not compared, and neighbouring turns of one role count as one.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from expertbank.errors import UserError
from expertbank.files.tree import Folder
from expertbank.llm.models import Model
from expertbank.llm.sampling import sampling_for
from expertbank.prompts.prompt import read_prompt

REFUSAL = {"refused": True}
SETTINGS = ("temperature", "top_p", "stop", "max_tokens")


@dataclass
class Case:
    name: str
    files: dict
    """The prompt comes first."""
    expected: dict
    """Any of turns, schema, tools, model, sampling, defaults and media, or `REFUSAL`."""
    variables: dict = field(default_factory=dict)


def turns(pairs):
    roles, system, others = {"model": "assistant", "developer": "system"}, [], []
    for written, text in pairs:
        role, text = roles.get(written.lower(), written.lower()), text.strip()
        if text and role == "system":
            system.append(text)
        elif text and others and others[-1][0] == role:
            others[-1] = (role, f"{others[-1][1]}\n\n{text}")
        elif text:
            others.append((role, text))
    return [("system", "\n\n".join(system))] * bool(system) + others


def turns_in(messages, key):
    return turns((each["role"], "".join(part.get(key, "") for part in each["content"])) for each in messages)


def dotprompt_cases(clone):
    for file in sorted(clone.glob("spec/**/*.yaml")):
        for suite in yaml.safe_load(file.read_text()):
            partials = suite.get("resolverPartials", {}) | suite.get("partials", {})
            for number, test in enumerate(suite["tests"], 1):
                data, expect, text = suite.get("data", {}) | test.get("data", {}), test["expect"], suite["template"]
                variables = test.get("options", {}).get("input", {}).get("default", {}) | data.get("input", {})
                variables |= {f"@{name}": value for name, value in data.get("context", {}).items()}
                variables |= {"history": data["messages"]} if "messages" in data else {}
                parts = [part for message in expect["messages"] for part in message["content"]]
                expected = {"turns": turns_in(expect["messages"], "text"), "media": any("media" in it for it in parts)}
                expected |= {"schema": expect.get("output", {}).get("schema"), "model": expect.get("model")}
                files = {"a.prompt": text} | {f"_{name}.prompt": partial for name, partial in partials.items()}
                yield Case(f"{file.stem} {suite['name']} {number}", files, expected, variables)


def prompty_cases(clone):
    for stage, case_of in (("load", load_case), ("render", render_case), ("parse", parse_case), ("wire", wire_case)):
        text = (clone / f"schema/model/conformance/vectors/{stage}.tsp").read_text().split('"""')[1]
        for vector in json.loads(re.sub(r"\\(.)", r"\1", text)):
            if found := case_of(vector["input"], vector["expected"], clone):
                yield Case(f"{stage} {vector['name']}", *found)


def prompty(header, body="user:\nHi"):
    return {"app/a.prompty": f"---\n{yaml.safe_dump({'name': 'a'} | header, sort_keys=False)}---\n{body}"}


def load_case(given, expected, clone):
    """Connections are the application's, and are never read."""
    if "connection" in json.dumps(given.get("frontmatter", {}).get("model")) or "not found" in str(expected).lower():
        return None
    if fixture := given.get("fixture"):
        if not (file := clone / "spec/fixtures" / fixture).exists():
            return None
        files = {fixture: file.read_text()}
    else:
        files = prompty(given["frontmatter"]) if "frontmatter" in given else {"a.prompty": given["frontmatter_raw"]}
    if "error_field" in expected:
        return prompty(given["frontmatter"], f"user:\n{{{{{expected['error_field']}}}}}"), REFUSAL
    model = expected.get("model") or {}
    if "error" in expected or model.get("apiType", "chat") not in ("chat", "responses"):
        return files, REFUSAL
    wanted = {"model": model["id"]} if "id" in model else {}
    wanted |= {"defaults": expected["validated_inputs"]} if "validated_inputs" in expected else {}
    wanted |= {"tool_names": [tool["name"] for tool in expected["tools"]]} if expected.get("tools") else {}
    wanted |= {"fields": [each["name"] for each in expected["outputs"]]} if expected.get("outputs") else {}
    return files, wanted


def render_case(given, expected, _):
    if "rendered" not in expected:
        return None  # It is about a marker that only their renderer writes.
    pieces = ["system", *re.split(r"(?m)^(system|user|assistant):$", expected["rendered"])]
    files = prompty({"template": {"format": {"kind": given["engine"]}}}, given["template"])
    return files, {"turns": turns(zip(pieces[::2], pieces[1::2], strict=True))}, given["inputs"]


def parse_case(given, expected, _):
    threads = given.get("thread_inputs", {})
    body = re.sub(r"__PROMPTY_THREAD_\w{8}_(\w+?)__", r"{{\1}}", given["rendered"])
    files = prompty({"inputs": [{"name": name, "kind": "thread"} for name in threads]}, body)
    return files, {"turns": turns_in(expected["messages"], "value")}, threads


def wire_case(given, expected, _):
    if given["provider"] != "openai" or any(
        it["kind"] != "text" for each in given["messages"] for it in each["content"]
    ):
        return None  # Another API's spelling of the same request, or media that the application passes in.
    model = {"id": given["model_id"], "apiType": given["apiType"], "options": given["options"]}
    body = "".join(f"{role}:\n{text}\n" for role, text in turns_in(given["messages"], "value"))
    files, sent = (
        prompty({"model": model, "tools": given["tools"], "outputs": given["outputs"]}, body),
        expected["request_body"],
    )
    if given["apiType"] not in ("chat", "responses"):
        return files, REFUSAL
    shape = sent.get("response_format", {}).get("json_schema") or sent.get("text", {}).get("format", {})
    sent["max_tokens"] = sent.get("max_completion_tokens", sent.get("max_output_tokens"))
    functions = [tool.get("function", tool) for tool in sent.get("tools", [])]
    for function in functions:
        function["parameters"].pop("additionalProperties", None)  # Tools are never sent as strict.
    tools = {each["name"]: (each["description"], each["parameters"]) for each in functions}
    sampling = {name: sent[name] for name in SETTINGS if sent.get(name) is not None}
    return files, {"schema": shape.get("schema"), "tools": tools, "sampling": sampling}


def github_cases(clone):
    """Its examples, and the prompt files in its Go tests. What each should give is worked out as its loader does."""
    texts = {file.name: file.read_text() for file in sorted(clone.glob("examples/*.yml"))}
    for file in sorted(clone.glob("*/*/*_test.go")):
        texts |= {f"{file.name} {n}": text for n, text in enumerate(file.read_text().split("`")[1::2], 1)}
    for name, text in texts.items():
        if re.search("^messages:", text, re.M):
            yield Case(name, {"a.prompt.yml": text}, *github_expects(text))


def github_expects(text):
    try:
        data = yaml.safe_load(text)
        kind = data.get("responseFormat", "text")
        schema = json.loads(data["jsonSchema"])["schema"] if kind == "json_schema" else None
        schema = {"text": None, "json_object": {"type": "object"}, "json_schema": schema}[kind]
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        return REFUSAL, {}
    row = next(iter(data.get("testData") or []), {})
    filled = [
        (each["role"], re.sub(r"\{\{(\w+)\}\}", lambda found: str(row.get(found[1], found[0])), each["content"]))
        for each in data["messages"]
    ]
    names = {"temperature": "temperature", "topP": "top_p", "maxTokens": "max_tokens"}
    sampling = {names[name]: value for name, value in data.get("modelParameters", {}).items()}
    return {"turns": turns(filled), "schema": schema, "sampling": sampling, "model": data.get("model")}, row


def reading_of(case):
    """What we make of it, and whether the user is told anything."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in case.files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text, newline="")
        try:
            prompt = read_prompt(Folder(Path(folder)), next(iter(case.files)))
            rendered = prompt.render(case.variables)
        except UserError:
            return REFUSAL, True
    sampling = sampling_for(Model.parse("openai:gpt-4o"), prompt.reading.settings, written_for_it=True)
    return {
        "turns": turns([("system", rendered.system), *((each.role, each.content) for each in rendered.messages)]),
        "schema": rendered.schema,
        "fields": list((rendered.schema or {}).get("properties", ())),
        "tools": {tool.name: (tool.description, tool.parameters) for tool in rendered.tools},
        "tool_names": [tool.name for tool in rendered.tools],
        "model": prompt.model,
        "sampling": {name: sampling[name] for name in SETTINGS if name in sampling},
        "defaults": dict(prompt.reading.defaults),
        "media": rendered.takes_media,
    }, bool(prompt.reading.notes or rendered.unfilled)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, misread = parser.parse_args().folder, 0
    for name, cases in (("dotprompt", dotprompt_cases), ("prompty", prompty_cases), ("gh-models", github_cases)):
        if not (folder / name).is_dir():
            parser.error(f"{folder / name} is not there. Clone it.")
        counts = Counter()
        for case in cases(folder / name):
            found, told = reading_of(case)
            differs = {key: (value, found.get(key)) for key, value in case.expected.items() if found.get(key) != value}
            outcome = (
                "same"
                if not differs and (found != REFUSAL or case.expected == REFUSAL)
                else "told"
                if told
                else "misread"
            )
            counts[outcome] += 1
            if outcome != "same":
                print(f"  {outcome}: {case.name}: {'refused' if found == REFUSAL else str(differs)[:300]}")
        print(
            f"{name}: {counts.total()} cases, {counts['same']} same, {counts['told']} told, {counts['misread']} misread"
        )
        misread += counts["misread"]
    return bool(misread)


if __name__ == "__main__":
    sys.exit(main())
