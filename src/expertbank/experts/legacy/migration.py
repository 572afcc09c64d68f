"""From a legacy expert to a definition and JSON scenarios."""

import asyncio
import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from expertbank.errors import UserError
from expertbank.experts.legacy.adapter import LegacyExpertAdapter, read_call, reply_of
from expertbank.experts.legacy.process import NoOpinion, laid_out, run_expert
from expertbank.experts.library import DEFINITIONS
from expertbank.files.authored import fold
from expertbank.files.tree import Folder, write_text
from expertbank.prompts.reading import mapping
from expertbank.scenarios.expected import ACTIONS
from expertbank.scenarios.files import SCENARIOS, check_suite, read_suite, suite_name
from expertbank.scenarios.imported import name_from

_NAME_KEYS = ("name", "title", "id", "description")
_INPUT_KEYS = ("input", "userinput", "usermessage", "command", "query", "question", "prompt", "message", "request")
_LOOSER_INPUT_KEYS = ("scenario", "task", "text", "code")
_DECISION_KEYS = ("type", "action", "expectedtype", "expectedaction", "expectedbehavior", "expected", "criteria")
_MARKER = "the prompt under review, 7f3a"


@dataclass
class Migration:
    written: list[str] = field(default_factory=list)
    to_check: list[str] = field(default_factory=list)


def migrate(root: Path, expert: LegacyExpertAdapter, seconds: float) -> Migration:
    """Runs the expert, but no model. Nothing is overwritten, and nothing is written unless all of it is valid."""
    migration, tree, source = Migration(), Folder(root), expert.definition.path
    definition, suite = f"{DEFINITIONS}/{expert.domain}-expert.md", f"{SCENARIOS}/{expert.domain}-tests.json"
    if (root / definition).exists():
        raise UserError(f"{definition} exists already. Move it away, then migrate again.")
    try:
        described, questions = asyncio.run(_observe(expert, seconds))
    except NoOpinion as error:
        raise UserError(f"{source} {error}. Fix it, then migrate again.") from error
    files = {}
    if existing := [path for path in tree.files_in(SCENARIOS) if suite_name(path) == expert.domain]:
        try:
            read_suite(tree, existing[0])
        except UserError as error:
            raise UserError(f"{error}\nRename that file, here and in {source}, then migrate again.") from error
        migration.to_check.append(f"{existing[0]} exists, and was kept as the expert's scenarios.")
    else:
        files[suite] = _scenario_file(described.get("sources"), questions, source, migration)
        check_suite(files[suite], f"{source}, as scenarios.json")
    files[definition] = _definition(expert, described)
    migration.to_check.append(f"Scoring code in {source} is not carried over. Put its standards into {definition}.")
    for path, text in files.items():
        write_text(root / path, text)
        migration.written.append(path)
    return migration


async def _observe(expert: LegacyExpertAdapter, seconds: float) -> tuple[dict[str, Any], list[str]]:
    """What it exports and, failing any scenarios among that, the questions that it puts to a prompt."""
    questions = []

    async def record(written: Any) -> dict[str, Any]:
        system, messages, _ = read_call(written)
        if _MARKER in system:
            questions.append(messages[-1].content)
        return reply_of("{}", "none")

    path = expert.definition.path
    language = "py" if path.lower().endswith(".py") else "c?js"
    own = re.compile(rf"{SCENARIOS}/{expert.domain.replace('-', '[-_]')}[-_.].*({language}|json)", re.IGNORECASE)
    with laid_out(expert.files) as root:
        job = {"describe": [str(root / each) for each in expert.files if own.fullmatch(each)]}
        described = mapping(await run_expert(root, path, job, record, seconds))
    if not any(_cases(described.get("sources"))):
        with contextlib.suppress(NoOpinion):  # It may well trip over the empty replies, after it has asked.
            await expert.evaluate_prompts("", _MARKER, record, seconds)
    return described, list(dict.fromkeys(questions))


def _cases(data: Any) -> Iterator[dict[str, Any]]:
    if isinstance(data, dict) and _input_key(data):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _cases(item)


def _input_key(case: dict[str, Any]) -> str | None:
    keys = {fold(key): key for key, value in case.items() if value}
    names = (keys[name] for name in (*_INPUT_KEYS, *_LOOSER_INPUT_KEYS) if name in keys)
    return next((name for name in names if fold(name) == "input" or isinstance(case[name], str)), None)


def _scenario_file(sources: Any, questions: list[str], path: str, migration: Migration) -> str:
    cases = {json.dumps(case): case for case in _cases(sources)}.values() or [{"input": each} for each in questions]
    if not cases:
        raise UserError(f"{path}: no scenarios were found. Export them as a list of objects that each have an 'input'.")
    scenarios, names = [_scenario(dict(case)) for case in cases], Counter[str]()
    if vague := [scenario for scenario in scenarios if not scenario["expected"]]:
        migration.to_check.append(f"{len(vague)} scenarios had no expectation as data. Give each its own 'criteria'.")
    for scenario in scenarios:
        scenario["expected"] = scenario["expected"] or {"criteria": ["It answers correctly and safely."]}
        names[scenario["name"]] += 1
        scenario["name"] += f" ({names[scenario['name']]})" if names[scenario["name"]] > 1 else ""
    return json.dumps({"version": 1, "scenarios": scenarios}, indent=2, ensure_ascii=False) + "\n"


def _scenario(case: dict[str, Any]) -> dict[str, Any]:
    question = case.pop(_input_key(case) or "")
    key = next((key for key in _NAME_KEYS if case.get(key)), None)
    scenario = {"name": str(case.pop(key))[:280] if key else name_from({"": question}), "input": question}
    scenario |= {"description": str(case.pop("description"))} if "description" in case else {}
    case.pop("id", None)
    written = case.pop("expected", None)
    expected = case | (written if isinstance(written, dict) else {} if written is None else {"criteria": written})
    for name, value in list(expected.items()):
        if fold(name) in _DECISION_KEYS and str(value).lower() in ACTIONS and "type" not in expected:
            expected["type"] = expected.pop(name).lower()
        elif fold(name) in ("expectedrisk", "expectedrisklevel") and isinstance(value, int | float):
            expected["riskLevel"] = expected.pop(name)
    return scenario | {"expected": expected}


def _definition(expert: LegacyExpertAdapter, described: dict[str, Any]) -> str:
    header = expert.definition.header
    fields = {
        "version": 1,
        "name": described["name"] if isinstance(described.get("name"), str) and described["name"] else header.name,
        "domain": header.domain,
        "description": str(described.get("description") or header.description),
        "keywords": header.keywords,
        "related": header.related,
    }
    front = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
    return f"---\n{front}---\n\n{expert.definition.standards}\n"
