"""From ratings to rows, a total and a verdict. No model is asked anything here."""

import re
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from expertbank.candidates.assignment.rubric import Rubric, Thresholds
from expertbank.candidates.browser.record import Attempt, BrowserCheck, DataCount
from expertbank.candidates.gates import Gates, GateStatus
from expertbank.candidates.network.addresses import host_of, within
from expertbank.candidates.scorecard import DIMENSIONS, TOY_BAND, Citation, Grade, PointRow, Rating, ScoreRow, band_for

SLOW_SECONDS = 3
PROVEN_BAND = 75
UNOPENED_DEMO = "; the demo could not be opened"

# The share of the allowance that may have passed, and the band that it earns.
_SPEED_BANDS = ((0.5, 100), (1, 75), (1.5, 50), (2, 25))
_NETWORK_ERROR = re.compile(r"(?i)fetch|network|abort|xmlhttprequest|json")

Weighted = list[tuple[int, Rating]]
"""Each point's weight and rating."""


@dataclass(frozen=True)
class GoalResult:
    rating: Rating
    data: DataCount | None = None


@dataclass(frozen=True)
class Totals:
    points: list[PointRow]
    dimensions: list[ScoreRow]
    score: int
    unscored: int
    verdict: Grade
    reason: str


def add_up(rubric: Rubric, gates: Gates, tried: list[GoalResult], ratings: Mapping[str, Rating]) -> Totals:
    """`ratings` has every dimension but the functional outcome. Neither it nor `tried` counts once a gate fails."""
    if cause := gates.cause:
        tried = [GoalResult(Rating.settled(0, cause))] * len(rubric.points)
        ratings = dict.fromkeys(DIMENSIONS, Rating.settled(0, cause))
    points = [
        PointRow.of(point.name, point.weight, each.rating).model_copy(update={"data": each.data})
        for point, each in zip(rubric.points, tried, strict=True)
    ]
    functional = ScoreRow(
        name=DIMENSIONS["functional"],
        weight=rubric.weights.functional,
        band=0 if cause else None,
        points=sum(row.points for row in points),
        unscored=sum(row.unscored for row in points),
        reason=cause or "the sum of the points' scores",
    )
    others = [
        ScoreRow.of(DIMENSIONS[key], weight, ratings[key]) for key, weight in rubric.weights if key != "functional"
    ]
    rows = [functional, *others]
    score, unscored = sum(row.points for row in rows), sum(row.unscored for row in rows)
    verdict, reason = (Grade.FAIL, f"{cause}.") if cause else verdict_for(rubric.thresholds, score, unscored)
    return Totals(points, rows, score, unscored, verdict, reason)


def verdict_for(thresholds: Thresholds, score: int, unscored: int) -> tuple[Grade, str]:
    least, most = (Grade.for_score(total, thresholds) for total in (score, score + unscored))
    if least is not most:
        return Grade.INCONCLUSIVE, (
            f"{score} points were earned and {unscored} could not be scored, "
            f"so the verdict lies between {least.words} and {most.words}."
        )
    rest = f" The {unscored} that could not be scored would not change the verdict." if unscored else ""
    marks = f"Pass starts at {thresholds.pass_from} and Partial Pass at {thresholds.partial_from}"
    return least, f"{score} points were earned. {marks}.{rest}"


def within_limits(rating: Rating, attempt: Attempt, scale: int | None) -> Rating:
    """Applies the cap for toy data, and leaves open what the grader itself kept the app from showing."""
    band, ceiling, reason, citations = rating.band, rating.ceiling, rating.reason.rstrip("."), list(rating.citations)
    if attempt.held_back and ceiling < 100:
        ceiling, reason = 100, f"{reason}. The rest is not scored: {attempt.held_back}"
    if data := attempt.data:
        citations.append(Citation.of(data.check, str(data)))
    if scale and data and data.toy:
        reason += f". Toy data caps this point at {TOY_BAND}%" * (ceiling > TOY_BAND)
        band, ceiling = min(band, TOY_BAND), min(ceiling, TOY_BAND)
    elif scale and (not data or data.toy is None) and band > TOY_BAND:
        band, reason = TOY_BAND, f"{reason}. The records could not be counted, so only {TOY_BAND}% is certain"
    return Rating(band=band, ceiling=ceiling, reason=reason, citations=citations)


