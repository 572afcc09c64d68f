"""Trying one point or criterion in the app: by its steps, by the model, or by one and then the other."""

import asyncio
import secrets
from dataclasses import dataclass

from playwright.async_api import Error

from expertbank.candidates.assignment.rubric import Assignment, Goal
from expertbank.candidates.browser.counting import count_records
from expertbank.candidates.browser.driver import Driver
from expertbank.candidates.browser.launch import first_line
from expertbank.candidates.browser.opening import go
from expertbank.candidates.browser.record import Attempt
from expertbank.candidates.browser.scripted import Progress, describe, expectation_of, run_steps
from expertbank.candidates.browser.signing_in import is_login_wall
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.browser.traffic import HELD_BACK
from expertbank.candidates.judging.judge import Models
from expertbank.candidates.scorecard import Citation, Rating, band_for
from expertbank.candidates.scoring import GoalResult, within_limits
from expertbank.llm.failures import BudgetSpent, NoAnswer, Outage

NO_MODEL = "this needs a model, and no key is set"


@dataclass
class GoalRunner:
    tab: Tab
    assignment: Assignment
    models: Models | None
    met_a_login_wall: bool = False
    _needs_new_page: bool = False

    async def try_goal(self, goal: Goal) -> GoalResult:
        """Raises `Outage` or `BrowserBroke`. Any lesser fault of the grader's leaves the goal unscored."""
        if not (goal.steps or self.models):
            return GoalResult(Rating.open(NO_MODEL))
        reason = ""
        for sample in range(2):
            attempt = Attempt()
            try:
                rating = await self._attempt(goal, attempt, sample)
            except Outage:
                raise
            except BudgetSpent as spent:
                return GoalResult(Rating.open(str(spent)))
            except NoAnswer as failure:
                rating, attempt.gave_up = None, str(failure)
            self._needs_new_page = not rating
            self.met_a_login_wall |= not self.tab.login and is_login_wall(self.tab.view)
            if rating:
                return GoalResult(within_limits(rating, attempt, goal.scale), attempt.data)
            reason = self.tab.config.masker.hide(attempt.gave_up)
        return GoalResult(Rating.open(f"the grader gave up after two attempts: {reason}"))

    async def _attempt(self, goal: Goal, attempt: Attempt, sample: int) -> Rating | None:
        """None when the grader gave up."""
        rubric, first = self.assignment.rubric, len(self.tab.record.checks)
        progress = None
        try:
            # Playwright's own timeouts do not cover a page whose script never returns.
            async with asyncio.timeout(rubric.limits.attempt_seconds):
                await self.tab.begin(goal.name, rubric.allows_writes(goal), new_page=self._needs_new_page)
                progress = await self._use_the_app(goal, attempt, sample)
        except TimeoutError:
            attempt.gave_up = f"the attempt took more than {rubric.limits.attempt_seconds:g} s"
        except Error as error:
            self.tab.require_browser()
            attempt.gave_up = f"the browser lost the page ({first_line(error)})"
        attempt.checks = self.tab.record.checks[first:]
        attempt.held_back = any(call.note == HELD_BACK for check in attempt.checks for call in check.requests)
        if attempt.gave_up:
            return None
        if progress:
            return _by_steps(progress, attempt)
        rating = await self.models.judge.point(goal, attempt.checks) if self.models else None
        attempt.gave_up = "" if rating else "the model stopped before it had tried the feature"
        return rating

    async def _use_the_app(self, goal: Goal, attempt: Attempt, sample: int) -> Progress | None:
        """The steps' progress when that settles the goal, or None when it is for the judge."""
        tab, hint = self.tab, ""
        if not (goal.steps and goal.steps[0].go):
            if problem := await go(tab, tab.home):
                attempt.gave_up = f"the app stopped answering ({problem})"
                return None
            await tab.check("Open the app", "the app opens", tab.outcome())
        if goal.steps:
            token = secrets.token_hex(3)
            steps = [step.with_unique(token) for step in goal.steps]
            progress = await run_steps(tab, steps)
            if progress.stuck and tab.traffic.status is None:
                attempt.gave_up = f"the app stopped answering ({progress.stuck})"
                return None
            if not progress.stuck and goal.scale:
                attempt.data = await count_records(tab, goal.scale)
            if not (progress.stuck and self.models):
                return progress
            left = steps[progress.remaining :]
            hint = "\n".join(
                f"- See that {expectation_of(step)}" if step.is_expectation else f"- {describe(step)}" for step in left
            )
        if self.models:
            await Driver(
                tab, self.models.client, self.models.driver, self.assignment, goal, attempt, sample, hint
            ).drive()
        return None


def _by_steps(progress: Progress, attempt: Attempt) -> Rating:
    """Cites what went wrong or, when nothing did, what was seen. Each comes with the action that led to it."""
    citations: dict[bool, list[Citation]] = {True: [], False: []}
    actions: list[str] = []
    for check in attempt.checks:
        if not check.action.startswith(("Look", "Count")):
            # What was typed belongs with the click or key that sent it.
            actions = [*(action for action in actions[-1:] if action.startswith("Fill")), check.action]
        if check.met is not None and not (attempt.data and check.number == attempt.data.check):
            says_it_all = check.met or check.action in actions or check.actual.startswith('"')
            wanted = "" if says_it_all else f" (expected: {check.expected})"
            citations[check.met].append(Citation.of(check.number, f"{', '.join(actions)} → {check.actual}{wanted}"))
    telling = citations[False][:3] or citations[True][-2:]
    band = band_for(progress.met, progress.expectations)
    reason = f"{progress.met} of {progress.expectations} expectations met"
    if progress.met and progress.showed_nothing:
        band, reason = 0, f"{reason}, but only those that an empty page would meet"
    if progress.stuck and not progress.app_at_fault:
        # The feature may be there under another label. Only a model or a person could tell.
        reason += "; a step got stuck, and there is no model to look for another way"
        return Rating(band=band, ceiling=100, reason=reason, citations=telling)
    return Rating.settled(band, reason, telling)
