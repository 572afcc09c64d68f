"""Finding a control by the label that a person would read, and using it."""

import contextlib
import re
from collections.abc import Callable
from typing import Literal

from playwright.async_api import Error, Frame, Locator

from expertbank.candidates.browser.launch import first_line
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.browser.view import shown_frames
from expertbank.candidates.masking import Masker

Use = Literal["click", "fill", "select"]

_LABEL = """element => [element.getAttribute("aria-label"), element.labels?.[0]?.innerText, element.placeholder,
    element.matches("[type=submit], [type=button]") ? element.value : "", element.type === "search" ? "search" : "",
    element.matches("input, textarea, select") ? "" : element.innerText, element.title, element.name]
    .find(text => text?.trim())?.trim().slice(0, 2000) ?? element.tagName.toLowerCase()"""


async def find_control(tab: Tab, use: Use, label: str) -> Locator | None:
    """The whole label wins over a part of one, and a real control over plain text."""
    escaped = r"\s+".join(re.escape(word).replace("/", r"\/") for word in label.split())
    patterns = [re.compile(shape.format(escaped), re.IGNORECASE) for shape in (r"^\W*{}\W*$", r"(^|\W){}(\W|$)")]
    ways = _CLICKABLE if use == "click" else _FIELDS
    async for _ in tab.patiently():
        frames = await shown_frames(tab.page)
        tries = [(way, pattern) for pattern in patterns for way in ways]
        if use == "click":
            tries.append((lambda frame, name: frame.get_by_text(name).and_(frame.locator(_NOT_A_CAPTION)), patterns[0]))
        for way, pattern in tries:
            for frame in frames:
                with contextlib.suppress(Error):
                    if await (found := way(frame, pattern).filter(visible=True).first).count():
                        return found
    return None


async def label_of(control: Locator, masker: Masker) -> str:
    return masker.hide(" ".join(str(await control.evaluate(_LABEL)).split()))[:80]


async def use_control(tab: Tab, control: Locator, use: Use, label: str, value: str = "") -> str | None:
    """Why it could not be used, when it could not."""
    try:
        async with tab.acting(label):
            if use == "click":
                await control.click()
            elif use == "fill":
                await control.fill(value)
            else:
                await _choose(tab, control, value)
    except Error as error:
        tab.require_browser()
        await tab.look()
        return first_line(error)
    return None


async def press(tab: Tab, key: str) -> str | None:
    """In the field that was used last, whose label tells a search from a write."""
    try:
        async with tab.acting(tab.traffic.control or key):
            await tab.page.keyboard.press(key if len(key) == 1 else key[0].upper() + key[1:])
    except Error as error:
        tab.require_browser()
        return first_line(error)
    return None


async def _choose(tab: Tab, control: Locator, option: str) -> None:
    if await control.evaluate("element => element.tagName") != "SELECT":
        await control.click()
        await tab.page.get_by_role("option", name=option).first.click()
        return
    offered = [" ".join(text.casefold().split()) for text in await control.locator("option").all_text_contents()]
    if option.casefold() not in offered:
        raise Error("the list has no such option")
    await control.select_option(index=offered.index(option.casefold()))


def _by_roles(*roles: str) -> Callable[[Frame, re.Pattern[str]], Locator]:
    def find(frame: Frame, name: re.Pattern[str]) -> Locator:
        found, *others = (frame.get_by_role(role, name=name) for role in roles)  # type: ignore[arg-type]
        for other in others:
            found = found.or_(other)
        return found

    return find


_NOT_A_CAPTION = ":not(h1, h2, h3, label, title)"
_CLICKABLE = (_by_roles("button"), _by_roles("link", "tab", "menuitem", "checkbox", "radio", "switch", "option"))
_FIELDS = (
    _by_roles("textbox", "searchbox", "combobox", "spinbutton", "listbox"),
    lambda frame, name: (
        frame.get_by_label(name).or_(frame.get_by_placeholder(name)).and_(frame.locator("input, textarea, select"))
    ),
)