def runtime_quality(points: Weighted, checks: list[BrowserCheck], demo: Rating) -> Rating:
    """A quarter comes off for each kind of fault. An app that does nothing has none, so that counts as well."""
    faults = _faults(checks)

    def band(workflow: int, demo_band: int) -> int:
        lost = len(faults) + (workflow < 50) + (demo_band < 100)
        return min(max(0, 100 - 25 * lost), 100 if workflow else 25)

    whole = sum(weight for weight, _ in points)
    least, most = (sum(weight * getattr(each, end) for weight, each in points) // whole for end in ("band", "ceiling"))
    said = [*faults] or ["no server errors, uncaught script errors or slow pages"]
    if most < 50:
        said.append("less than half of the workflow worked")
    elif least < 50:
        said.append("too little could be tried to tell how the workflow holds up")
    return Rating(
        band=band(least, demo.band),
        ceiling=band(most, demo.ceiling),
        reason="; ".join([*said, demo.reason]),
        citations=[*faults.values(), *demo.citations],
    )


def _faults(checks: list[BrowserCheck]) -> dict[str, Citation]:
    faults: dict[str, Citation] = {}
    times = []
    for check in checks:
        # The kinds of request that the grader stopped, or that another host failed. A script may well throw over those.
        lost = set()
        for call in check.requests:
            times += [] if call.seconds is None else [(call.seconds, check.number)]
            own = within(host_of(call.url), [host_of(check.url).removeprefix("www.")])
            if own and (call.status or 0) >= 500:
                faults.setdefault(
                    "server errors", Citation.of(check.number, f"{call.method} {call.url}: {call.status}")
                )
            elif call.note or (not own and (call.met_an_outage or call.status == 429)):
                lost.add(call.kind)
        for error in check.uncaught_errors:
            if "script" not in lost and not (lost and _NETWORK_ERROR.search(error)):
                faults.setdefault("uncaught script errors", Citation.of(check.number, error))
    if times and (middle := statistics.median_low(times))[0] > SLOW_SECONDS:
        faults["slow pages"] = Citation.of(middle[1], f"the median page took {middle[0]:.1f} s to start")
    return faults


def evidence_quality(points: Weighted) -> Rating:
    """The share of the points, by weight, that observation proved."""
    proven = sum(weight for weight, rating in points if rating.band >= PROVEN_BAND)
    possible = sum(weight for weight, rating in points if rating.ceiling >= PROVEN_BAND)
    whole = sum(weight for weight, _ in points)
    rest = f", and {possible - proven} more could not be settled" if possible > proven else ""
    reason = f"points worth {proven} of {whole} are proven{rest}"
    return Rating(band=band_for(proven, whole), ceiling=band_for(possible, whole), reason=reason)


def share_kept(ratings: list[Rating], noun: str) -> Rating:
    """For boundaries: each is kept whole or not at all."""
    if not ratings:
        return Rating.settled(100, f"the assignment sets no {noun}")
    kept, possible = (sum(getattr(rating, end) == 100 for rating in ratings) for end in ("band", "ceiling"))
    rest = f", {possible - kept} could not be checked" if possible > kept else ""
    reason = f"{kept} of {len(ratings)} kept, {len(ratings) - possible} broken{rest}"
    return Rating(band=band_for(kept, len(ratings)), ceiling=band_for(possible, len(ratings)), reason=reason)


def reproducibility(url_in_pr: bool, access_in_pr: bool, demo_in_pr: bool, demo: GateStatus, set_up: bool) -> Rating:
    """A quarter for each thing that the pull request gives by itself, with no side channel."""
    given = {"runtime URL": url_in_pr, "login": access_in_pr, "demo": demo_in_pr, "set-up steps": set_up}
    missing = [name for name, there in given.items() if not there]
    ceiling = 100 - 25 * len(missing)
    doubt = demo_in_pr and demo is not GateStatus.PASS
    reason = "the runtime URL, access, demo and set-up steps are all in the submission"
    reason = f"not in the submission: {', '.join(missing)}" if missing else reason
    return Rating(band=ceiling - 25 * doubt, ceiling=ceiling, reason=reason + UNOPENED_DEMO * doubt)


def speed(allowance: timedelta | None, sent: datetime | None, delivered: datetime | None, event: str) -> Rating:
    if not (allowance and sent and delivered):
        unknown = "the assignment has no allowance" if not allowance else "the time it was sent was not given"
        return Rating.open(f"Blocked: {'there is no pull request to time' if allowance and sent else unknown}")
    if delivered < sent:
        return Rating.open("Blocked: the work was delivered before the time given as sent")
    taken, hour = delivered - sent, timedelta(hours=1)
    band = next((band for share, band in _SPEED_BANDS if taken <= allowance * share), 0)
    reason = f"{taken / hour:.1f} of {allowance / hour:g} hours, until {event} ({delivered:%Y-%m-%d %H:%M} UTC)"
    return Rating.settled(band, reason)
