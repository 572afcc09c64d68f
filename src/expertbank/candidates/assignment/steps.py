"""The steps that a point may list, which run with no model and alike for every candidate."""

from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from expertbank.files.authored import Authored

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


Shown = Annotated[Text, BeforeValidator(_as_written)]
Pair = Annotated[dict[Text, str], BeforeValidator(_one_pair)]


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
    """Open a path on the candidate's app."""
    click: Shown | None = None
    """Click the control with this label."""
    fill: Pair | None = None
    """Type into the field with this label."""
    select: Pair | None = None
    """Choose an option in the list with this label."""
    press: Text | None = None
    """Press a key, such as Enter."""
    reload: bool | None = None
    expect: Shown | None = None
    """This text is visible."""
    expect_no: Shown | None = None
    """This text is not visible, on a page that loaded."""
    count_rows: RowCount | None = None
    """The page's main table or list has this many rows."""

    @model_validator(mode="before")
    @classmethod
    def _bare_word(cls, data: Any) -> Any:
        return {"reload": True} if isinstance(data, str) and data.strip().lower() == "reload" else data

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if sum(bool(value) for _, value in self) != 1:
            raise ValueError("a step does one thing. Start each with its own dash, like '- click: Save'.")
        return self

    @property
    def is_expectation(self) -> bool:
        return bool(self.expect or self.expect_no or self.count_rows)

    @property
    def expects_something_there(self) -> bool:
        """As against an expectation that an empty page would meet."""
        return bool(self.expect or (self.count_rows and self.count_rows.at_least))

    def with_unique(self, token: str) -> Self:
        """A value that is new in every attempt cannot have been left by an earlier run, or be built into the app."""
        texts = {name: text.replace(UNIQUE, token) for name, text in self if isinstance(text, str)}
        pairs = {
            name: {label.replace(UNIQUE, token): text.replace(UNIQUE, token) for label, text in pair.items()}
            for name, pair in self
            if isinstance(pair, dict)
        }
        return self.model_copy(update=texts | pairs)
