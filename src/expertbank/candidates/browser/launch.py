"""Finding and starting Chromium, with nothing of ours in its reach."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from playwright.async_api import Browser, Error, Playwright, ProxySettings, async_playwright

from expertbank.candidates.network.proxy import EgressProxy
from expertbank.errors import UserError
from expertbank.safety.escaping import shorten

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# Chromium refuses port 1 by itself, so a service pointed there never opens a connection.
_NOWHERE = "https://unused.invalid:1/"
# Chromium heeds only the last --disable-features, so ours has to name Playwright's again.
_OFF_IN_PLAYWRIGHT = (
    *("AimEnabled", "AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync"),
    *("DestroyProfileOnBrowserClose", "HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades", "LensOverlay"),
    *("MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "PaintHolding", "PreconnectToSearch"),
    *("SuppressFullscreenFromUnfocusedView", "TcpPortRandomizationWin", "ThirdPartyStoragePartitioning"),
    *("msEdgeUpdateLaunchServicesPreferredVersion", "msForceBrowserSignIn"),
)
# Even when headless, each window would draw its address bar's pop-ups in a process of their own.
_NEVER_SEEN = ("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess")
LEAN = f"--disable-features={','.join((*_OFF_IN_PLAYWRIGHT, *_NEVER_SEEN))}"
_FLAGS = (
    LEAN,
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    f"--autofill-server-url={_NOWHERE}",
    f"--component-updater=url-source={_NOWHERE}",
    f"--gaia-url={_NOWHERE}",
    "--disable-gpu",
    # These close the ways around a proxy: QUIC, WebRTC and the browser's own look-ups.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # The headless shell's name for the same.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class BrowserBroke(Exception):
    """A fault of the grader's, so there is no score."""


def find_chromium(setting: str | None) -> str | None:
    """None leaves it to Playwright's own."""
    if setting and not shutil.which(setting):
        raise UserError(
            f"chromium: '{setting}' is not a program. Give the path of Chromium or Chrome, or leave it out."
        )
    return next(filter(None, map(shutil.which, [setting] if setting else _NAMES)), None)


@contextlib.asynccontextmanager
async def chromium(setting: str | None) -> AsyncIterator[Browser]:
    program = find_chromium(setting)
    async with contextlib.AsyncExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="expertbank-", ignore_cleanup_errors=True))
        # Pages get a proxy of their own. Whatever else the browser wants goes to this one, which dials nothing.
        closed = await stack.enter_async_context(EgressProxy({}, closed=True))
        try:
            browser = await _launch(await stack.enter_async_context(async_playwright()), program, home, closed.url)
        except Exception as error:  # A driver that cannot start raises a bare Exception.
            raise BrowserBroke(
                f"the browser would not start ({first_line(error)}). "
                "Install Chromium, or run: playwright install chromium"
            ) from error
        try:
            yield browser
        finally:
            with contextlib.suppress(Error):
                await browser.close()


def only_through(proxy: str) -> ProxySettings:
    """Loopback too. Playwright would see to that, unless a variable in the environment tells it not to."""
    return {"server": proxy, "bypass": "<-loopback>"}


def first_line(error: BaseException) -> str:
    """Playwright adds a call log, which holds whatever was typed."""
    return (
        shorten(str(error).strip().split("\n")[0].split(": ", 1)[-1].split(" at http")[0], 200) or "no answer in time"
    )


async def _launch(playwright: Playwright, program: str | None, home: str, proxy: str) -> Browser:
    async def launch(sandbox: bool) -> Browser:
        return await playwright.chromium.launch(
            executable_path=program,
            args=list(_FLAGS),
            env={"PATH": os.defpath, "HOME": home, "LANG": "C.UTF-8"},
            proxy=only_through(proxy),
            downloads_path=Path(home) / "downloads",
            chromium_sandbox=sandbox,
        )

    # The sandbox cannot start as root, nor where user namespaces are turned off.
    if not hasattr(os, "geteuid") or os.geteuid() != 0:
        with contextlib.suppress(Error):
            return await launch(sandbox=True)
    return await launch(sandbox=False)
