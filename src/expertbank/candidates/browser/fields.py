"""Giving a value to a field, a slider or a list, whichever library drew it. Each raises `Error` when it cannot."""

import contextlib
import re

from playwright.async_api import Error, Locator

_SLIDER = "[role=slider], input[type=range]"
_POSITION = "slider => parseFloat(slider.getAttribute('aria-valuenow') ?? slider.value)"
_MOST_KEYS = 400
_OPTION_MILLISECONDS = 2000


async def fill(control: Locator, value: str) -> None:
    if await control.evaluate("(element, slider) => element.matches(slider)", _SLIDER):
        await _slide(control, value)
    else:
        await control.fill(value)


async def choose(control: Locator, option: str) -> None:
    if await control.evaluate("element => element.tagName") == "SELECT":
        offered = [" ".join(text.casefold().split()) for text in await control.locator("option").all_text_contents()]
        if option.casefold() not in offered:
            raise Error("the list has no such option")
        await control.select_option(index=offered.index(option.casefold()))
        return
    # The options are seldom inside the control, but they are in its frame.
    page = await (await control.element_handle()).owner_frame() or control.page.main_frame
    listed = page.locator("[role=option], [role^=menuitem], [role=listbox] li").filter(visible=True)
    whole = re.compile(rf"^\W*{re.escape(option).replace('/', chr(92) + '/')}\W*$", re.IGNORECASE)
    # By position, since a box that shows the chosen value often lies over the control.
    await control.click(force=True)
    if not await _appears(listed):
        await control.press("ArrowDown")
    # A long list draws only its first options, and narrows as one types.
    if not await listed.filter(has_text=whole).count() and await control.evaluate("each => each.matches('input')"):
        await control.fill(option)
    for found in (listed.filter(has_text=whole), listed.filter(has_text=option), page.get_by_text(whole)):
        if await _appears(found.filter(visible=True)):
            await found.filter(visible=True).last.click()
            return
    raise Error("the list has no such option")


async def _appears(found: Locator) -> bool:
    with contextlib.suppress(Error):
        await found.first.wait_for(timeout=_OPTION_MILLISECONDS)
        return True
    return False


async def _slide(slider: Locator, value: str) -> None:
    """By the keys, which every slider obeys. Setting the value of a styled one changes nothing."""
    try:
        wanted = float(value.replace(",", ""))
    except ValueError:
        raise Error("a slider takes a number") from None
    await slider.focus()
    now, presses = await slider.evaluate(_POSITION), 0
    for down, up in (("PageDown", "PageUp"), ("ArrowLeft", "ArrowRight")):
        rising = now < wanted
        while now != wanted and (now < wanted) == rising and (presses := presses + 1) < _MOST_KEYS:
            await slider.page.keyboard.press(up if rising else down)
            before, now = now, await slider.evaluate(_POSITION)
            if now == before:
                break
    if abs(now - wanted) > 1e-9:
        raise Error(f"the slider stops at {now:g}")
