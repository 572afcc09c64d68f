"""A model using the app, one action at a time. It chooses the actions; code carries them out and says what happened."""

import asyncio
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Literal
from urllib.parse import urljoin

from pydantic import BaseModel, Field

from expertbank.candidates.assignment.rubric import Assignment, Goal
from expertbank.candidates.browser import snapshot
from expertbank.candidates.browser.controls import Use, label_of, press, use_control
from expertbank.candidates.browser.counting import count_records, scroll
from expertbank.candidates.browser.opening import go
from expertbank.candidates.browser.record import Attempt
from expertbank.candidates.browser.scripted import reload
from expertbank.candidates.browser.signing_in import find_login_form, sign_in
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.masking import without_steering
from expertbank.candidates.network.addresses import origin_of
from expertbank.files.authored import AnyCase
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Message, Model, Request
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import SECURITY_RULES, fence

_REPEATS_IN_A_LOOP = 3
_SNAPSHOT_SECONDS = 90
_TAKES_TEXT = "element => element.isContentEditable || element.matches('input, textarea')"

_SYSTEM = """\
You are testing a web app that a job candidate built, as its user would. You are given one point to try. Each turn \
you see the page's accessibility snapshot and what your earlier actions did, and you choose one action. Somebody else \
scores the point from what the app showed, so your task is to make the app show whether it does what the point asks.

Actions:
- click, fill, select: act on the element whose [ref=...] you give. `value` is the text to type or the option to choose.
- press: press the key in `value`, such as Enter.
- go: open the path in `value` on this app.
- reload: load the page afresh. Use it to see whether a change was really kept.
- scroll: go to the end of the page. wait: give a slow page some time.
- find: show the parts of a long page that hold the text in `value`.
- count: count the records in the list that is showing, through its pages.
- login: sign in. The login is typed for you; never type or invent one.
- done: stop, because the app has shown that it works, or that it does not, or because the feature is not there.

Use your own inputs, and more than one where a canned answer could pass. When a control does nothing, try it once \
more at most, and then choose done: that is a finding. Delete only what you created."""


class Move(BaseModel):
    action: Annotated[
        Literal["click", "fill", "select", "press", "go", "reload", "scroll", "wait", "find", "count", "login", "done"],
        AnyCase,
    ]
    ref: str = Field(description="The element's ref, such as e12, or empty.")
    value: str = Field(description="The text, option, key or path, or empty.")
    expected: str = Field(description="In a few words, what a working app will show after this action.")


