import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.drills.drill import Drill, Position
from expertbank.drills.feedback import DrillEvaluation, Strength
from expertbank.drills.quotes import Excerpt, Source
from expertbank.drills.reports.feedback_files import file_stem, save_feedback
from expertbank.drills.reports.markdown import render
from expertbank.drills.result import scored
from tests.drills.samples import DRILL, SOLUTION, SUMMARY, feedback

FOLDER = "docs/drills/feedbacks/28-01-2026_14-30"


def result(company="Google", role="Senior Backend Engineer", title=DRILL["title"], **changes):
    evaluation = DrillEvaluation(feedback=feedback(**changes), model="anthropic:any")
    position, when = Position(company_name=company, role=role), datetime.fromisoformat("2026-01-28T16:30:05+02:00")
    return scored(evaluation, Drill(**DRILL | {"title": title}), position, when)


def test_feedback_is_saved_at_the_specified_path_with_every_section(tmp_path):
    path = save_feedback(tmp_path / "new", result())
    assert path == f"{FOLDER}/google_senior_backend_engineer.md"
    text = (tmp_path / "new" / path).read_text()
    for part in (
        "# Drill feedback: A cache that forgets\n",
        "**Overall score: 6/10** (satisfactory)",
        "- **Type:** coding\n- **Submitted:** 2026-01-28 14:30:05 UTC\n",
        "## Strengths\n\n- **A true sliding window:** Old calls leave through `recent.popleft()`, so each",
        "## Improvements\n\n- **Refused calls use up the allowance:** `recent.append(now)` runs before",
        "\n\n  ```text\n  recent.append(now)\n  return len(recent) <= self.limit\n  ```\n",
        "  - *Suggestion:* Decide first, and record only what you allow:\n\n    ```python\n    if len(recent) >= self",
        f"## Summary for next drill\n\n{SUMMARY}\n",
    ):
        assert part in text


@pytest.mark.parametrize("hard_links", [True, False])
def test_submissions_in_one_minute_get_a_counter(tmp_path, monkeypatch, hard_links):
    def unsupported(*_):
        raise PermissionError

    if not hard_links:
        monkeypatch.setattr("os.link", unsupported)
    with ThreadPoolExecutor(12) as pool:
        paths = list(pool.map(lambda n: save_feedback(tmp_path, result("A", "B", f"take {n}!")), range(12)))
    assert {file.name for file in (tmp_path / FOLDER).iterdir()} == {"a_b.md", *(f"a_b_{n}.md" for n in range(2, 13))}
    assert all(f"take {n}!" in (tmp_path / path).read_text() for n, path in enumerate(paths))


@pytest.mark.parametrize(
    ("company", "role", "stem"),
    [
        ("../../etc", "C:\\dev/ops", "etc_c_dev_ops"),
        ("L'Ore\u0301al  S.A.", "C++ Front-End", "loréal_s_a_c++_front-end"),
        ("楽天", "इंजीनियर", "楽天_इंजीनियर"),
        ("..", "🚀", "company_role"),
        ("語" * 5000, "-r" * 5000, "語" * 33 + "_" + "r-" * 50),
    ],
    ids=range(5),
)
def test_any_company_and_role_give_a_name_inside_the_folder(tmp_path, company, role, stem):
    assert save_feedback(tmp_path, result(company, role)) == f"{FOLDER}/{stem}.md"


@given(st.text(), st.text(min_size=60))
def test_a_name_never_holds_anything_that_a_path_could_read(company, role):
    stem = file_stem(Position(company_name=company, role=role))
    assert not re.search(r'[\x00-\x20/\\.:*?"<>|]|^-', stem)
    assert 3 <= len(stem.encode()) <= 201


def test_a_long_report_is_cut_to_fit_and_keeps_its_sections():
    point = {"title": "<" * 5000, "description": "<" * 9000, "suggestion": "```\na\n" + "b" * 9000 + "\n```"}
    report = render(result(strengths=[point] * 40, improvements=[point] * 40), 60_000)
    assert len(report) <= 60_000
    assert "6/10" in report
    assert "<h2>Summary for next drill</h2>" in cmarkgfm.github_flavored_markdown_to_html(report)


@pytest.mark.parametrize(
    ("quote", "holds"),
    [
        ("len(recent)<=self.limit", True),
        ("allow()", True),
        ("while recent ... popleft()", True),
        ("popleft() ... while recent", False),
        ("len(recent) < self.limit", False),
        ("self.Limit", False),
        ("self._calls", False),
    ],
)
def test_a_quote_may_differ_in_spacing_alone(quote, holds):
    assert Source(SOLUTION).holds(quote) is holds


def test_an_excerpt_is_the_one_place_that_a_quote_can_mean():
    def excerpt(description, **more):
        return Source(SOLUTION).excerpt(Strength(title="T", description=description, **more))

    assert excerpt("`recent` grows at `recent.append(now)`.") == Excerpt(14, ["recent.append(now)"])
    assert excerpt("Unlike `recent.append(now)`.", quote="self.limit=limit") == Excerpt(6, ["self.limit = limit"])
    assert excerpt("`recent` is a good name.") is None
