"""Saves a signed-in browser state, with the IndexedDB that `playwright open --save-storage` leaves out.

Run `python save_login.py URL`, sign in, and press Enter here. Keep state.json as you would a password.
"""

import shutil
import sys

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    page = playwright.chromium.launch(headless=False, executable_path=shutil.which("chromium")).new_page()
    page.goto(sys.argv[1])
    input("Sign in, then press Enter.")
    page.context.storage_state(path="state.json", indexed_db=True)
