"""Running a point's steps, with no model."""

import contextlib
from dataclasses import dataclass
from urllib.parse import urljoin

from playwright.async_api import Error

from expertbank.candidates.assignment.steps import RowCount, Step
from expertbank.candidates.browser.controls import Use, find_control, press, use_control
from expertbank.candidates.browser.opening import go
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.browser.view import line_with


@dataclass
class Progress:
    expectations: int
    showed_nothing: bool
    """Whether something was expected to be there, and none of it was."""
    met: int = 0
    stuck: str = ""
    """What could not be found or used, when that ended the steps."""
    remaining: int = 0
    """The index of the step that got stuck."""
    app_at_fault: bool = False
    """Whether the app had already been seen to fail, which explains getting stuck."""


def describe(step: Step) -> str:
    for verb, pair in (("Fill", step.fill), ("Select in", step.select)):
        for label, value in (pair or {}).items():
            return f'{verb} "{label}" with "{value}"' if step.fill else f'Select "{value}" in "{label}"'
    if step.is_expectation:
        return "Count the rows" if step.count_rows else f'Look for "{step.expect or step.expect_no}"'
    if step.click:
        return f'Click "{step.click}"'
    return f"Go to {step.go}" if step.go else f"Press {step.press}" if step.press else "Reload the page"


def expectation_of(step: Step) -> str:
    if step.count_rows:
        return f"{step.count_rows} rows"
    if step.is_expectation:
        return f'"{step.expect}" is shown' if step.expect else f'"{step.expect_no}" is not shown'
    return "the page opens" if step.go or step.reload else "the control is there and can be used"


async def run_steps(tab: Tab, steps: list[Step]) -> Progress:
    progress = Progress(sum(step.is_expectation for step in steps), any(step.expects_something_there for step in steps))
    for index, step in enumerate(steps):
        if step.is_expectation:
            met, actual = await _expect(tab, step)
            progress.met += met
            progress.showed_nothing &= not (met and step.expects_something_there)
            progress.app_at_fault |= not met
            await tab.check(describe(step), expectation_of(step), actual, met)
            continue
        problem = await _act(tab, step)
        status = tab.traffic.status or 200
        if not problem and step.go and status >= 400:
            problem = f"the page answers HTTP {status}"
        progress.app_at_fault |= status >= 400
        actual = problem or ("typed" if step.fill and not tab.changed else tab.outcome())
        await tab.check(describe(step), expectation_of(step), actual, False if problem else None)
        if problem:
            progress.stuck, progress.remaining = f"{describe(step)}: {problem}", index
            break
    return progress


async def _act(tab: Tab, step: Step) -> str | None:
    if step.go:
        # Without a leading slash, a path is under the runtime URL.
        return await go(tab, urljoin(tab.config.url.split("?")[0].split("#")[0].rstrip("/") + "/", step.go))
    if step.reload:
        return await reload(tab)
    if step.press:
        return await press(tab, step.press)
    use: Use = "click" if step.click else "fill" if step.fill else "select"
    label, value = next(iter((step.fill or step.select or {step.click or "": ""}).items()))
    if not (control := await find_control(tab, use, label)):
        return "no such control was found"
    return await use_control(tab, control, use, label, value)


async def reload(tab: Tab) -> str | None:
    """By a plain GET: reloading the answer to a form would send the form again, and fake a save that persists."""
    return await go(tab, tab.view.url)


async def _expect(tab: Tab, step: Step) -> tuple[bool, str]:
    met, actual = False, ""
    await tab.look()
    async for _ in tab.patiently():
        if step.expect and line_with(step.expect, f"{tab.view.text}\n{tab.view.hidden}"):
            await _bring_into_view(tab, step.expect)
        met, actual = _rows(tab, step.count_rows) if step.count_rows else _text(tab, step)
        if met:
            break
    return met, actual


def _rows(tab: Tab, wanted: RowCount) -> tuple[bool, str]:
    rows = len(tab.view.rows)
    if broken := _not_a_working_page(tab):
        return False, broken
    return wanted.allows(rows), f"{rows:,} {'row' if rows == 1 else 'rows'}"


def _text(tab: Tab, step: Step) -> tuple[bool, str]:
    wanted = step.expect or step.expect_no or ""
    text = tab.text if step.expect else tab.view.text
    if line_with(wanted, text):
        # Masked before it is cut, or half a password could be left.
        line = line_with(wanted, tab.config.masker.hide(text)) or wanted
        # An error page often repeats the address or the query that led to it.
        broken = step.expect and (tab.traffic.status or 200) >= 500 and _not_a_working_page(tab)
        return bool(step.expect) and not broken, broken or f'the page shows "{line}"'
    if step.expect_no and (broken := _not_a_working_page(tab)):
        return False, broken
    if step.expect and line_with(wanted, f"{tab.view.text}\n{tab.view.hidden}"):
        return False, f'"{wanted}" is only in text that is hidden or that addresses the grader'
    return not step.expect, f'"{wanted}" is not on the page'


def _not_a_working_page(tab: Tab) -> str | None:
    if tab.view.is_blank:
        return "the page is blank"
    return f"the page is an HTTP {tab.traffic.status} error" if (tab.traffic.status or 200) >= 400 else None


async def _bring_into_view(tab: Tab, text: str) -> None:
    """For the screenshot, and for text that fades in once it is scrolled to."""
    for frame in tab.page.frames:
        with contextlib.suppress(Error):
            await frame.get_by_text(text).first.evaluate_all(
                "found => found[0]?.scrollIntoView({block: 'nearest', behavior: 'instant'})"
            )
