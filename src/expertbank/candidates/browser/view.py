"""What a page shows at one moment, across its frames."""

import contextlib
import functools
from dataclasses import dataclass, field
from importlib.resources import files

from playwright.async_api import Error, Frame, Page
from pydantic import BaseModel, ValidationError

from expertbank.candidates.service.answers import records_in

_MOST_FRAMES = 12


class _Reading(BaseModel):
    text: str
    hidden: str
    rows: list[str]
    typed: list[str]
    title: str
    password: bool
    drawing: bool
    painted: str
    opaque: bool
    busy: bool
    tabular: bool
    declared: int | None
    code: list[str]


@dataclass
class View:
    url: str = ""
    title: str = ""
    text: str = ""
    hidden: str = ""
    """Text in the markup that a person would not see."""
    rows: list[str] = field(default_factory=list)
    """Of the main table or list."""
    typed: list[str] = field(default_factory=list)
    drawing: bool = False
    painted: str = ""
    """The part of `text` that is on a canvas."""
    opaque: bool = False
    """Whether there is a canvas whose text, if it has any, cannot be read."""
    busy: bool = False
    tabular: bool = False
    """Whether `rows` are surely records, and not a guess from the layout."""
    declared: int | None = None
    """How many rows there are, by the word of a grid that draws only those in view, or of a JSON answer."""
    login_frame: Frame | None = None
    """Where a password is asked for."""

    @property
    def is_blank(self) -> bool:
        return not (self.text or self.typed or self.drawing or self.login_frame)

    def looks_like(self, other: "View") -> bool:
        return (self.url, self.text) == (other.url, other.text)


async def shown_frames(page: Page) -> list[Frame]:
    frames = [page.main_frame]
    for frame in page.frames[1:_MOST_FRAMES]:
        with contextlib.suppress(Error):
            box = await (await frame.frame_element()).bounding_box()
            if box and box["width"] > 1 and box["height"] > 1 and frame.url and frame.parent_frame in frames:
                frames.append(frame)
    return frames


async def read_view(page: Page) -> View:
    view = View(page.url)
    for frame in await shown_frames(page):
        if frame.url.startswith("chrome-error:"):
            continue
        try:
            reading = _Reading.model_validate(await frame.evaluate(_script()))
        except (Error, ValidationError) as error:
            if isinstance(error, Error) and "crashed" in error.message and frame is page.main_frame:
                raise  # Perhaps for want of our memory, so it must not be taken for a blank page.
            continue  # It is between two documents. The caller reads again.
        view.title = view.title or reading.title
        view.text = _tidy(f"{view.text}\n{reading.text}")
        view.hidden = _tidy(f"{view.hidden}\n{reading.hidden}")
        rows = [row for text in reading.rows if (row := " ".join(text.split()))]
        if len(rows) > len(view.rows):
            view.rows, view.tabular, view.declared = rows, reading.tabular, reading.declared
        for records in map(records_in, reading.code):
            if len(records.rows) > len(view.rows):
                view.rows, view.tabular, view.declared = records.rows, True, None
        view.painted += reading.painted
        view.opaque |= reading.opaque
        view.busy |= reading.busy
        view.typed += reading.typed
        view.drawing |= reading.drawing
        view.login_frame = view.login_frame or (frame if reading.password else None)
    return view


def line_with(wanted: str, text: str) -> str | None:
    """The line on which `wanted` starts, apart from case and spacing."""
    needle, lines = " ".join(wanted.casefold().split()), text.split("\n")
    position = " ".join(line.casefold() for line in lines).find(needle)
    if position < 0:
        return None
    for line in lines:
        if position <= len(line.casefold()):
            return line if len(line) <= 200 else "…" + line[max(0, position - 60) : position + 140] + "…"
        position -= len(line.casefold()) + 1
    return None


def _tidy(text: str) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


@functools.cache
def _script() -> str:
    return "(\n" + files(__package__).joinpath("read_page.js").read_text(encoding="utf-8") + ")()"
