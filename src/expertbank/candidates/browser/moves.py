"""The actions that a model may choose, and carrying one out."""

import asyncio
import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urljoin

from playwright.async_api import Locator
from pydantic import BaseModel, Field

from expertbank.candidates.assignment.uploads import MADE_UP_KINDS, upload_named
from expertbank.candidates.browser import gestures
from expertbank.candidates.browser.controls import Use, label_of, press, use_control
from expertbank.candidates.browser.gestures import Spot
from expertbank.candidates.browser.opening import go, reload
from expertbank.candidates.browser.record import HEIGHT, WIDTH
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.network.addresses import origin_of
from expertbank.files.authored import AnyCase

ACTIONS = f"""\
On the page. `ref` is an element's [ref=...] from the snapshot or, for anything drawn such as a chart or a map, a \
position in the picture as "x,y" in pixels of {WIDTH} by {HEIGHT}.
- click, double-click, hover: act on `ref`.
- fill, select: give the element `ref` the text or the option in `value`. fill also sets a slider to a number, and \
select opens a list of any kind by itself.
- drag: from `ref` to the ref or position in `value`.
- upload: give `ref`, a file field or the button or zone for one, the file named in `value`. That is one of the \
assignment's files, or a new {MADE_UP_KINDS} file, whose text you write in `content`.
- scroll: with `ref`, turn the wheel over it by `value` pixels (negative is up, and zooms a map in). With only \
`value`, scroll until that text is drawn. With neither, go to the end.
- press: press the key in `value`, such as Enter.
- go: open the path in `value` on this app. back: go back. close: leave a new window for the one that opened it.
- reload: load the page afresh. Use it to see whether a change was really kept.
- wait: give a slow page some time.
- find: show the parts of a long page that hold the text in `value`.
- login: sign in. The login is typed for you; never type or invent one.
If the action will open one of the browser's own dialogs, set `dialog` to accept, dismiss or the text to type.

On the app's HTTP API and MCP server, when the point is about those:
- api: read the OpenAPI description. request: send `value`, such as "GET /items?q=a", with any JSON body in `content`.
- tools: list the MCP tools. call: call the tool named in `value`, with its arguments as a JSON object in `content`.

On either:
- count: count the records in the list that is showing, through its pages, or those in the answers so far.
- done: stop, because the app has shown that it works, or that it does not, or because the feature is not there."""
FOR_THE_SERVICE = ("api", "request", "tools", "call")

_TAKES_TEXT = "element => element.isContentEditable || element.matches('input, textarea, [role=slider]')"
_POSITION = re.compile(r"\(?\s*(\d{1,4})\s*,\s*(\d{1,4})\s*\)?")


class Move(BaseModel):
    action: Annotated[
        Literal[
            "click",
            "double-click",
            "hover",
            "fill",
            "select",
            "drag",
            "upload",
            "scroll",
            "press",
            "go",
            "back",
            "close",
            "reload",
            "wait",
            "find",
            "login",
            "api",
            "request",
            "tools",
            "call",
            "count",
            "done",
        ],
        AnyCase,
    ]
    ref: str = Field(description='An element\'s ref such as e12, a position such as "640,300", or empty.')
    value: str = Field(description="As the action says, or empty.")
    content: str = Field(default="", description="A file's text, a request's body or a tool's arguments, or empty.")
    dialog: str = Field(default="", description="accept, dismiss, the text to type, or empty.")
    expected: str = Field(description="In a few words, what a working app will show after this action.")


class NotCarriedOut(Exception):
    """The model's own slip, which is no evidence about the app."""


async def carry_out(tab: Tab, move: Move, files: Mapping[str, bytes]) -> tuple[str, str | None]:
    """The action in words, and why it could not be done when it could not."""
    if move.action in FOR_THE_SERVICE:
        return await _ask(tab, move), None
    tab.asides.reply = {"accept": True, "dismiss": False, "": None}.get(move.dialog.strip().lower(), move.dialog)
    match move.action:
        case "click" | "fill" | "select" if not _POSITION.fullmatch(move.ref):
            return await _use_element(tab, move.action, move)
        case "upload":
            if not (file := upload_named(move.value, files, move.content)):
                raise NotCarriedOut(f"there is no such file, and only {MADE_UP_KINDS} files can be made up")
            holding = f", holding {json.dumps(move.content)}" * bool(move.content and file.name not in files)
            return f"Upload {file.name}{holding}", await gestures.upload(tab, await _element(tab, move.ref), file)
        case "scroll" if not move.ref and move.value:
            return f'Scroll to "{move.value}"', await gestures.scroll_to(tab, move.value)
        case "scroll" if not move.ref:
            await gestures.scroll(tab)
            return "Scroll to the end", None
        case "click" | "double-click" | "hover" | "drag" | "scroll" | "fill" | "select":
            return await _point(tab, move)
    return await _without_an_element(tab, move)


