"""Model-written scenarios as a file to commit: a first suite for a prompt, or those of a review."""

import json
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from expertbank.experts.expert import BaseExpert
from expertbank.experts.library import Library
from expertbank.files.authored import parse
from expertbank.files.tree import Folder, text_at, write_text
from expertbank.llm.failures import NoAnswer
from expertbank.prompts.locations import SEPARATOR
from expertbank.results import Verdict
from expertbank.review.derived.instructions import MOST_SECTIONS, list_instructions, sections_of, spread
from expertbank.review.derived.sentences import sentences_of
from expertbank.review.derived.writing import Writer, named_apart
from expertbank.review.result import FileReview, GeneratedScenario, GeneratedSuite
from expertbank.review.run import Sampler, all_of
from expertbank.review.verdict import first_gap, tally
from expertbank.safety.escaping import counted
from expertbank.safety.redaction import redact
from expertbank.scenarios.files import SCENARIOS, check_suite
from expertbank.scenarios.scenario import MAX_FILE_BYTES, Scenario
from expertbank.settings import load_settings
from expertbank.targets.kinds import read_target
from expertbank.targets.target import Target

SAMPLES = 5
MOST_SCENARIOS = 40


async def generate_suite(
    target: Target, expert: BaseExpert, sampler: Sampler, count: int, file: str
) -> tuple[GeneratedSuite, str | None]:
    """The result, and the text for `file`, which holds only what the prompt passes reliably."""
    result = GeneratedSuite(verdict=Verdict.INCONCLUSIVE, reason="", prompt=target.path, usage=sampler.client.usage)
    sentences, names = sentences_of(target), Counter[str]()
    writer = Writer(target, sentences, expert.definition.standards)
    try:
        sections = sections_of(sentences, sampler.judge_model)[:MOST_SECTIONS]
        instructions = spread(await list_instructions(sentences, sections, sampler), count)
        written = await all_of(writer.write(each, sampler) for each in instructions)
    except NoAnswer as error:
        result.reason = f"No scenarios were written: {str(error).rstrip('.')}."
        return result, None
    scenarios = [named_apart(each.scenario, names) for each in written if each.scenario]
    # A small judge is too often wrong.
    scenarios = [each for each in scenarios if not (each.needs_judge and sampler.judge_model.is_local)]
    result.scenarios = await all_of(try_scenario(each, target, expert, sampler) for each in scenarios)
    kept = [
        each.as_written() for each, tried in zip(scenarios, result.scenarios, strict=True) if tried.outcome == "kept"
    ]
    gaps = [each.note for each in result.scenarios if each.outcome == "unscored"]
    if not gaps:
        result.verdict = Verdict.PASS if kept else Verdict.FAIL
    total = counted(len(scenarios), "model-written scenario")
    if kept:
        result.file = file
        result.reason = f"Saved {len(kept)} of {total} to {file}. Each passed {SAMPLES} times in {SAMPLES}. "
        result.reason += "Read them before you commit: they record what the prompt does, not what it should do."
    else:
        result.reason = f"Nothing was saved: of {total}, none passed {SAMPLES} times in {SAMPLES}."
    if gaps:
        result.reason += f" {len(gaps)} could not be scored: {gaps[0].rstrip('.')}."
    origin = f"Model-written, by {sampler.judge_model}. {target.model} passed each {SAMPLES} times in {SAMPLES}."
    return result, redact(suite_text(target.path, kept, origin), sampler.client.endpoints.secrets) if kept else None


async def try_scenario(scenario: Scenario, target: Target, expert: BaseExpert, sampler: Sampler) -> GeneratedScenario:
    samples = [await sampler.sample(target, scenario, 0, expert)]
    if tally(samples).passed:
        samples += await all_of(sampler.sample(target, scenario, number, expert) for number in range(1, SAMPLES))
    counts = tally(samples)
    return GeneratedScenario(
        name=scenario.name,
        question=scenario.question,
        behaviour=scenario.description,
        outcome="unreliable" if counts.passed < counts.samples else "unscored" if counts.unscored else "kept",
        tally=counts,
        note=first_gap(samples),
    )


