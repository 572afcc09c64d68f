"""JUnit XML. It holds a failure only where the verdict is a fail, so that noise never turns a test view red."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from expertbank.results import Verdict
from expertbank.review.reports import highlights
from expertbank.review.result import FileReview, ReviewResult, ScenarioReview
from expertbank.safety.escaping import printable, shorten
from expertbank.trials.protocol import Outcome

_ANSWER_CHARACTERS = 4000
_TAGS = {Verdict.FAIL: "failure", Verdict.INCONCLUSIVE: "error", Verdict.SKIPPED: "skipped"}
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def xml(result: ReviewResult) -> str:
    root = Element("testsuites", name="expertbank review")
    # A run can be inconclusive for a reason that belongs to no file, such as a missing shard.
    _case(SubElement(root, "testsuite", name="review"), "verdict", _TAGS.get(result.verdict), result.reason)
    for file in result.files:
        suite = SubElement(root, "testsuite", name=_legal(file.path))
        if not file.scenarios or file.headline:
            _case(suite, "verdict", _TAGS.get(file.verdict), file.reason)
        for scenario in file.scenarios:
            _scenario(suite, scenario, file)
    for element in (root, *root):
        element.attrib |= {name: str(len(element.findall(f".//{tag}"))) for name, tag in _COUNTED.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _scenario(suite: Element, scenario: ScenarioReview, file: FileReview) -> None:
    word = highlights.standing(scenario)
    message = f"{word}: base {scenario.base}, head {scenario.head}. {scenario.note or scenario.head.problem}".strip()
    lost = (
        [each for each, its in highlights.changes(file) if its is scenario and not each.note]
        if file.instructions
        else []
    )
    for each in lost:
        message = f"{highlights.outcome_of(each)}: {highlights.place_of(each, file)}, {each.quote} ({message})"
    is_waiting = any(each.outcome == "needs-review" and not each.advisory for each in lost)
    tag: str | None
    if scenario.at_fault and file.verdict == Verdict.FAIL:
        tag = "failure"
    elif file.verdict == Verdict.INCONCLUSIVE and (is_waiting or scenario.outcome == Outcome.UNSCORED):
        tag = "error"
    else:
        tag = None if word in ("passes", "improved") and not scenario.advisory else "skipped"
    sides = {"Question": scenario.question, "Base": scenario.base.answer, "Head": scenario.head.answer}
    details = "\n\n".join(f"{name}:\n{shorten(text, _ANSWER_CHARACTERS)}" for name, text in sides.items() if text)
    _case(suite, scenario.name, tag, message, details if tag == "failure" or lost else "")


def _case(suite: Element, name: str, tag: str | None, message: str, details: str = "") -> None:
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=_legal(name))
    if tag:
        SubElement(case, tag, message=_legal(message)).text = _legal(details)
    elif name == "verdict":
        SubElement(case, "system-out").text = _legal(message)


def _legal(text: str) -> str:
    """XML has no way to write some characters, escaped or not."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