@dataclass
class Driver:
    tab: Tab
    client: ModelClient
    model: Model
    assignment: Assignment
    goal: Goal
    attempt: Attempt
    sample: int
    hint: str = ""
    """The assignment's own steps that are left, when the model takes over from them."""
    _history: list[str] = field(default_factory=list)
    _found: str = ""

    async def drive(self) -> None:
        """Sets `attempt.gave_up` unless the model gets to the end."""
        tried: Counter[tuple[object, ...]] = Counter()
        limit, reminded = self.assignment.rubric.limits.actions, False
        for taken in range(limit + 1):
            page = await self._snapshot()
            move = await self._next_move(self._prompt(page, limit - taken))
            if move.action == "done":
                if self.goal.scale and not self.attempt.data and not reminded and taken < limit:
                    self._history.append("Not done yet: open the app's full list of records and use count.")
                    reminded = True
                    continue
                return
            if taken == limit:
                break
            # Refs change with every load, so an element is known by the rest of its line.
            line = next((line for line in page.split("\n") if f"[ref={move.ref}]" in line), "")
            target = re.sub(r" ?\[(ref=\w+|active)\]", "", line)
            tried[key := (move.action, target, move.value, self.tab.view.url, self.tab.view.text)] += 1
            if tried[key] > _REPEATS_IN_A_LOOP - (move.action != "wait"):
                self.attempt.gave_up = "the model kept repeating one action"
                return
            said = await self._carry_out(move, page, known=bool(line))
            self._history.append(said + (" (You did this before, on the same page.)" if tried[key] > 1 else ""))
        self.attempt.gave_up = f"the model did not finish within {limit} actions"

    async def _next_move(self, prompt: str) -> Move:
        """Each question stands alone, so no snapshot outlives its step."""
        system = f"{_SYSTEM}\n\n{SECURITY_RULES}"
        request = Request(self.model, system, (Message("user", prompt),), effort="low", sample=self.sample)
        return await self.client.structured(request, Move)

    async def _snapshot(self) -> str:
        whole = await self.tab.page.aria_snapshot(mode="ai", timeout=_SNAPSHOT_SECONDS * 1000)
        return self.tab.config.masker.hide(whole)

    def _shown(self, part: str) -> str:
        clean, steering = without_steering(part)
        if not self.tab.record.steering:  # Otherwise these are the same lines again, in the snapshot's notation.
            self.tab.note_steering(steering, hidden=True)
        return clean

    def _prompt(self, page: str, left: int) -> str:
        writes = self.assignment.rubric.allows_writes(self.goal)
        found, self._found = self._found, ""
        history = "\n".join(f"{number}. {line}" for number, line in enumerate(self._history, 1))
        address = self.tab.config.masker.hide(self.tab.path_of(self.tab.view.url))
        parts = [
            f"The story that the candidate was given:\n{self.assignment.story}",
            f"The point to try: {self.goal.name}\n{self.goal.proof}",
            "You may create and change data." if writes else "Read only: change no data. Writes will be held back.",
            "Use count on the app's full list of records." if self.goal.scale else "",
            self.hint and f"A script for this point got stuck. Find another way to do the rest of it:\n{self.hint}",
            f"Your actions so far:\n{fence('history', history)}" if history else "",
            found and f"What find showed:\n{fence('found', found)}",
            fence("page", f"Address: {shorten(address, 300)}\n{self._shown(snapshot.condense(page))}"),
            f"{left} actions are left." if left else "No actions are left. Choose done if the app has shown enough.",
        ]
        return "\n\n".join(filter(None, parts))

    async def _carry_out(self, move: Move, page: str, known: bool) -> str:
        tab = self.tab
        if move.action == "find":
            self._found = self._shown(snapshot.matches(page, move.value))
            return f'Find "{shorten(move.value, 80)}"'
        if move.action == "count":
            count = await count_records(tab, self.goal.scale or len(set(tab.view.rows)) or 1)
            # The model may count a filtered list before it finds the whole one.
            if self.goal.scale and (not self.attempt.data or count.seen >= self.attempt.data.seen):
                self.attempt.data = count
            return f"Count the records: {count}"
        if move.action == "login":
            login = tab.login or next(iter(tab.untried_logins), None)
            if not (login and await find_login_form(tab)):
                return "Sign in: there is no login form, or no login that works was given"
            return f"Sign in: {await sign_in(tab, login) or 'signed in'}"
        try:
            action, problem = await self._use(move, known)
        except _NotCarriedOut as mistake:
            # The model's own slip is no evidence about the app, so it stays out of the record.
            return f"{move.action} was not carried out: {mistake}"
        typed = move.action == "fill" and not tab.changed
        check = await tab.check(action, move.expected, problem or ("typed" if typed else tab.outcome()))
        return f"{check.action}: {check.actual}" + (
            f". New text: {shorten(check.appeared, 300)}" * bool(check.appeared)
        )

    async def _use(self, move: Move, known: bool) -> tuple[str, str | None]:
        tab = self.tab
        match move.action:
            case "click" | "fill" | "select":
                return await _use_element(tab, move.action, move, known)
            case "press":
                return f"Press {move.value}", await press(tab, move.value or "Enter")
            case "go":
                url = _address(tab, move.value)
                return f"Go to {tab.path_of(url)}", await go(tab, url)
            case "reload":
                return "Reload the page", await reload(tab)
            case "scroll":
                await scroll(tab)
                return "Scroll to the end", None
            case _:
                await asyncio.sleep(min(3.0, tab.config.wait_seconds))
                await tab.settle()
                return "Wait", None


class _NotCarriedOut(Exception):
    pass


async def _use_element(tab: Tab, use: Use, move: Move, known: bool) -> tuple[str, str | None]:
    if not (known and await (control := tab.page.get_by_ref(move.ref)).count()):
        raise _NotCarriedOut("no element has that ref now")
    label = await label_of(control, tab.config.masker)
    if use == "fill" and await control.get_attribute("type") == "password":
        raise _NotCarriedOut("use login for a password field")
    action = f'{use.capitalize()} "{label}"' + (f' with "{move.value}"' * (use != "click"))
    if use == "fill" and not await control.evaluate(_TAKES_TEXT):
        raise _NotCarriedOut("that element takes no text")
    return action, await use_control(tab, control, use, label, move.value)


def _address(tab: Tab, path: str) -> str:
    try:
        url = urljoin(tab.view.url if origin_of(tab.view.url) == origin_of(tab.home) else tab.home, path)
    except ValueError:
        url = ""
    if origin_of(url) not in (*tab.config.login_origins, origin_of(tab.home)):
        raise _NotCarriedOut("only paths on this app open")
    return url
