"""Finding a control by the label that a person would read, and using it."""

import contextlib
import re
from collections.abc import Awaitable, Callable
from typing import Literal

from playwright.async_api import Error, Frame, Locator

from expertbank.candidates.browser.fields import choose, fill
from expertbank.candidates.browser.launch import first_line
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.browser.view import shown_frames
from expertbank.candidates.masking import Masker
from expertbank.candidates.writes import effect_of_label

Use = Literal["click", "fill", "select"]
_Way = Callable[[Frame, re.Pattern[str]], Locator]

_LABEL = """element => [element.getAttribute("aria-label"), element.labels?.[0]?.innerText, element.placeholder,
    element.matches("[type=submit], [type=button]") ? element.value : "", element.type === "search" ? "search" : "",
    element.matches("input, textarea, select") ? "" : element.innerText, element.title, element.name]
    .find(text => text?.trim())?.trim().slice(0, 2000) ?? element.tagName.toLowerCase()"""
_AREAS = """found => found.map(each => each.getBoundingClientRect()).map(box => box.width * box.height)"""
# A drawing seldom has a label, so these words stand for the largest one of their kind.
_DRAWINGS = {"map": ".leaflet-container, .maplibregl-map, .mapboxgl-map, .gm-style", "chart": "canvas, svg"}
_DRAWINGS["canvas"] = "canvas"
_LONGEST_NAME = 40


def patterns_for(label: str) -> list[re.Pattern[str]]:
    """The whole label, and then a part of one."""
    escaped = r"\s+".join(re.escape(word).replace("/", r"\/") for word in label.split())
    return [re.compile(shape.format(escaped), re.IGNORECASE) for shape in (r"^\W*{}\W*$", r"(^|\W){}(\W|$)")]


async def find_control(tab: Tab, use: Use | Literal["point"], label: str) -> Locator | None:
    """The whole label wins over a part of one, and a real control over plain text. Anything can be pointed at."""
    patterns = patterns_for(label)
    ways = {"click": _CLICKABLE, "point": _POINTABLE}.get(use, _FIELDS)
    tries = [(way, pattern) for pattern in patterns for way in ways]
    if use == "click":
        tries.append((lambda frame, name: frame.get_by_text(name).and_(frame.locator(_NOT_A_CAPTION)), patterns[0]))
    tab.answer = None
    async for _ in tab.patiently():
        frames = await shown_frames(tab.page)
        if use == "point" and (drawing := await _largest(frames, _DRAWINGS.get(label.lower()))):
            return drawing
        for way, pattern in tries:
            for frame in frames:
                with contextlib.suppress(Error):
                    if await (found := way(frame, pattern).filter(visible=True).first).count():
                        return found
    return None


async def label_of(control: Locator, masker: Masker) -> str:
    return masker.hide(" ".join(str(await control.evaluate(_LABEL)).split()))[:80]


async def act(tab: Tab, label: str | None, action: Callable[[], Awaitable[object]]) -> str | None:
    """Why it could not be done, when it could not."""
    try:
        async with tab.acting(label):
            await action()
    except Error as error:
        tab.require_browser()
        await tab.look()
        return first_line(error)
    return None


def may_click(tab: Tab, label: str) -> bool:
    """What goes over a socket cannot be held back, so on a page that has one it is the click that is."""
    return not tab.traffic.sockets or len(label) > _LONGEST_NAME or tab.traffic.permits(effect_of_label(label))


async def use_control(tab: Tab, control: Locator, use: Use, label: str, value: str = "") -> str | None:
    if use == "click":
        return await act(tab, label, control.click) if may_click(tab, label) else None
    return await act(tab, label, lambda: (fill if use == "fill" else choose)(control, value))


async def press(tab: Tab, key: str) -> str | None:
    """In the field that was used last, whose label tells a search from a write."""
    name = key if len(key) == 1 else key[0].upper() + key[1:]
    return await act(tab, tab.traffic.control or key, lambda: tab.page.keyboard.press(name))


async def _largest(frames: list[Frame], selector: str | None) -> Locator | None:
    sized: list[tuple[float, Locator]] = []
    for frame in frames if selector else []:
        with contextlib.suppress(Error):
            found = frame.locator(selector or "")
            sized += [(area, found.nth(index)) for index, area in enumerate(await found.evaluate_all(_AREAS))]
    return max((each for each in sized if each[0] >= 150 * 100), key=lambda each: each[0], default=(0, None))[1]


def _by_roles(*roles: str) -> _Way:
    def find(frame: Frame, name: re.Pattern[str]) -> Locator:
        found, *others = (frame.get_by_role(role, name=name) for role in roles)  # type: ignore[arg-type]
        for other in others:
            found = found.or_(other)
        return found

    return find


_NOT_A_CAPTION = ":not(h1, h2, h3, label, title)"
_CLICKABLE: tuple[_Way, ...] = (
    _by_roles("button"),
    _by_roles("link", "tab", "menuitem", "checkbox", "radio", "switch", "option"),
)
_FIELDS: tuple[_Way, ...] = (
    _by_roles("textbox", "searchbox", "combobox", "spinbutton", "listbox", "slider"),
    lambda frame, name: (
        frame.get_by_label(name)
        .or_(frame.get_by_placeholder(name))
        .and_(frame.locator("input, textarea, select, [aria-haspopup], [contenteditable]"))
    ),
)
_POINTABLE: tuple[_Way, ...] = (
    lambda frame, name: frame.get_by_label(name).or_(frame.get_by_alt_text(name)).or_(frame.get_by_title(name)),
    lambda frame, name: frame.get_by_text(name),
)
