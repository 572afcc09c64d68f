"""Running a point's steps, with no model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import urljoin

from expertbank.candidates.assignment.steps import ApiRequest, Step
from expertbank.candidates.assignment.uploads import upload_named
from expertbank.candidates.browser import gestures
from expertbank.candidates.browser.controls import Use, find_control, press, use_control
from expertbank.candidates.browser.expecting import expect
from expertbank.candidates.browser.gestures import Spot
from expertbank.candidates.browser.opening import go, reload
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.service.answers import Answer
from expertbank.candidates.service.api import NOT_THE_APPS_FAULT

_NOT_FOUND = "no such control was found"
_WORDING = {
    "go": "Go to {0}",
    "click": 'Click "{0}"',
    "fill": 'Fill "{0}" with "{1}"',
    "select": 'Select "{1}" in "{0}"',
    "upload": 'Upload {1} to "{0}"',
    "click_at": 'Click "{0}" at {1}',
    "hover": 'Hover over "{0}" at {1}',
    "drag": 'Drag "{0}" to {1}',
    "scroll_to": 'Scroll to "{0}"',
    "dialog": "Be ready to {0} a dialog",
    "dialog_text": 'Be ready to answer a dialog with "{0}"',
    "press": "Press {0}",
    "reload": "Reload the page",
    "back": "Go back",
    "close_window": "Close the new window",
    "list_tools": "List the MCP tools",
    "expect": 'Look for "{0}"',
    "expect_no": 'Look for "{0}"',
    "see": "Look in the picture for: {0}",
    "count_rows": "Count the rows",
}


@dataclass
class Progress:
    expectations: int
    showed_nothing: bool
    """Whether something was expected to be there, and none of it was."""
    met: int = 0
    undecided: int = 0
    """Expectations that only a look at the picture can settle."""
    stuck: str = ""
    """What could not be found or used, when that ended the steps."""
    remaining: int = 0
    """The index of the step that got stuck."""
    app_at_fault: bool = False
    """Whether the app had already been seen to fail, which explains getting stuck."""


def describe(step: Step) -> str:
    if request := step.request:
        return f"Request {request.method} {request.path}" + f" {json.dumps(request.body)}" * (request.body is not None)
    if step.call_tool:
        return f"Call {step.call_tool.name} {json.dumps(step.call_tool.arguments)}"
    kind, value = next((kind, value) for kind, value in step if value)
    label, other = next(iter(value.items())) if isinstance(value, dict) else (value, "its middle")
    other = "{:g}%, {:g}%".format(*other) if isinstance(other, tuple) else f'"{other}"' if step.drag else other
    return _WORDING[kind].format(label, other)


def expectation_of(step: Step) -> str:
    if step.count_rows:
        return f"{step.count_rows} rows"
    if step.is_expectation:
        return step.see or (f'"{step.expect}" is shown' if step.expect else f'"{step.expect_no}" is not shown')
    if step.is_for_the_service:
        return f"HTTP {step.request.status}" if step.request and step.request.status else "an answer"
    return "the page opens" if step.go or step.reload else "the control is there and can be used"


async def run_steps(tab: Tab, steps: list[Step], files: Mapping[str, bytes]) -> Progress:
    progress = Progress(sum(step.is_expectation for step in steps), any(step.expects_something_there for step in steps))
    for index, step in enumerate(steps):
        if step.dialog or step.dialog_text:
            tab.asides.reply = step.dialog_text or step.dialog == "accept"
            continue
        if step.is_expectation:
            met, actual = await expect(tab, step)
            progress.met, progress.undecided = progress.met + bool(met), progress.undecided + (met is None)
            progress.showed_nothing &= not (met and step.expects_something_there)
            progress.app_at_fault |= met is False
            await tab.check(describe(step), expectation_of(step), actual, met)
            continue
        if step.is_for_the_service:
            tab.show(answer := await _ask(tab, step))
            problem = None if answer.worked else answer.summary
            progress.app_at_fault |= answer.app_at_fault
        else:
            problem, status = await _act(tab, step, files), tab.traffic.status or 200
            problem = problem or (f"the page answers HTTP {status}" if step.go and status >= 400 else None)
            progress.app_at_fault |= status >= 400
        actual = problem or ("typed" if step.fill and not tab.changed else tab.outcome())
        await tab.check(describe(step), expectation_of(step), actual, False if problem else None)
        if problem:
            progress.stuck, progress.remaining = f"{describe(step)}: {problem}", index
            break
    return progress


async def _ask(tab: Tab, step: Step) -> Answer:
    if step.request:
        return await _request(tab, step.request)
    if step.call_tool:
        return await tab.tools.call(step.call_tool.name, step.call_tool.arguments, tab.traffic.permissions)
    return await tab.tools.list_tools()


async def _request(tab: Tab, request: ApiRequest) -> Answer:
    answer = await tab.api.request(request.method, request.path, request.body, tab.traffic.permissions)
    if not (request.status and answer.request):
        return answer
    right = answer.status == request.status
    return replace(answer, worked=right, app_at_fault=not right and answer.status not in NOT_THE_APPS_FAULT)


async def _act(tab: Tab, step: Step, files: Mapping[str, bytes]) -> str | None:
    if step.go:
        # Without a leading slash, a path is under the runtime URL.
        return await go(tab, urljoin(tab.config.url.split("?")[0].split("#")[0].rstrip("/") + "/", step.go))
    if step.reload or step.back or step.close_window:
        return await (reload if step.reload else gestures.go_back if step.back else gestures.close_window)(tab)
    if step.press:
        return await press(tab, step.press)
    if step.scroll_to:
        return await gestures.scroll_to(tab, step.scroll_to)
    if step.hover or step.click_at or step.drag:
        return await _point(tab, step)
    label, value = next(iter((step.fill or step.select or step.upload or {step.click or "": ""}).items()))
    if step.upload:
        field, file = await gestures.find_upload(tab, label), upload_named(value, files)
        return await gestures.upload(tab, field, file) if field and file else _NOT_FOUND
    use: Use = "click" if step.click else "fill" if step.fill else "select"
    control = await find_control(tab, use, label)
    return await use_control(tab, control, use, label, value) if control else _NOT_FOUND


async def _point(tab: Tab, step: Step) -> str | None:
    given = step.hover or step.click_at or step.drag or ""
    label, place = (given, (50.0, 50.0)) if isinstance(given, str) else next(iter(given.items()))
    element = await find_control(tab, "point", label)
    target = await find_control(tab, "point", place) if isinstance(place, str) else element
    if not (element and target):
        return _NOT_FOUND
    spot = Spot(target) if isinstance(place, str) else Spot(element, *place)
    if step.drag:
        return await gestures.drag(tab, Spot(element), spot, place if isinstance(place, str) else "")
    return await (gestures.hover if step.hover else gestures.click_at)(tab, spot)
