"""What an app shows outside its page: dialogs and downloads."""

import asyncio
import contextlib
from dataclasses import dataclass, field

from playwright.async_api import Dialog, Download, Error

from expertbank.candidates.browser.traffic import Traffic
from expertbank.candidates.writes import Effect, effect_of_label

_DOWNLOAD_SECONDS = 45


@dataclass
class Asides:
    traffic: Traffic
    reply: bool | str | None = None
    """For the next action's dialog: accept it, dismiss it, or type this."""
    _lines: list[str] = field(default_factory=list)
    _downloads: list[Download] = field(default_factory=list)

    def clear(self) -> None:
        self._lines = []

    async def lines(self) -> list[str]:
        """Since the last action."""
        while self._downloads:
            self._lines.append(await _describe(self._downloads.pop(0)))
        return self._lines

    def on_download(self, download: Download) -> None:
        self._downloads.append(download)

    async def on_dialog(self, dialog: Dialog) -> None:
        asks = dialog.type in ("confirm", "prompt")
        agree = not asks or self._agrees_to(dialog.message)
        answered = f" ({'accepted' if agree else 'dismissed'})" * asks
        self._lines.append(f"Dialog: {' '.join(dialog.message[:1000].split())}{answered}")
        with contextlib.suppress(Error):
            text = self.reply if isinstance(self.reply, str) else dialog.default_value
            await (dialog.accept(text) if agree else dialog.dismiss())

    def _agrees_to(self, question: str) -> bool:
        if self.reply is False:
            return False
        effects = {effect_of_label(question), effect_of_label(self.traffic.control or "")}
        if Effect.DELETION in effects:
            return self.traffic.permits(Effect.DELETION)
        # An app asks before it changes something, so a question that nobody chose to accept counts as a write.
        return (bool(self.reply) and Effect.WRITE not in effects) or self.traffic.permits(Effect.WRITE)


async def _describe(download: Download) -> str:
    try:
        path = await asyncio.wait_for(download.path(), _DOWNLOAD_SECONDS)
        if path.is_symlink():  # The browser runs as a lesser user, and must not have us read a file for it.
            raise OSError
        with path.open("rb") as file:
            start = file.read(4000)
        size = path.stat().st_size
        await download.delete()
    except (Error, OSError):
        with contextlib.suppress(Error):
            await download.cancel()
        return "A download did not finish."
    content = "" if b"\0" in start else start.decode(errors="replace").replace("\r", "")
    return f"Downloaded {download.suggested_filename} ({size:,} bytes)\n{content}".strip()
