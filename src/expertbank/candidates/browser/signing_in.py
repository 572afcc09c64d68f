"""Signing in. Code types the login, on the runtime's own origin only, and no model ever holds it."""

import asyncio
import contextlib
import re

from playwright.async_api import Error, Frame, Locator

from expertbank.candidates.browser.launch import first_line
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.browser.view import View
from expertbank.candidates.network.addresses import origin_of
from expertbank.candidates.submission.logins import Login
from expertbank.candidates.writes import Permissions

LOGIN_PATH = re.compile(r"/(log|sign)[-_]?in\b", re.IGNORECASE)

_MOST_TRIES = 3
_SIGN_IN = re.compile(r"^\W*(log|sign) ?-?in\W*$", re.IGNORECASE)
_SUBMIT = re.compile(r"^\W*((log|sign) ?-?in|continue|next|submit|enter|unlock)\W*$", re.IGNORECASE)
_DEMANDS_A_LOGIN = re.compile(
    r"(?i)\b((log|sign) ?in|continue) with (google|github|microsoft|apple|x|twitter|sso|okta)\b"
    r"|\b(log|sign) ?in to (continue|your account)\b|\bplease (log|sign) ?in\b"
)
_NAME_FIELD = "input:is([type=text], [type=email], [type=tel], :not([type])):not([name*=search i], [name=q])"
# Runs in the page. Checking and typing in one go leaves no moment for a redirect in between.
_TYPE_IF_AT = """(field, [origins, value]) => {
    if (!origins.includes(location.origin)) return false;
    field.focus();
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, value);
    for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind, {bubbles: true, composed: true}));
    return true;
}"""


def is_login_wall(view: View) -> bool:
    """A login beside the app's real content is not a wall."""
    if len(view.rows) >= 5 or len(view.text) > 1500:
        return False
    on_a_login_page = len(view.text) < 600 and LOGIN_PATH.search(view.url)
    return bool(view.login_frame or on_a_login_page or (len(view.text) < 600 and _DEMANDS_A_LOGIN.search(view.text)))


async def asks_to_sign_in(tab: Tab) -> bool:
    """As against a form for signing up, which takes a password too."""
    button = tab.page.get_by_role("button", name=_SIGN_IN)
    return is_login_wall(tab.view) and bool(LOGIN_PATH.search(tab.view.url) or await button.count())


async def find_login_form(tab: Tab) -> bool:
    """Follows a "Sign in" link when the page has no form of its own."""
    if is_login_wall(tab.view) and (tab.view.login_frame or await _name_field(tab.page.main_frame)):
        return True
    link = tab.page.get_by_role("link", name=_SIGN_IN).or_(tab.page.get_by_role("button", name=_SIGN_IN))
    if not tab.view.login_frame and await link.count():
        with contextlib.suppress(Error):
            async with tab.acting("sign in"):
                await link.first.click()
    return bool(tab.view.login_frame or (is_login_wall(tab.view) and await _name_field(tab.page.main_frame)))


async def sign_in(tab: Tab, login: Login) -> str | None:
    """Records a check for each try. Returns why it did not work, when it did not."""
    form = tab.view
    for tries in range(1, _MOST_TRIES + 1):
        problem = await _try_once(tab, login)
        actual = problem or tab.outcome()
        check = await tab.check("Sign in with the given login", "the app lets the grader in", actual, not problem)
        if not problem:
            tab.login, tab.login_page = login, form
            return None
        # A wrong password is never sent twice, which could lock the account. A server's stumble says nothing about it.
        stumbled = any(call.method != "GET" and call.kind != "ping" and call.met_an_outage for call in check.requests)
        if not stumbled or tries == _MOST_TRIES:
            break
        await asyncio.sleep(tab.config.wait_seconds * tries / _MOST_TRIES)
        if await tab.open(form.url) or not await find_login_form(tab):
            break
    tab.refused_logins.append(login)
    return problem


async def _try_once(tab: Tab, login: Login) -> str | None:
    permissions, tab.traffic.permissions = tab.traffic.permissions, Permissions(writes=True)
    try:
        return await _submit(tab, login)
    except Error as error:
        tab.require_browser()
        return f"the login form could not be used ({first_line(error)})"
    finally:
        tab.traffic.permissions = permissions


async def _submit(tab: Tab, login: Login) -> str | None:
    for _ in range(2):  # Some forms ask for the name first, and for the password on the next screen.
        frame, asks_for_password = tab.view.login_frame or tab.page.main_frame, bool(tab.view.login_frame)
        password = frame.locator("input[type=password]").filter(visible=True).first
        name = await _name_field(frame) if login.username else None
        fields = [(name, login.username)] * bool(name) + [(password, login.password)] * asks_for_password
        if not fields:
            break
        for field, value in fields:
            origins = sorted(tab.config.login_origins)
            # The page's script could lie about its own address, so ours is checked first.
            own = origin_of(frame.url) in origins
            if not (own and field and await field.evaluate(_TYPE_IF_AT, [origins, value])):
                return f"the login form is on another origin ({origin_of(frame.url)}), where no login is ever typed"
        tab.traffic.status = 200  # The form may have come with a 401, and a script that signs in loads no other page.
        async with tab.acting("sign in"):
            button = frame.get_by_role("button", name=_SUBMIT).filter(visible=True)
            last = fields[-1][0]
            in_a_form = last and await last.evaluate("field => Boolean(field.form)")
            await (last.press("Enter") if last and (in_a_form or not await button.count()) else button.last.click())
        async for _ in tab.patiently():
            if asks_for_password and not tab.view.login_frame and not is_login_wall(tab.view):
                return None if (tab.traffic.status or 200) < 400 else f"signing in gave HTTP {tab.traffic.status}"
            if not asks_for_password and tab.view.login_frame:
                break
        if asks_for_password:
            return "the app did not accept the login"
    return "the app never asked for a password"


async def _name_field(frame: Frame) -> Locator | None:
    beside_the_password = frame.locator("form:has(input[type=password])").locator(_NAME_FIELD)
    for fields in (beside_the_password, frame.locator(_NAME_FIELD)):
        if await (first := fields.filter(visible=True).first).count():
            return first
    return None
