"""Everything that is scored once the gates are passed. The app is used first, and the diff is read last."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from expertbank.candidates import scoring
from expertbank.candidates.assignment.rubric import Assignment, Boundary, Criterion
from expertbank.candidates.browser.record import BrowserCheck
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.gates import GateName, Gates, GateStatus
from expertbank.candidates.judging.code_review import CodeReview, check_rules
from expertbank.candidates.judging.demo_review import DemoReview, review_demo
from expertbank.candidates.judging.goals import NO_MODEL, GoalRunner
from expertbank.candidates.judging.judge import Models
from expertbank.candidates.masking import without_steering
from expertbank.candidates.network.addresses import host_of
from expertbank.candidates.options import GradeOptions
from expertbank.candidates.scorecard import DemoSeen, Rating, Ruling
from expertbank.candidates.scoring import GoalResult
from expertbank.candidates.submission.reading import OPERATOR, Submission, SubmissionDetails
from expertbank.llm.failures import NoAnswer, Outage

_MOST_CHARACTERS_SCANNED = 500_000
_CRITERIA_AT_ONCE = 15
_UNOPENED = "the demo could not be opened"

_Found = TypeVar("_Found")


@dataclass
class Assessor:
    assignment: Assignment
    submission: Submission
    details: SubmissionDetails
    tab: Tab
    models: Models | None
    tried: list[GoalResult] = field(default_factory=list)
    criteria: list[Ruling] = field(default_factory=list)
    boundaries: list[Ruling] = field(default_factory=list)
    demo: DemoReview = field(default_factory=lambda: DemoReview(Rating.open(_UNOPENED), DemoSeen.UNCHECKED))
    notes: list[str] = field(default_factory=list)
    locked_out: bool = False
    """The front page is public, but nothing worked because the rest asks for a login."""
    _runner: GoalRunner = field(init=False)

    def __post_init__(self) -> None:
        self._runner = GoalRunner(self.tab, self.assignment, self.models)

    async def try_the_points(self, announce: Callable[[str], None]) -> None:
        points = self.assignment.rubric.points
        for number, point in enumerate(points, 1):
            announce(f"Point {number} of {len(points)}: {point.name}")
            self.tried.append(await self._runner.try_goal(point))
        self.locked_out = self._runner.met_a_login_wall and not any(each.rating.band for each in self.tried)

    async def ratings(
        self, gates: Gates, options: GradeOptions, let_in_by_operator: bool, announce: Callable[[str], None]
    ) -> dict[str, Rating]:
        """Criteria carry no points, so they come last, where they cannot use up the budget of what does."""
        rubric, details, submission = self.assignment.rubric, self.details, self.submission
        record, demo_gate = self.tab.record, gates[GateName.DEMO].status
        used = [*record.checks]
        if details.demo and demo_gate is GateStatus.PASS:
            announce("Opening the demo")
            judge = self.models.judge if self.models else None
            watching = review_demo(details.demo, submission, self.tab, judge, options.transcriber, self.notes)
            self.demo = await _or_else(watching, lambda why: DemoReview(Rating.open(why)))
        review = None
        if self.models and submission.changes is not None:
            announce("Reading the diff")
            review = CodeReview(
                self.models.judge, submission.changes, sorted({*record.hosts} - {host_of(self.tab.config.url)})
            )
        lacking = Rating.open(NO_MODEL if submission.changes is not None else "there is no diff to read")
        judged = [await self._judged(boundary, review) for boundary in rubric.boundaries]
        outcome = "\n".join(
            f"- {point.name}: {f'{each.rating.band}%' if each.rating.band == each.rating.ceiling else 'not settled'}"
            for point, each in zip(rubric.points, self.tried, strict=True)
        )
        implementation = await _or_else(review.implementation(outcome), Rating.open) if review else lacking
        conventions = Rating.settled(100, "the assignment requires none")
        if rubric.conventions:
            conventions = await _or_else(review.conventions(rubric.conventions), Rating.open) if review else lacking
        await self._rule_on_criteria(used, review, lacking, announce)
        self._take_notes(review)

        boundaries = [self._boundary(*pair, lacking) for pair in zip(rubric.boundaries, judged, strict=True)]
        self.boundaries = [
            Ruling.of(each.name, rating) for each, rating in zip(rubric.boundaries, boundaries, strict=True)
        ]
        points = [(point.weight, each.rating) for point, each in zip(rubric.points, self.tried, strict=True)]
        return {
            "runtime": scoring.runtime_quality(points, record.checks, self.demo.rating),
            "evidence": scoring.evidence_quality(points),
            "boundaries": scoring.share_kept(boundaries, "boundaries"),
            "reproducibility": scoring.reproducibility(
                details.runtime_source != OPERATOR,
                not let_in_by_operator,
                details.has_own_demo,
                demo_gate,
                details.has_set_up,
            ),
            "implementation": implementation,
            "conventions": conventions,
            "speed": scoring.speed(rubric.allowance, options.sent, submission.delivered_at, submission.delivered_by),
        }

    async def _rule_on_criteria(
        self, checks: list[BrowserCheck], review: CodeReview | None, lacking: Rating, announce: Callable[[str], None]
    ) -> None:
        rubric = self.assignment.rubric
        by_point = {point.name.casefold(): each.rating for point, each in zip(rubric.points, self.tried, strict=True)}
        plain = [each for each in rubric.criteria if not (each.point or each.steps or each.scale)]
        # The points have often shown a criterion already, which saves trying it.
        settled: dict[str, Rating | Literal["in-code"]] = {}
        for batch in _batches(plain):
            settled |= await _or_else(self.models.judge.criteria(batch, checks), lambda why: {}) if self.models else {}
        in_code = [each for each in plain if settled.get(each.name) == "in-code"]
        for batch in _batches(in_code):
            settled |= await _or_else(review.criteria(batch), lambda why: {}) if review else {}
        for criterion in rubric.criteria:
            rating = by_point[criterion.point.casefold()] if criterion.point else settled.get(criterion.name)
            if not rating:
                announce(f"Criterion: {criterion.name}")
                rating = (await self._runner.try_goal(criterion)).rating
            elif rating == "in-code":
                rating = Rating.open("the judge gave no ruling from the diff") if review else lacking
            self.criteria.append(Ruling.of(criterion.name, rating, criterion.point))

    async def _judged(self, boundary: Boundary, review: CodeReview | None) -> Rating | None:
        if not review or (boundary.has_rules and not self._by_rules(boundary).ceiling):
            return None
        return await _or_else(review.boundary(boundary), Rating.open)

    def _by_rules(self, boundary: Boundary) -> Rating:
        return check_rules(boundary, self.tab.record, self.submission.changes, self.tab.config.masker)

    def _boundary(self, boundary: Boundary, judged: Rating | None, lacking: Rating) -> Rating:
        if not boundary.has_rules:
            return judged or lacking
        # No list of words names every way around a boundary, so the judge may still find a breach.
        return judged if judged and not judged.ceiling else self._by_rules(boundary)

    def _take_notes(self, review: CodeReview | None) -> None:
        hide, room = self.tab.config.masker.hide, _MOST_CHARACTERS_SCANNED
        texts = [(document.name, document.text) for document in self.submission.documents]
        texts += [(file.path, file.text) for file in self.submission.changes or [] if file.is_code]
        for name, text in texts:
            if (room := room - len(text)) >= 0:
                self.tab.record.note_steering(hide(name), without_steering(hide(text))[1])
        for host, reason in list(self.tab.proxy.refused.items())[:5]:
            self.notes.append(f"The page asked for {hide(host)}, which is {reason}. The request was refused.")
        if review and review.unread:
            self.notes.append(f"{len(review.unread)} source files were too large for the judge to read in full.")


def _batches(criteria: list[Criterion]) -> list[list[Criterion]]:
    """Few enough that the rulings fit in one reply."""
    return [criteria[start : start + _CRITERIA_AT_ONCE] for start in range(0, len(criteria), _CRITERIA_AT_ONCE)]


async def _or_else(work: Awaitable[_Found], otherwise: Callable[[str], _Found]) -> _Found:
    try:
        return await work
    except Outage:
        raise
    except NoAnswer as failure:
        return otherwise(str(failure))
