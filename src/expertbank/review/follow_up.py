"""What follows the verdicts: blame, a fix and probes. They get the budget that is left, and change no verdict."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from expertbank.errors import Explained
from expertbank.llm.failures import NoAnswer
from expertbank.results import Verdict
from expertbank.review.blame.tracing import add_blame
from expertbank.review.case import Case
from expertbank.review.fixes.repair import DEFAULT_ITERATIONS, find_fix
from expertbank.review.plan import Plan, not_covered
from expertbank.review.probes.probing import add_probes
from expertbank.review.sampling import all_of
from expertbank.review.trials.protocol import Outcome
from expertbank.settings import Settings

_FILES_AT_ONCE = 4


@dataclass(frozen=True)
class FollowUp:
    fix: bool = False
    iterations: int = DEFAULT_ITERATIONS

    async def run(self, cases: list[Case], settings: Settings) -> None:
        cases = [case for case in cases if not case.plan.legacy]
        failed = [case for case in cases if case.review.verdict == Verdict.FAIL]
        if settings.blame:
            await _for_each([case for case in failed if case.plan.base], add_blame, "Blame")
        if self.fix:
            # Nobody wants an intended change repaired. A prompt that was named with --force is worth any repair.
            broken = [case for case in failed if not case.review.intended]
            forced = [case for case in cases if case.plan.forced and case.review.verdict != Verdict.FAIL]
            await _for_each(broken + forced, lambda case: self._add_fix(case, settings), "The search for a fix")
        await _for_each([case for case in cases if _is_worth_probing(case, settings)], add_probes, "Probing")

    async def _add_fix(self, case: Case, settings: Settings) -> None:
        case.review.fix = await find_fix(case, self.iterations, settings.pass_rate)


def gets_probes(plan: Plan, settings: Settings) -> bool:
    has_its_own = any(not suite.bundled for suite in plan.suites)
    return settings.probes and plan.base is not None and not has_its_own and not plan.legacy


def _is_worth_probing(case: Case, settings: Settings) -> bool:
    asked = {scenario.name for scenario in case.plan.scenarios}
    model_answers = not any(each.outcome == Outcome.UNSCORED and each.name in asked for each in case.review.scenarios)
    is_settled = case.review.verdict in (Verdict.PASS, Verdict.FAIL, not_covered(settings))
    return gets_probes(case.plan, settings) and model_answers and is_settled


async def _for_each(cases: list[Case], step: Callable[[Case], Awaitable[None]], name: str) -> None:
    turns = asyncio.Semaphore(_FILES_AT_ONCE)

    async def guarded(case: Case) -> None:
        async with turns:
            try:
                await step(case)
            except (NoAnswer, Explained) as error:
                case.review.notes.append(f"{name} stopped early: {str(error).rstrip('.')}.")
            except Exception as error:  # noqa: BLE001 - a verdict that was paid for outlives a bug in what follows it
                case.review.notes.append(f"{name} stopped on a bug in expertbank: {error!r}.")

    await all_of(map(guarded, cases))
