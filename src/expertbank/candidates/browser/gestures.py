"""What a user does besides clicking and typing. Each function says why it could not be done, when it could not."""

import asyncio
import base64
import contextlib
import time
from dataclasses import dataclass

from playwright.async_api import Error, FilePayload, Locator

from expertbank.candidates.assignment.uploads import Upload
from expertbank.candidates.browser.controls import act, find_control, may_click, patterns_for
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.browser.view import line_with, shown_frames

_SCROLL_SECONDS = 40
_CHOOSER_MILLISECONDS = 3000
_SCROLL = """screens => [...document.querySelectorAll("html, body, main, section, div, ul, ol, tbody")].filter(box => {
    const before = box.scrollTop, top = screens === null ? box.scrollHeight : before + box.clientHeight * screens;
    if (box.scrollHeight > box.clientHeight + 50) box.scrollTo({top, behavior: "instant"});
    return box.scrollTop !== before;
}).length"""
_LABEL_AT = """([x, y]) => {
    const control = document.elementFromPoint(x, y)?.closest("button, a, [role=button], [role=menuitem]");
    return (control?.ariaLabel || control?.innerText || control?.title || "").trim().slice(0, 80);
}"""
_DROP = """(zone, [name, type, data]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(data), each => each.charCodeAt(0))], name, {type}));
    const kinds = ["dragenter", "dragover", "drop"];
    const events = kinds.map(kind => new DragEvent(kind, {dataTransfer, bubbles: true, cancelable: true}));
    return events.map(event => zone.dispatchEvent(event)).includes(false);
}"""


@dataclass(frozen=True)
class Spot:
    """Percentages of an element or, without one, pixels of the window."""

    element: Locator | None
    x: float = 50
    y: float = 50

    async def pixels(self) -> tuple[float, float]:
        if not self.element:
            return self.x, self.y
        await self.element.scroll_into_view_if_needed()
        if not (box := await self.element.bounding_box()):
            raise Error("the element is not on the screen")
        return box["x"] + box["width"] * self.x / 100, box["y"] + box["height"] * self.y / 100


async def click_at(tab: Tab, spot: Spot, times: int = 1) -> str | None:
    async def click() -> None:
        x, y = await spot.pixels()
        # What lies there decides whether this is a write, as it does for a click by name.
        tab.traffic.control = label = str(await tab.page.evaluate(_LABEL_AT, [x, y]))
        if may_click(tab, label):
            await tab.page.mouse.click(x, y, click_count=times)
            await _let_it_draw(tab)

    return await act(tab, "", click)


async def hover(tab: Tab, spot: Spot) -> str | None:
    async def rest() -> None:
        await tab.page.mouse.move(*await spot.pixels(), steps=3)
        await _let_it_draw(tab)

    return await act(tab, None, rest)


async def drag(tab: Tab, start: Spot, end: Spot, label: str) -> str | None:
    """`label` is of where it is dropped, which may be a bin."""

    async def pull() -> None:
        mouse = tab.page.mouse
        await end.pixels()
        x, y = await start.pixels()
        await mouse.move(x, y)
        await mouse.down()
        try:
            # Libraries wait for a few pixels before they call it a drag, and for a second move over the target.
            await mouse.move(x + 8, y + 8, steps=2)
            x, y = await end.pixels()
            await mouse.move(x, y, steps=8)
            await _let_it_draw(tab)
            await mouse.move(x + 1, y)
        finally:
            await mouse.up()
        await _let_it_draw(tab)

    return await act(tab, label, pull) if may_click(tab, label) else None


async def wheel(tab: Tab, spot: Spot, pixels: int) -> str | None:
    """Scrolls whatever is under the pointer, or zooms it if it is a map."""

    async def turn() -> None:
        await tab.page.mouse.move(*await spot.pixels())
        await tab.page.mouse.wheel(0, pixels)
        await _let_it_draw(tab)

    return await act(tab, None, turn)


async def scroll(tab: Tab) -> bool:
    """To the end of the page and of every box in it, which loads more of an endless list. Whether anything moved."""
    async with tab.acting(None):
        return await _scroll_boxes(tab, None)


async def scroll_to(tab: Tab, text: str) -> str | None:
    """A screen at a time, since a virtual list draws only the rows in view. Reaching the end is no problem."""
    deadline = time.monotonic() + _SCROLL_SECONDS
    async with tab.acting(None):
        while not line_with(text, (await tab.look()).text):
            if time.monotonic() > deadline:
                return f"the list goes on after {_SCROLL_SECONDS} s of scrolling"
            if tab.traffic.pending or not await _scroll_boxes(tab, 0.8):
                await tab.settle()  # The end of an endless list is only where it loads more.
                if not line_with(text, tab.view.text) and not await _scroll_boxes(tab, 0.8):
                    break
    return None


async def find_upload(tab: Tab, label: str) -> Locator | None:
    """A file field is nearly always hidden behind the button or the zone that has the label."""
    for frame in await shown_frames(tab.page):
        fields = frame.locator("input[type=file]")
        if await (labelled := fields.and_(frame.get_by_label(patterns_for(label)[1]))).count():
            return labelled.first
    if found := await find_control(tab, "point", label):
        return found
    return fields if await (fields := tab.page.locator("input[type=file]")).count() == 1 else None


async def upload(tab: Tab, control: Locator, file: Upload) -> str | None:
    payload: FilePayload = {"name": file.name, "mimeType": file.media_type, "buffer": file.data}

    async def give() -> None:
        nearest = control.locator("xpath=ancestor-or-self::*[descendant-or-self::input[@type='file']][1]")
        if await (field := nearest.locator("xpath=descendant-or-self::input[@type='file']")).count() == 1:
            return await field.set_input_files(payload)
        with contextlib.suppress(Error):
            async with tab.page.expect_file_chooser(timeout=_CHOOSER_MILLISECONDS) as opened:
                await control.click()
            return await (await opened.value).set_files(payload)
        if not await control.evaluate(_DROP, [file.name, file.media_type, base64.b64encode(file.data).decode()]):
            raise Error("that element takes no file")
        return None

    return await act(tab, "upload", give)


async def go_back(tab: Tab) -> str | None:
    return await act(tab, None, lambda: tab.page.go_back(wait_until="commit"))


async def close_window(tab: Tab) -> str | None:
    """A new window is entered as it opens. This returns to the one before, unless it has closed itself."""
    if len(tab.page.context.pages) == 1:
        return None
    tab.traffic.status = 200  # It was the popup's.
    return await act(tab, None, tab.page.close)


async def _scroll_boxes(tab: Tab, screens: float | None) -> bool:
    moved = False
    for frame in await shown_frames(tab.page):
        with contextlib.suppress(Error):
            moved |= bool(await frame.evaluate(_SCROLL, screens))
    await _let_it_draw(tab)
    return moved


async def _let_it_draw(tab: Tab) -> None:
    with contextlib.suppress(Error, TimeoutError):
        frames = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        await asyncio.wait_for(tab.page.evaluate(frames), 2)
