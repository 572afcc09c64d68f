"""A CSV file as a spreadsheet saves it: any common separator, a title above the header, and empty rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from expertbank.errors import UserError

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'\A"?sep=(.)"?(?=\n)', re.IGNORECASE)
_ROWS_TO_SEARCH = 12
_LONGEST_CELL = 20 * 1024 * 1024


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column name, untrimmed. A column that the row stops short of is empty."""


@dataclass(frozen=True)
class _RawRow:
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Header:
    line: int
    cells: list[str]
    separator: str

    def row(self, line: int, cells: list[str]) -> Row:
        """Raises ValueError, with the fix."""
        columns = [cell.strip() for cell in self.cells]
        for at, cell in enumerate(cells):
            if cell.strip() and (at >= len(columns) or not columns[at]):
                raise ValueError(
                    f"cell {at + 1} has no column name above it. "
                    f"Name the column, or put quotes around a cell that holds {self.separator!r}."
                )
        cells = cells + [""] * (len(columns) - len(cells))
        return Row(line, {column: cell for column, cell in zip(columns, cells, strict=False) if column})


def read_table(text: str, name: str, is_known: Callable[[str], bool]) -> list[Row]:
    if not (header := find_header(text, name, is_known)):
        return []
    rows = []
    for raw in _raw_rows(_undeclared(text), name, header.separator, strict=True):
        try:
            rows += [header.row(raw.line, raw.cells)] if raw.line > header.line and raw.cells != header.cells else []
        except ValueError as error:
            raise UserError(f"{name}, line {raw.line}: {error}") from error
    return rows


def find_header(text: str, name: str, is_known: Callable[[str], bool]) -> Header | None:
    """`is_known` recognises column names, which tells the header from a title and settles the separator."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    separators = declared[1] if (declared := _DECLARED.match(text)) else _SEPARATORS
    choices = [(*found, each) for each in separators for found in _headers(_undeclared(text), name, each, is_known)]
    if not choices:
        return None
    _, header, separator = max(choices, key=lambda choice: choice[0])
    columns = [cell.strip() for cell in header.cells]
    if repeated := next((each for each in columns if each and columns.count(each) > 1), None):
        raise UserError(f"{name}, line {header.line}: two columns are named '{repeated}'. Rename one.")
    return Header(header.line, header.cells, separator)


def is_fence(cells: list[str]) -> bool:
    """A table that was copied from a chat keeps Markdown's ``` lines."""
    return len(cells) == 1 and cells[0].strip().lower() in ("```", "```csv", "```tsv")


def _undeclared(text: str) -> str:
    return _DECLARED.sub("", text)


def _headers(
    text: str, name: str, separator: str, is_known: Callable[[str], bool]
) -> Iterator[tuple[tuple[int, ...], _RawRow]]:
    """The rows that could be the header, each with its rank."""
    raw_rows = list(islice(_raw_rows(text, name, separator, strict=False), _ROWS_TO_SEARCH))
    for at, raw in enumerate(raw_rows):
        known = sum(is_known(cell.strip()) for cell in raw.cells)
        below = raw_rows[at + 1 :]
        fits = bool(below) and all(len(each.cells) == len(raw.cells) for each in below)
        # With no known name to go by, only rows of a single cell can be a title.
        if known or at == 0 or (fits and all(each.filled == 1 for each in raw_rows[:at])):
            wide = fits and raw.filled > 1
            yield (bool(known), bool(known) and raw.filled > 1, known > 1, wide, -raw.line, raw.filled), raw


def _raw_rows(text: str, name: str, separator: str, strict: bool) -> Iterator[_RawRow]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=strict, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if (raw := _RawRow(line, cells)).filled and not is_fence(cells):
                yield raw
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{name}, line {line}: not valid CSV ({error}). Close the quote, and double any quote inside a cell."
        ) from error
