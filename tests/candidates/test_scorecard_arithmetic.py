from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.candidates import scoring
from expertbank.candidates.assignment.drafting import share_out
from expertbank.candidates.assignment.rubric import Rubric
from expertbank.candidates.browser.counting import is_toy, stated_total
from expertbank.candidates.browser.record import Attempt, BrowserCheck, DataCount, PageRequest
from expertbank.candidates.gates import GateName, Gates, GateStatus
from expertbank.candidates.scorecard import DIMENSIONS, Grade, Rating, Status
from expertbank.candidates.scoring import GoalResult, add_up

BANDS = st.sampled_from([0, 25, 50, 75, 100])
FINDINGS = st.tuples(BANDS, BANDS).map(lambda pair: Rating(band=min(pair), ceiling=max(pair), reason="seen"))
IMPORTANCE = st.integers(1, 10)


@st.composite
def evaluations(draw):
    shares = share_out(92, draw(st.lists(IMPORTANCE, min_size=8, max_size=8)))
    weights = dict(zip(DIMENSIONS, [shares[0] + 8, *shares[1:]], strict=True)) if draw(st.booleans()) else {}
    parts = share_out(weights.get("functional", 40), draw(st.lists(IMPORTANCE, min_size=3, max_size=8)))
    points = [{"name": str(number), "proof": "p", "weight": weight} for number, weight in enumerate(parts)]
    rubric = Rubric.model_validate({"title": "T", "repository": "a/b", "points": points, "weights": weights})
    return rubric, [GoalResult(draw(FINDINGS)) for _ in points], {key: draw(FINDINGS) for key in list(DIMENSIONS)[1:]}


def gates_with(statuses):
    gates = Gates()
    for name, status in zip(GateName, statuses, strict=True):
        gates.set(name, status, f"because of {name}")
    return gates


@given(evaluations(), st.lists(st.sampled_from(["pass", "blocked", "unchecked"]), min_size=4, max_size=4))
def test_totals_add_up(evaluation, statuses):
    rubric, tried, ratings = evaluation
    total = add_up(rubric, gates_with(statuses), tried, ratings)
    leaves = total.points + total.dimensions[1:]
    for row, rating in zip(leaves, [*(each.rating for each in tried), *ratings.values()], strict=True):
        assert row.points == (Decimal(row.weight * rating.band) / 100).quantize(1, ROUND_HALF_UP)
        assert 0 <= row.points <= row.points + row.unscored <= row.weight
    assert total.dimensions[0].points == sum(row.points for row in total.points)
    assert (total.score, total.unscored) == (sum(row.points for row in leaves), sum(row.unscored for row in leaves))
    assert sum(row.weight for row in leaves) == sum(row.weight for row in total.dimensions) == 100
    possible = range(total.score, total.score + total.unscored + 1)
    verdicts = {"pass" if score >= 75 else "partial-pass" if score >= 50 else "fail" for score in possible}
    assert total.verdict == (verdicts.pop() if len(verdicts) == 1 else "inconclusive")


@given(evaluations(), st.lists(st.sampled_from(GateStatus), min_size=4, max_size=4), st.integers(0, 3))
def test_any_failed_gate_gives_zero(evaluation, statuses, failed):
    rubric, tried, ratings = evaluation
    statuses[failed] = GateStatus.FAILED
    total = add_up(rubric, gates_with(statuses), tried, ratings)
    assert (total.score, total.unscored, total.verdict) == (0, 0, Grade.FAIL)
    cause = f"because of {list(GateName)[failed]}"
    assert all(row.band == row.points == 0 and cause in row.reason for row in total.points + total.dimensions)


@given(FINDINGS, st.sampled_from(["", "a write was held back"]))
def test_toy_data_caps_its_point(rating, held_back):
    attempt = Attempt(data=DataCount(wanted=100, seen=5, pages=1, toy=True), held_back=held_back)
    capped = scoring.within_limits(rating, attempt, 100)
    assert capped.band == min(rating.band, 25) <= capped.ceiling <= 25


