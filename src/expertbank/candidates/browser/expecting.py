"""Whether the page, or the last answer, meets a step's expectation. None means that only its picture can tell."""

import contextlib

from playwright.async_api import Error

from expertbank.candidates.assignment.steps import RowCount, Step
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.browser.view import line_with

_LEAST_WATCH_SECONDS = 2


async def expect(tab: Tab, step: Step) -> tuple[bool | None, str]:
    await tab.look()
    if step.see:
        await _bring_drawing_into_view(tab)
        return None, "a picture was taken"
    # Over a socket or a stream, what is absent now may be on its way.
    watch = tab.traffic.is_live and not step.expects_something_there
    met: bool | None = None
    actual, held = "", False
    async for _ in tab.patiently(max(_LEAST_WATCH_SECONDS, tab.config.wait_seconds) if tab.traffic.is_live else 0):
        if step.expect and not tab.answer and line_with(step.expect, f"{tab.view.text}\n{tab.view.hidden}"):
            await _bring_into_view(tab, step.expect)
        met, actual = _rows(tab, step.count_rows) if step.count_rows else _text(tab, step)
        if (held and not met) if watch else met:
            break
        held = bool(met)
    return met, actual


def _rows(tab: Tab, wanted: RowCount) -> tuple[bool | None, str]:
    view = tab.view
    rows = max(len(view.rows), view.declared or 0) if view.rows else 0
    if broken := _not_a_working_page(tab):
        return False, broken
    if view.opaque and not view.tabular and not wanted.allows(rows):
        return None, "the page has no table, and a canvas whose rows cannot be counted"
    return wanted.allows(rows), f"{rows:,} {'row' if rows == 1 else 'rows'}"


def _text(tab: Tab, step: Step) -> tuple[bool | None, str]:
    wanted = step.expect or step.expect_no or ""
    text, place = tab.text if step.expect else tab.view.text, "answer" if tab.answer else "page"
    if line_with(wanted, text):
        # Masked before it is cut, or half a password could be left.
        line = line_with(wanted, tab.config.masker.hide(text)) or wanted
        # An error page often repeats the address or the query that led to it.
        broken = step.expect and (tab.status or 200) >= 500 and _not_a_working_page(tab)
        return bool(step.expect) and not broken, broken or f'the {place} shows "{line}"'
    if step.expect_no and (broken := _not_a_working_page(tab)):
        return False, broken
    if step.expect and line_with(wanted, f"{tab.view.text}\n{tab.view.hidden}"):
        return False, f'"{wanted}" is only in text that is hidden or that addresses the grader'
    if step.expect and tab.view.opaque:
        return None, f'"{wanted}" is not in the text, and the page has a canvas that cannot be read'
    return not step.expect, f'"{wanted}" is not {"in the answer" if tab.answer else "on the page"}'


def _not_a_working_page(tab: Tab) -> str | None:
    if tab.answer:
        return None  # An answer that was not the one wanted has ended the steps already.
    if tab.view.is_blank:
        return "the page is blank"
    return f"the page is an HTTP {tab.status} error" if (tab.status or 200) >= 400 else None


async def _bring_into_view(tab: Tab, text: str) -> None:
    """For the screenshot, and for text that fades in once it is scrolled to."""
    for frame in tab.page.frames:
        with contextlib.suppress(Error):
            await frame.get_by_text(text).first.evaluate_all(
                "found => found[0]?.scrollIntoView({block: 'nearest', behavior: 'instant'})"
            )


async def _bring_drawing_into_view(tab: Tab) -> None:
    with contextlib.suppress(Error):
        await tab.page.locator("canvas, svg, video, img").evaluate_all(
            """found => found.find(each => each.getBoundingClientRect().height >= 100)
                ?.scrollIntoView({block: 'nearest', behavior: 'instant'})"""
        )