def worth_keeping(file: FileReview) -> list[dict[str, Any]]:
    """Those that base always passed, or head did for a new instruction. What changed on purpose would fail for good."""
    retired = {name for each in file.instructions if each.outcome == "as-described" for name in each.scenarios}
    rows = [
        (each, each.base if each.base.samples else each.head) for each in file.scenarios if each.name not in retired
    ]
    return [each.definition for each, tally in rows if each.definition and 0 < tally.passed == tally.samples]


def add_scenarios(root: Path, prompt: str, scenarios: Sequence[dict[str, Any]], origin: str) -> str:
    """Adds to the prompt's file those that it lacks, each under a name of its own, and gives its path."""
    library = Library(Folder(root), load_settings(Folder(root)))
    file = suite_path(prompt, library)
    written = text_at(library.tree, file, MAX_FILE_BYTES)
    own = check_suite(written, file).scenarios if written else []
    taken, known = Counter(each.name for each in own), set(map(_substance, own))
    new = (each for each in map(Scenario.model_validate, scenarios) if _substance(each) not in known)
    named = [named_apart(each, taken).as_written() for each in new]
    text = suite_text(prompt, named, origin, parse(written, file) if written else None)
    check_suite(text, file)
    write_suite(root, file, text, prompt, library)
    return file


def write_suite(root: Path, file: str, text: str, prompt: str, library: Library) -> None:
    if displaced := _domain_suite_of(prompt, library):
        logging.getLogger(__name__).warning(
            "%s now has scenarios of its own, so %s no longer runs on it. To keep those, copy them into %s.",
            prompt,
            displaced,
            file,
        )
    write_text(root / file, text)


def _domain_suite_of(prompt: str, library: Library) -> str | None:
    """The team's file for a whole domain, if that is what runs on this prompt."""
    if library.suites_naming(prompt) or not (target := read_target(library.tree, prompt)):
        return None
    suite = library.files.for_domain(library.route(target).domain)
    return suite.path if suite and not suite.bundled else None


def _substance(scenario: Scenario) -> str:
    return scenario.model_dump_json(exclude={"name", "description", "tags", "critical"})


def suite_text(prompt: str, scenarios: Sequence[dict[str, Any]], origin: str, existing: Any = None) -> str:
    """`existing` is what the file holds, if there is one. All of it stays."""
    advice = "Check that each asks for what you want, then remove its tag."
    suite = existing or {"version": 1, "description": f"{origin} {advice}", "prompts": [_as_pattern(prompt)]}
    key = next((key for key in suite if key.lower() == "scenarios"), "scenarios")
    return json.dumps(suite | {key: [*suite.get(key, []), *scenarios]}, indent=2, ensure_ascii=False) + "\n"


def suite_path(prompt_path: str, library: Library) -> str:
    """Named for the prompt, with its folders too where that name belongs to a domain or to another prompt's suite."""
    file, _, part = prompt_path.partition(SEPARATOR)
    path = PurePosixPath(file)
    words = [
        re.sub(r"[\W_]+", "-", part.lower()).strip("-")
        for part in (*path.parent.parts, f"{path.stem} {part}", path.suffix)
    ]
    folders, stem, suffix = words[:-2], words[-2] or "prompt", words[-1]
    names = [[stem], [*folders[-1:], stem], [*folders, stem], [*folders, stem, suffix, "prompt"]]
    for name in ("-".join(filter(None, each))[-100:].lstrip("-") for each in names):
        suite = library.files.suites.get(name)
        if suite and suite.prompts == [_as_pattern(prompt_path)] and suite.path.endswith(".json"):
            return suite.path
        if not suite and name not in library.definitions:
            break
    return f"{SCENARIOS}/{name}-tests.json"


def _as_pattern(path: str) -> str:
    """A pattern for this path alone. A backslash escapes nothing here: it is read as a Windows separator."""
    literal = re.sub(r"[*?\[]", lambda special: "?" if special[0] == "[" else f"[{special[0]}]", path)
    return literal if "/" in literal and literal[0] not in "!#" else f"/{literal}"
