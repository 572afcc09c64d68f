"""A real Chromium for looking at our own pages."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

from expertbank.candidates.browser.launch import LEAN, find_chromium


@contextlib.contextmanager
def loopback_browser():
    """It can look up no name, so neither a page nor Chromium's own services can reach past this machine."""
    with sync_playwright() as playwright:
        flags = [LEAN, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        # The shell draws pages alike, for half the work. Grading is tested in the whole browser, which the image has.
        program = shutil.which("chromium-headless-shell") or find_chromium(None)
        yield playwright.chromium.launch(executable_path=program, args=flags)
