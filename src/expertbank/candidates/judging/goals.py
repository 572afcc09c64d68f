"""Trying one point or criterion in the app: by its steps, by the model, or by one and then the other."""

import asyncio
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from playwright.async_api import Error

from expertbank.candidates.assignment.rubric import Assignment, Goal
from expertbank.candidates.browser.counting import count_records
from expertbank.candidates.browser.driver import Driver
from expertbank.candidates.browser.launch import first_line
from expertbank.candidates.browser.opening import go
from expertbank.candidates.browser.record import Attempt, BrowserCheck
from expertbank.candidates.browser.scripted import Progress, describe, expectation_of, run_steps
from expertbank.candidates.browser.signing_in import is_login_wall
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.judging.judge import Models
from expertbank.candidates.network.addresses import host_of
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
        reason, best = "", None
        for sample in range(2):
            attempt = Attempt()
            try:
                rating = await self._attempt(goal, attempt, sample)
            except Outage:
                raise
            except BudgetSpent as spent:
                return best or GoalResult(Rating.open(str(spent)))
            except NoAnswer as failure:
                rating, attempt.gave_up = None, str(failure)
            self._needs_new_page = not rating
            self.met_a_login_wall |= not self.tab.login and is_login_wall(self.tab.view)
            reason = self.tab.config.masker.hide(attempt.gave_up)
            if rating and (rating.band == 100 or not reason):
                result = GoalResult(within_limits(rating, attempt, goal.scale), attempt.data)
                return best if best and best.rating.band > result.rating.band else result
            if rating and rating.band > (best.rating.band if best else 0):
                # What it had shown by then is earned, and the rest is not lost.
                rating = rating.model_copy(update={"ceiling": 100, "reason": f"{rating.reason}. Then {reason}"})
                best = GoalResult(within_limits(rating, attempt, goal.scale), attempt.data)
        return best or GoalResult(Rating.open(f"the grader gave up after two attempts: {reason}"))

    async def _attempt(self, goal: Goal, attempt: Attempt, sample: int) -> Rating | None:
        """None when the grader gave up."""
        rubric, first = self.assignment.rubric, len(self.tab.record.checks)
        progress = None
        try:
            # Playwright's own timeouts do not cover a page whose script never returns.
            async with asyncio.timeout(rubric.limits.attempt_seconds):
                await self.tab.begin(goal.name, rubric.permissions(goal), new_page=self._needs_new_page)
                progress = await self._use_the_app(goal, attempt, sample)
        except TimeoutError:
            attempt.gave_up = f"the attempt took more than {rubric.limits.attempt_seconds:g} s"
        except Error as error:
            self.tab.require_browser()
            attempt.gave_up = f"the browser lost the page ({first_line(error)})"
        attempt.checks = self.tab.record.checks[first:]
        attempt.held_back = next((check.held_back for check in attempt.checks if check.held_back), "")
        attempt.held_back = attempt.held_back or _out_of_reach(attempt.checks, self.tab.proxy.out_of_reach)
        if attempt.gave_up and not attempt.cut_short:
            return None
        if progress:
            return await self._with_a_look(goal, attempt, progress)
        rating = await self.models.judge.point(goal, attempt.checks) if self.models and attempt.checks else None
        if not rating:
            attempt.gave_up = attempt.gave_up or "the model stopped before it had tried the feature"
        # A second attempt would be held back in the same way.
        return Rating.open("the feature could not be tried") if attempt.held_back and not rating else rating

    async def _with_a_look(self, goal: Goal, attempt: Attempt, progress: Progress) -> Rating:
        """The judge settles what the steps left to the picture, within the bands that code has fixed."""
        steps = _by_steps(progress, attempt)
        if not (progress.undecided and self.models and self.models.judge.viewer.sees):
            return steps
        if not (seen := await self.models.judge.point(goal, attempt.checks)):
            return steps
        band, ceiling = (min(max(end, steps.band), steps.ceiling) for end in (seen.band, seen.ceiling))
        return seen.model_copy(update={"band": band, "ceiling": ceiling})

    async def _use_the_app(self, goal: Goal, attempt: Attempt, sample: int) -> Progress | None:
        """The steps' progress when that settles the goal, or None when it is for the judge."""
        tab, hint = self.tab, ""
        if tab.has_page and _starts_on_the_front_page(goal):
            if problem := await go(tab, tab.home):
                attempt.gave_up = f"the app stopped answering ({problem})"
                return None
            await tab.check("Open the app", "the app opens", tab.outcome())
        if goal.steps:
            token = secrets.token_hex(3)
            steps = [step.with_unique(token) for step in goal.steps]
            progress = await run_steps(tab, steps, self.assignment.files)
            if progress.stuck and tab.status is None:
                attempt.gave_up = f"the app stopped answering ({progress.stuck})"
                return None
            if not progress.stuck and goal.scale:
                attempt.data = await count_records(tab, goal.scale)
            if not (progress.stuck and self.models) or (tab.answer and tab.answer.held_back):
                return progress
            left = steps[progress.remaining :]
            hint = "\n".join(
                f"- See that {expectation_of(step)}" if step.is_expectation else f"- {describe(step)}" for step in left
            )
        if self.models:
            await Driver(tab, self.models.driver, self.assignment, goal, attempt, sample, hint).drive()
        return None


def _starts_on_the_front_page(goal: Goal) -> bool:
    if not goal.steps:
        return True
    only_asks = goal.steps[0].is_for_the_service and all(
        step.is_for_the_service or step.is_expectation for step in goal.steps
    )
    return not (goal.steps[0].go or only_asks)


def _out_of_reach(checks: list[BrowserCheck], faults: Mapping[str, str]) -> str:
    """A host that the page needed, and that our own network kept it from."""
    lost = (host_of(call.url) for check in checks for call in check.requests if call.status is None)
    return next((faults[host] for host in lost if host in faults), "")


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
        reason += f"; a step got stuck ({progress.stuck}), and no model looked for another way"
        return Rating(band=band, ceiling=100, reason=reason, citations=telling)
    if progress.undecided:
        ceiling = band_for(progress.met + progress.undecided, progress.expectations)
        reason += f"; {progress.undecided} can be told only from a picture, and no model that takes pictures did so"
        return Rating(band=band, ceiling=ceiling, reason=reason, citations=telling)
    return Rating.settled(band, reason, telling)
