"""How many records the app really holds. A total that it prints is a claim until rows bear it out."""

import contextlib
import re

from playwright.async_api import Error, Locator

from expertbank.candidates.browser.controls import use_control
from expertbank.candidates.browser.gestures import scroll
from expertbank.candidates.browser.record import DataCount
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.browser.view import shown_frames
from expertbank.candidates.service.answers import Answer

HANDFUL = 10
_PAGES_TO_BELIEVE_A_TOTAL = 3
_MOST_PAGES = 12
_NUMBER = r"(?<![\w.,$€£/:#-])(\d{1,3}(?:[,\u202f]\d{3})+|\d{1,12})(?![\d/:%-]|[.,]\d)"
_NOT_THINGS = r"(?!(?:ms|seconds|minutes|hours|days|years|bytes|pages|columns|is|was|as|this|dollars|points)\b)"
_TOTAL = re.compile(
    rf"{_NUMBER}\+? (?:[a-z]+ )?{_NOT_THINGS}(?:[a-z]{{2,}}s|people|total)\b"
    rf"|(?:\d of|\btotal[a-z ]{{0,20}}:?)\s{_NUMBER}",
    re.IGNORECASE,
)
_NOT_A_TOTAL = re.compile(r"(?i)©|copyright|\bpage \d+ of \d+")
_NEXT = re.compile(r"^\W*((go to )?next( page)?|(load|show|see) more( \w+)?|older)\W*$|^\s*[>\u203a\u2192]\s*$", re.I)


def stated_total(text: str, rows: list[str]) -> int | None:
    in_rows = set(rows)
    few = " ".join(rows) if len(rows) < 500 else ""  # A card's lines are parts of its row.
    lines = [line for line in text.split("\n") if line not in in_rows and line not in few]
    outside = "\n".join(_NOT_A_TOTAL.sub("", line) for line in lines if "©" not in line)
    numbers = [int(re.sub(r"\D", "", match[1] or match[2])) for match in _TOTAL.finditer(outside)]
    return max(numbers, default=None)


def is_toy(wanted: int, seen: int, stated: int | None, more: bool, paged: bool) -> bool | None:
    """`more`: the list goes on past what was seen. `paged`: its pager was found and worked."""
    if seen >= wanted:
        return False
    if more:
        return None if stated is None or stated < seen else stated < wanted
    if paged or 0 < seen < HANDFUL:
        return True
    if not seen:  # Not a list that code can count, such as a chart or a map.
        return None
    # One full page and no pager that code knows: a larger total may be true.
    return None if stated is not None and stated >= wanted else True


async def count_records(tab: Tab, wanted: int) -> DataCount:
    """Counts the list that is showing, following its pager, and records a check."""
    count = _count_answers(tab.answers, wanted) if tab.answer else await _count_list(tab, wanted)
    met = None if count.toy is None else not count.toy
    count.check = (await tab.check("Count the records", f"at least {wanted:,}", str(count), met)).number
    return count


async def _count_list(tab: Tab, wanted: int) -> DataCount:
    # A canvas grid writes its table for screen readers some time after it has painted the rows.
    async for _ in tab.patiently():
        if tab.view.tabular or not (tab.view.painted or tab.view.opaque):
            break
    view = tab.view
    # A grid that gives a page at a time declares only that page.
    stated = max(filter(None, (view.declared, stated_total(tab.text, view.rows))), default=None)
    seen, pages, more = set(view.rows), 1, True
    believable = stated is not None and stated >= len(seen)
    while len(seen) < wanted and pages < (_PAGES_TO_BELIEVE_A_TOTAL if believable else _MOST_PAGES):
        scrolled = await _turn_the_page(tab, pages + 1)
        rows = set(tab.view.rows)
        if not (more := bool(rows - seen)):
            break
        # A list that draws only the rows in view has skipped those on the way to its end.
        skipped = scrolled and (rows.isdisjoint(seen) or (bool(view.declared) and not seen <= rows))
        seen, pages = seen | rows, pages + 1
        if skipped:
            break
    toy = is_toy(wanted, len(seen), stated, more, pages > 1)
    # Beside a drawing, a few like boxes are more likely the page's layout than its records.
    layout = view.drawing and not view.tabular and len(seen) < HANDFUL
    unmoved = not more and pages == 1 and (view.declared or 0) >= wanted
    return DataCount(
        wanted=wanted, seen=len(seen), pages=pages, stated=stated, toy=None if toy and (layout or unmoved) else toy
    )


def _count_answers(answers: list[Answer], wanted: int) -> DataCount:
    """Of the last address that was asked. An answer may be one page of many, so a short one proves little."""
    last, seen, pages = answers[-1], set[str](), 0
    for each in answers:
        if each.url.split("?")[0] == last.url.split("?")[0] and each.records.rows and not each.is_a_manual:
            pages += not seen.issuperset(each.records.rows)
            seen.update(each.records.rows)
    stated = last.records.total
    if len(seen) >= wanted:
        toy: bool | None = False
    elif stated is not None and stated > len(seen):
        toy = True if stated < wanted else False if pages >= _PAGES_TO_BELIEVE_A_TOTAL else None
    else:
        toy = True if stated == len(seen) or 0 < len(seen) < HANDFUL else None
    return DataCount(wanted=wanted, seen=len(seen), pages=max(pages, 1), stated=stated, toy=toy)


async def _turn_the_page(tab: Tab, number: int) -> bool:
    """Whether it took scrolling, for want of a pager."""
    before, pager = tab.view.rows, await _pager(tab, number)
    if pager:
        await use_control(tab, pager, "click", "next page")
    if pager or await scroll(tab):
        async for _ in tab.patiently():
            if tab.view.rows != before:
                break
    return not pager


async def _pager(tab: Tab, number: int) -> Locator | None:
    for frame in await shown_frames(tab.page):
        for name in (_NEXT, re.compile(rf"^\s*(page )?{number}\s*$", re.IGNORECASE)):
            named = frame.get_by_role("link", name=name).or_(frame.get_by_role("button", name=name))
            # In a table, a link named "2" is a record and not a page.
            usable = frame.locator(":is(a, button, [role]):not(:disabled, [aria-disabled=true], tbody *)")
            found = named.or_(frame.locator("a[rel=next]")).and_(usable).filter(visible=True).last
            with contextlib.suppress(Error):
                if await found.count():
                    return found
    return None
