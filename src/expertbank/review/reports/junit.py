"""JUnit XML. It holds a failure only where the verdict is a fail, so that noise never turns a test view red."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from expertbank.results import Verdict
from expertbank.review.reports.highlights import standing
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
        if not file.scenarios:
            _case(suite, "verdict", _TAGS.get(file.verdict), file.reason)
        for scenario in file.scenarios:
            _scenario(suite, scenario, file)
    for element in (root, *root):
        element.attrib |= {name: str(len(element.findall(f".//{tag}"))) for name, tag in _COUNTED.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _scenario(suite: Element, scenario: ScenarioReview, file: FileReview) -> None:
    word = standing(scenario)
    message = f"{word}: base {scenario.base}, head {scenario.head}. {scenario.note or scenario.head.problem}".strip()
    tag: str | None
    if scenario.at_fault:
        tag = "failure"
    elif scenario.outcome == Outcome.UNSCORED and file.verdict == Verdict.INCONCLUSIVE:
        tag = "error"
    else:
        tag = None if word in ("passes", "improved") and not scenario.advisory else "skipped"
    sides = {"Question": scenario.question, "Base": scenario.base.answer, "Head": scenario.head.answer}
    details = "\n\n".join(f"{name}:\n{shorten(text, _ANSWER_CHARACTERS)}" for name, text in sides.items() if text)
    _case(suite, scenario.name, tag, message, details if tag == "failure" else "")


def _case(suite: Element, name: str, tag: str | None, message: str, details: str = "") -> None:
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=_legal(name))
    if tag:
        SubElement(case, tag, message=_legal(message)).text = _legal(details)


def _legal(text: str) -> str:
    """XML has no way to write some characters, escaped or not."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
