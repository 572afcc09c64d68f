"""The steps that a point may list, which run with no model and alike for every candidate."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from expertbank.files.authored import AnyCase, Authored

UNIQUE = "$UNIQUE"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _a_path(path: str) -> str:
    if urlsplit(path).scheme or path.replace("\\", "/").startswith("//"):
        raise ValueError(f"'{path}' is a whole address, but every candidate has their own. Write a path, like /plants.")
    return path


def _as_written(value: Any) -> Any:
    if isinstance(value, float):  # 9.50 has become 9.5 by now.
        raise ValueError("a number with a decimal point would lose its last zeros. Put it in quotes.")
    return value


def _one_pair(value: Any) -> Any:
    if not isinstance(value, dict) or len(value) != 1:
        raise ValueError("should be one label with its value, like {Search: fern}.")
    return {label: "" if text is None else _as_written(text) for label, text in value.items()}


def _no_value(data: Any) -> Any:
    return {"name": data} if isinstance(data, str) else data


Shown = Annotated[Text, BeforeValidator(_as_written)]
Pair = Annotated[dict[Text, str], BeforeValidator(_one_pair)]
Percent = Annotated[float, Field(ge=0, le=100)]
Position = tuple[Percent, Percent]
"""How far across an element, and how far down it."""
Spot = Annotated[dict[Text, Position], BeforeValidator(_one_pair)]


class ApiRequest(Authored):
    method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda value: str(value).upper())
    ] = "GET"
    path: Annotated[Text, AfterValidator(_a_path)]
    body: Any = None
    """Sent as JSON."""
    status: int | None = Field(default=None, ge=100, le=599)
    """The status of a right answer. By default, any below 400."""

    @model_validator(mode="before")
    @classmethod
    def _one_line(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        method, _, path = data.strip().partition(" ")
        return {"method": method, "path": path} if path and method.isalpha() else {"path": data}


class ToolUse(Authored):
    name: Text
    arguments: dict[str, Any] = {}


class RowCount(Authored):
    at_least: int = Field(default=0, ge=0)
    at_most: int | None = Field(default=None, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _exactly(cls, data: Any) -> Any:
        return {"at-least": data, "at-most": data} if isinstance(data, int | str) else data

    @model_validator(mode="after")
    def _can_go_either_way(self) -> Self:
        if self.at_most is None and not self.at_least:
            raise ValueError("any count would pass. Give a number, at-least or at-most.")
        if self.at_most is not None and self.at_most < self.at_least:
            raise ValueError("no count could pass. Make at-most no smaller than at-least.")
        return self

    def allows(self, rows: int) -> bool:
        return self.at_least <= rows and (self.at_most is None or rows <= self.at_most)

    def __str__(self) -> str:
        if self.at_most is None:
            return f"at least {self.at_least:,}"
        return f"{self.at_most:,}" if self.at_least == self.at_most else f"{self.at_least:,} to {self.at_most:,}"


class Step(Authored):
    go: Annotated[Text, AfterValidator(_a_path)] | None = None
    """`go: /plants` opens a path. Without the leading slash, it is under the app's URL."""
    click: Shown | None = None
    """`click: Save` clicks the button, link or text with this label."""
    fill: Pair | None = None
    """`fill: {Search: fern}` types into the field with this label or placeholder, or moves a slider to a number."""
    select: Pair | None = None
    """`select: {Sort: Price}` chooses an option, in a native or a custom list."""
    upload: Pair | None = None
    """`upload: {Manifest: stock.csv}` gives a file to a field, button or zone. One that is not in `files` is made up. A
    .csv or .json then has a `name` and an `amount` for Alder 12, Birch 30 and Cedar 7. A .txt, .md or .pdf says "The
    Alder warehouse holds 12 crates, and opens at seven." A .png is a checkerboard of 64 by 64 pixels."""
    click_at: Spot | None = None
    """`click-at: {map: [50, 50]}` clicks at a percentage across and down. The labels `chart`, `map` and `canvas` stand
    for the largest drawing of that kind."""
    hover: Shown | Spot | None = None
    """`hover: Fern` rests the pointer on something, and `hover: {chart: [50, 60]}` at a position in it."""
    drag: Annotated[dict[Text, Text | Position], BeforeValidator(_one_pair)] | None = None
    """`drag: {Fern: Sold}` drags one thing onto another, and `drag: {map: [20, 50]}` from its middle to a position."""
    scroll_to: Shown | None = None
    """`scroll-to: Plant 400` scrolls a screen at a time until this text is drawn."""
    dialog: Annotated[Literal["accept", "dismiss"], AnyCase] | None = None
    """How to answer a dialog that the next step opens."""
    dialog_text: Shown | None = None
    """What to type into a dialog that the next step opens."""
    request: ApiRequest | None = None
    """`request: GET /plants?q=fern` asks the API. The expectations after it apply to the answer."""
    list_tools: bool | None = None
    """Lists the MCP server's tools. Like the other steps that take no value, it can be written alone."""
    call_tool: Annotated[ToolUse, BeforeValidator(_no_value)] | None = None
    """`call-tool: {name: search, arguments: {q: fern}}` calls a tool of the MCP server."""
    back: bool | None = None
    """Goes back one page."""
    close_window: bool | None = None
    """Leaves a popup. A popup is entered as it opens."""
    press: Text | None = None
    """`press: Enter` presses a key."""
    reload: bool | None = None
    """Loads the page afresh, without sending a form again."""
    expect: Shown | None = None
    """This text is visible. Text on a 2D canvas, dialogs and the first 4 KB of a download count, and hidden text and
    typed values do not. Put a number with a decimal point in quotes."""
    expect_no: Shown | None = None
    """This text is not visible, on a page that is neither blank nor an error. With an open socket or stream, that must
    hold for `wait-seconds`. For a list that is drawn on a timer, put an `expect` before it."""
    see: Text | None = None
    """`see: A bar for each month` has the judge find this in a screenshot. It needs a model."""
    count_rows: RowCount | None = None
    """`count-rows: 3` expects that many rows in the main table or list. It also takes a range."""

    @model_validator(mode="before")
    @classmethod
    def _bare_word(cls, data: Any) -> Any:
        word = data.strip().lower() if isinstance(data, str) else ""
        return {word: True} if word in ("reload", "back", "close-window", "list-tools") else data

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if sum(bool(value) for _, value in self) != 1:
            raise ValueError("a step does one thing. Start each with its own dash, like '- click: Save'.")
        return self

    @property
    def is_expectation(self) -> bool:
        return bool(self.expect or self.expect_no or self.count_rows or self.see)

    @property
    def is_for_the_service(self) -> bool:
        return bool(self.request or self.list_tools or self.call_tool)

    @property
    def expects_something_there(self) -> bool:
        """As against an expectation that an empty page would meet."""
        return bool(self.expect or self.see or (self.count_rows and self.count_rows.at_least))

    def with_unique(self, token: str) -> Self:
        """A value that is new in every attempt cannot have been left by an earlier run, or be built into the app."""
        filled: Self = _filled(self, token)
        return filled


def _filled(value: Any, token: str) -> Any:
    if isinstance(value, Authored):
        return value.model_copy(update={name: _filled(inner, token) for name, inner in value})
    if isinstance(value, dict):
        return {_filled(key, token): _filled(inner, token) for key, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, token) for inner in value]
    return value.replace(UNIQUE, token) if isinstance(value, str) else value
