"""Redraws docs/images/comment.png from the comment that the action posts on the example edit, with a real model.

GitHub is the stand-in, so the page is drawn with GitHub's Markdown parser and a copy of its styles, not by GitHub.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options
from playwright.sync_api import sync_playwright

from expertbank.llm.cache import default_folder
from expertbank.llm.models import SMALL_LOCAL_MODEL
from scripts.tools import ROOT, npm_package
from tests.support.action_runner import Action
from tests.support.github_server import GitHubServer

PICTURE = ROOT / "docs" / "images" / "comment.png"
PAGE = """<!doctype html><meta charset="utf-8"><style>{styles}
body {{ margin: 0; }}
main {{ width: 800px; padding: 8px; }}
main > div.markdown-body {{ border: 1px solid #d1d9e0; border-radius: 6px; overflow: hidden; font-size: 14px; }}
header {{ padding: 8px 16px; background: #f6f8fa; border-bottom: 1px solid #d1d9e0; }}
article {{ padding: 0 16px 16px; }}
</style><main><div class="markdown-body">
<header><b>github-actions</b> commented</header><article>{comment}</article></div></main>"""


def example(side):
    folder = ROOT / "examples" / "support-bot" / side
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def execute(variables):
    return subprocess.run([sys.executable, "-m", "expertbank", "action"], env=os.environ | variables).returncode, ""


def photograph(comment, picture):
    styles = (npm_package("github-markdown-css", "5.8.1") / "github-markdown-light.css").read_text()
    html = cmarkgfm.github_flavored_markdown_to_html(comment, options=Options.CMARK_OPT_UNSAFE)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(PAGE.format(styles=styles, comment=html))
        page.locator("main").screenshot(path=picture)


def main():
    with tempfile.TemporaryDirectory() as scratch, closing(GitHubServer()) as github:
        github.commit(example("before"))
        pull = github.open_pull(example("after"))
        Action(github, Path(scratch), execute)(pull, model=SMALL_LOCAL_MODEL, cache_dir=default_folder())
    photograph(pull.comment, PICTURE)
    print(f"Wrote {PICTURE.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