@pytest.mark.parametrize(("hours", "band"), [(24, 100), (24.1, 75), (48, 75), (72, 50), (96, 25), (97, 0), (-1, None)])
def test_speed_is_in_bands_of_the_allowance(hours, band):
    sent = datetime(2026, 3, 2, tzinfo=UTC)
    rating = scoring.speed(timedelta(hours=48), sent, sent + timedelta(hours=hours), "it was opened")
    assert (rating.band, rating.ceiling) == ((0, 100) if band is None else (band, band))


def test_runtime_quality_counts_slow_pages_but_not_errors_that_the_grader_caused():
    def band(call, worked=100, demo=100, **more):
        page = "https://plants.example.com/"
        check = BrowserCheck(number=1, goal="", url=page, action="", expected="", actual="", requests=[call], **more)
        return scoring.runtime_quality([(40, Rating.settled(worked, ""))], [check], Rating.settled(demo, "")).band

    assert band(PageRequest(method="GET", url="/", status=200, seconds=4)) == 75
    assert band(PageRequest(method="POST", url="/", note="held back"), uncaught_errors=["Failed to fetch"]) == 100
    assert band(PageRequest(method="GET", url="https://plants.example.com/api", status=503)) == 75
    assert band(PageRequest(method="GET", url="https://api.plants.example.com/", status=503)) == 75
    for kind, error in (("script", "track is not defined"), ("fetch", "Unexpected token, not valid JSON")):
        for status, expected in ((503, 100), (429, 100), (200, 75)):
            call = PageRequest(method="GET", url="https://cdn.example.net/a", kind=kind, status=status)
            assert band(call, uncaught_errors=[error]) == expected
    assert band(PageRequest(method="GET", url="/", status=200), worked=0) == 25
    assert band(PageRequest(method="GET", url="/", status=200), demo=0) == 75


def span(rating):
    return rating.band, rating.ceiling


@pytest.mark.parametrize("data", [None, DataCount(wanted=100, seen=0, pages=1, toy=None)])
def test_records_that_were_not_counted_leave_most_of_the_point_open(data):
    assert span(scoring.within_limits(Rating.settled(100, ""), Attempt(data=data), 100)) == (25, 100)


def test_evidence_counts_the_points_that_reached_three_quarters():
    points = [(20, Rating.settled(50, "")), (10, Rating.settled(75, "")), (10, Rating.open(""))]
    assert span(scoring.evidence_quality(points)) == (25, 50)


def test_what_could_not_be_checked_is_neither_earned_nor_lost():
    boundaries = [Rating.settled(100, ""), Rating.settled(0, ""), Rating.open(""), Rating.open("")]
    assert span(scoring.share_kept(boundaries, "boundaries")) == (25, 75)
    assert span(scoring.reproducibility(False, True, True, GateStatus.BLOCKED, True)) == (50, 75)


def test_a_criterions_status_follows_its_band():
    ratings = [*(Rating.settled(band, "") for band in (100, 75, 50, 25, 0)), Rating.open("")]
    assert list(map(Status.of, ratings)) == ["pass", "partial", "partial", "fail", "fail", "blocked"]


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("5,000 rows", 5000),
        ("Showing 1-20 of 1200", 1200),
        ("Total investors: 431", 431),
        ("312 matching plants\nQueries took 9000 ms\n© 2026 Plants\nPage 1 of 700", 312),
        ("From $1,500 onwards, since 2026-01-05 hours", None),
    ],
)
def test_a_stated_total_is_read(text, total):
    assert stated_total(text, []) == total


@pytest.mark.parametrize(
    ("seen", "stated", "more", "paged", "toy"),
    [
        (5, 5000, False, False, True),
        (60, 5000, False, True, True),
        (60, 5000, True, True, False),
        (60, 200, True, True, True),
        (240, None, True, True, None),
        (50, 5000, False, False, None),
        (0, 5000, False, False, None),
    ],
)
def test_a_total_is_believed_only_as_far_as_rows_bear_it_out(seen, stated, more, paged, toy):
    assert is_toy(1000, seen, stated, more, paged) is toy
