"""Everything that is scored once the gates are passed. The app is used first, and the diff is read last."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from expertbank.candidates import scoring
from expertbank.candidates.assignment.rubric import Assignment, Boundary, Criterion
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.gates import GateName, Gates, GateStatus
from expertbank.candidates.judging.code_review import CodeReview, check_rules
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
    demo_seen: DemoSeen = DemoSeen.UNCHECKED
    notes: list[str] = field(default_factory=list)
    locked_out: bool = False
    """The front page is public, but nothing worked because the rest asks for a login."""

    async def use_the_app(self, announce: Callable[[str], None]) -> None:
        rubric, runner = self.assignment.rubric, GoalRunner(self.tab, self.assignment, self.models)
        for number, point in enumerate(rubric.points, 1):
            announce(f"Point {number} of {len(rubric.points)}: {point.name}")
            self.tried.append(await runner.try_goal(point))
        self.locked_out = runner.met_a_login_wall and not any(each.rating.band for each in self.tried)
        if self.locked_out:
            return
        by_point = {point.name.casefold(): each.rating for point, each in zip(rubric.points, self.tried, strict=True)}
        settled = await self._settled_by_the_record(
            [each for each in rubric.criteria if not (each.point or each.steps or each.scale)]
        )
        for criterion in rubric.criteria:
            rating = by_point[criterion.point.casefold()] if criterion.point else settled.get(criterion.name)
            if not rating:
                announce(f"Criterion: {criterion.name}")
                rating = (await runner.try_goal(criterion)).rating
            self.criteria.append(Ruling.of(criterion.name, rating))

    async def ratings(
        self, gates: Gates, options: GradeOptions, let_in_by_operator: bool, announce: Callable[[str], None]
    ) -> dict[str, Rating]:
        rubric, details, submission = self.assignment.rubric, self.details, self.submission
        record, demo_gate = self.tab.record, gates[GateName.DEMO].status
        review = None
        if self.models and submission.changes is not None:
            announce("Reading the diff")
            review = CodeReview(
                self.models.judge, submission.changes, sorted({*record.hosts} - {host_of(self.tab.config.url)})
            )
        self._take_notes(review)
        lacking = Rating.open(NO_MODEL if submission.changes is not None else "there is no diff to read")

        boundaries = [await self._boundary(boundary, review, lacking) for boundary in rubric.boundaries]
        self.boundaries = [
            Ruling.of(each.name, rating) for each, rating in zip(rubric.boundaries, boundaries, strict=True)
        ]
        outcome = "\n".join(
            f"- {point.name}: {f'{each.rating.band}%' if each.rating.band == each.rating.ceiling else 'not settled'}"
            for point, each in zip(rubric.points, self.tried, strict=True)
        )
        conventions = Rating.settled(100, "the assignment requires none")
        if rubric.conventions:
            conventions = await _or_unscored(review.conventions(rubric.conventions)) if review else lacking
        return {
            "runtime": scoring.runtime_quality(rubric, record.checks, self.tried, await self._demo(demo_gate)),
            "evidence": scoring.evidence_quality(rubric, self.tried),
            "boundaries": scoring.share_kept(boundaries, "boundaries"),
            "reproducibility": scoring.reproducibility(
                details.runtime_source != OPERATOR,
                not let_in_by_operator,
                bool(details.demo and details.demo.source != OPERATOR),
                demo_gate,
                details.has_set_up,
            ),
            "implementation": await _or_unscored(review.implementation(outcome)) if review else lacking,
            "conventions": conventions,
            "speed": scoring.speed(rubric.allowance, options.sent, submission.delivered_at, submission.delivered_by),
        }

    async def _settled_by_the_record(self, criteria: list[Criterion]) -> dict[str, Rating | None]:
        """The points have often shown a criterion already, which saves trying it."""
        if not (criteria and self.models):
            return {}
        try:
            ratings = await self.models.judge.criteria(criteria, self.tab.record.checks)
        except Outage:
            raise
        except NoAnswer:
            return {}
        return {criterion.name: rating for criterion, rating in zip(criteria, ratings, strict=True)}

    async def _boundary(self, boundary: Boundary, review: CodeReview | None, lacking: Rating) -> Rating:
        if not boundary.has_rules:
            return await _or_unscored(review.boundary(boundary)) if review else lacking
        ruled = check_rules(boundary, self.tab.record, self.submission.changes, self.tab.config.masker)
        # No list of words names every way around a boundary, so the judge may still find a breach.
        judged = await _or_unscored(review.boundary(boundary)) if review and ruled.ceiling else None
        return judged if judged and not judged.ceiling else ruled

    async def _demo(self, gate: GateStatus) -> Rating:
        demo = self.details.demo
        if gate is not GateStatus.PASS or not demo:
            return Rating.open("the demo could not be opened")
        self.demo_seen = DemoSeen.REACHABLE
        if demo.script and self.models:
            rating = await _or_unscored(self.models.judge.demo(demo.target, demo.script, self.tab.record.checks))
            self.demo_seen = DemoSeen.READ if rating.citations else self.demo_seen
            return rating
        return Rating.settled(100, "the demo was found reachable, but its content was not seen")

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


async def _or_unscored(rating: Awaitable[Rating]) -> Rating:
    try:
        return await rating
    except Outage:
        raise
    except NoAnswer as failure:
        return Rating.open(str(failure))
