"""Redraws docs/images/comment.png from a review's result.json, such as the one that the tutorial leaves.

The page is drawn with GitHub's Markdown parser and a copy of its styles, not by GitHub. It needs an emoji font.
"""

import shutil
import sys

import cmarkgfm
from cmarkgfm.cmark import Options
from playwright.sync_api import sync_playwright

from expertbank.api import load_review, to_markdown
from scripts.tools import ROOT, npm_package

PICTURE = ROOT / "docs" / "images" / "comment.png"
PAGE = """<!doctype html><meta charset="utf-8"><style>{styles}
body {{ margin: 0; }}
main {{ width: 800px; padding: 8px; }}
main > div.markdown-body {{ border: 1px solid #d1d9e0; border-radius: 6px; overflow: hidden; font-size: 14px; }}
header {{ padding: 8px 16px; background: #f6f8fa; border-bottom: 1px solid #d1d9e0; }}
article {{ padding: 0 16px 16px; }}
</style><main><div class="markdown-body">
<header><b>github-actions</b> commented</header><article>{comment}</article></div></main>"""


def photograph(comment, picture):
    styles = (npm_package("github-markdown-css", "5.8.1") / "github-markdown-light.css").read_text()
    html = cmarkgfm.github_flavored_markdown_to_html(comment, options=Options.CMARK_OPT_UNSAFE)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(PAGE.format(styles=styles, comment=html))
        page.locator("main").screenshot(path=picture)


if __name__ == "__main__":
    photograph(to_markdown(load_review(sys.argv[1])), PICTURE)
    print(f"Wrote {PICTURE.relative_to(ROOT)}")