async def _without_an_element(tab: Tab, move: Move) -> tuple[str, str | None]:
    match move.action:
        case "press":
            return f"Press {move.value}", await press(tab, move.value or "Enter")
        case "go":
            url = _address(tab, move.value)
            return f"Go to {tab.path_of(url)}", await go(tab, url)
        case "reload":
            return "Reload the page", await reload(tab)
        case "back":
            return "Go back", await gestures.go_back(tab)
        case "close":
            return "Close the new window", await gestures.close_window(tab)
    async with tab.acting(tab.traffic.control):
        await asyncio.sleep(min(3.0, tab.config.wait_seconds))
    return "Wait", None


async def _use_element(tab: Tab, use: Use, move: Move) -> tuple[str, str | None]:
    control = await _element(tab, move.ref)
    label = await label_of(control, tab.config.masker)
    if use == "fill" and await control.get_attribute("type") == "password":
        raise NotCarriedOut("use login for a password field")
    if use == "fill" and not await control.evaluate(_TAKES_TEXT):
        raise NotCarriedOut("that element takes no text")
    action = f'{use.capitalize()} "{label}"' + (f' with "{move.value}"' * (use != "click"))
    return action, await use_control(tab, control, use, label, move.value)


async def _point(tab: Tab, move: Move) -> tuple[str, str | None]:
    spot, name = await _spot(tab, move.ref)
    match move.action:
        case "hover":
            return f"Hover over {name}", await gestures.hover(tab, spot)
        case "drag":
            end, target = await _spot(tab, move.value)
            return f"Drag {name} to {target}", await gestures.drag(tab, spot, end, target)
        case "scroll":
            pixels = int(move.value) if re.fullmatch(r"[-+]?\d{1,7}", move.value) else HEIGHT // 2
            return f"Turn the wheel by {pixels} over {name}", await gestures.wheel(tab, spot, pixels)
        case "click" | "double-click":
            times = 1 if move.action == "click" else 2
            return f"{move.action.capitalize()} {name}", await gestures.click_at(tab, spot, times)
    raise NotCarriedOut("it needs an element's ref, not a position")


async def _spot(tab: Tab, ref: str) -> tuple[Spot, str]:
    if not (position := _POSITION.fullmatch(ref)):
        element = await _element(tab, ref)
        return Spot(element), f'"{await label_of(element, tab.config.masker)}"'
    x, y = int(position[1]), int(position[2])
    if x >= WIDTH or y >= HEIGHT:
        raise NotCarriedOut("that position is outside the picture")
    return Spot(None, x, y), f"the point {x},{y}"


async def _element(tab: Tab, ref: str) -> Locator:
    if not (re.fullmatch(r"(f\d+)?e\d+", ref) and await (element := tab.page.get_by_ref(ref)).count()):
        raise NotCarriedOut("no element has that ref now")
    return element


async def _ask(tab: Tab, move: Move) -> str:
    if move.action in ("api", "tools"):
        tab.show(await (tab.api.describe() if move.action == "api" else tab.tools.list_tools()))
        return "Read the OpenAPI description" if move.action == "api" else "List the MCP tools"
    try:
        body: Any = json.loads(move.content) if move.content.strip() else None
        if move.action == "call":
            tab.show(await tab.tools.call(move.value, dict(body or {}), tab.traffic.permissions))
        elif line := re.fullmatch(r"(?i)(?:(GET|POST|PUT|PATCH|DELETE) +)?(\S.*)", move.value.strip()):
            tab.show(await tab.api.request((line[1] or "GET").upper(), line[2], body, tab.traffic.permissions))
        else:
            raise ValueError("`value` must be a method and a path")
    except (ValueError, TypeError) as error:
        raise NotCarriedOut(str(error)) from error
    return f"{move.action.capitalize()} {move.value} {move.content}".strip()


def _address(tab: Tab, path: str) -> str:
    try:
        url = urljoin(tab.view.url if origin_of(tab.view.url) == origin_of(tab.home) else tab.home, path)
    except ValueError:
        url = ""
    if origin_of(url) not in (*tab.config.login_origins, origin_of(tab.home)):
        raise NotCarriedOut("only paths on this app open")
    return url
