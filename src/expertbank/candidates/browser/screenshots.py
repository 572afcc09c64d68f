"""Pictures of the page. Models see them, so whatever is kept out of the text is covered in them too."""

from playwright.async_api import Error, Page

from expertbank.candidates.browser.view import View
from expertbank.candidates.masking import Masker, without_steering
from expertbank.safety.redaction import find_secrets

_MOST_COVERED = 50


async def covered_screenshot(page: Page, view: View, masker: Masker) -> bytes | None:
    unwanted = _unwanted(view.text, masker)
    covers = [frame.get_by_text(text) for frame in page.frames for text in unwanted]
    if _unwanted("\n".join(view.typed), masker):
        covers += [frame.locator("input:not([type=submit]), textarea") for frame in page.frames]
    if _unwanted(view.painted, masker):
        covers += [frame.locator("canvas") for frame in page.frames]
    try:
        return await page.screenshot(type="jpeg", quality=60, mask=covers, mask_color="#333")
    except Error:
        return None


def _unwanted(text: str, masker: Masker) -> list[str]:
    """Logins, the candidate's name, and lines that address the grader."""
    found = {text[start:end] for start, end in find_secrets(text, masker.secrets)}
    found |= {name for name in masker.names if name and masker.anonymous(text) != text and name.lower() in text.lower()}
    found |= set(text.split("\n")) - set(without_steering(text)[0].split("\n"))
    return sorted(part[:200] for part in found if part.strip())[:_MOST_COVERED]
