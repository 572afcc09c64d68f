"""A CSV or JSON Lines file of any size, one record at a time. A bad row is named, and does not hide the next."""

import csv
import gzip
import json
import logging
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

from expertbank.errors import UserError
from expertbank.files.table import Header, find_header, is_fence
from expertbank.files.tree import MEGABYTE, NotText, encoding_of

LONGEST_ROW = 4 * MEGABYTE

_OPENING = MEGABYTE // 4
# A row may itself be a list of messages.
_ONE_LIST = re.compile(r'\s*\[(?: *\n|\s*\{\s*"(?!role"|content"|type"))')
_TOO_LONG = f"is longer than {LONGEST_ROW // MEGABYTE} MB."
_CUT = "\0\n"
"""Stands for a line that is too long."""


@dataclass(frozen=True)
class Record:
    line: int
    value: Any = None
    """What a line of JSON holds, or a row's cells by column name."""
    problem: str = ""
    """Why there is no value."""


def read_records(path: Path, is_known: Callable[[str], bool]) -> Iterator[Record]:
    """`is_known` recognises the names of columns. The file may be gzipped. Raises `UserError`."""
    name = path.name.lower().removesuffix(".gz")
    opener: Any = gzip.open if name != path.name.lower() else open
    try:
        with opener(path, "rb") as data:
            encoding = _encoding(data.read(_OPENING), path)
        with opener(path, "rt", encoding=encoding, errors="replace") as file:
            opening = file.read(_OPENING).lstrip("\ufeff")
            if "\0" in opening[:200]:
                raise NotText(f"{path}: not a text file. Save it as CSV or JSON Lines.")
            file.seek(0)
            if _ONE_LIST.match(opening):
                raise UserError(f"{path}: is one JSON list. Put each record on a line of its own, as jq -c '.[]' does.")
            if name.endswith((".jsonl", ".ndjson", ".json")) or opening.lstrip().startswith(("{", "[{")):
                yield from _json_lines(_lines(file))
            elif header := find_header(opening, str(path), is_known):
                yield from _rows(_lines(file), header)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"{path}: cannot be read ({reason}). Check the path, and that the file is whole.") from error


def _encoding(opening: bytes, path: Path) -> str:
    # An opening in plain ASCII says nothing of the rest.
    encoding = encoding_of(opening)
    if encoding.startswith("utf"):
        return encoding
    if opening.isascii():
        return "utf-8"
    logging.getLogger(__name__).warning("%s: read as %s. If that is wrong, use UTF-8.", path, encoding)
    return encoding


def _lines(file: IO[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_ROW), ""), 1):
        rest = line
        while len(rest) == LONGEST_ROW and not rest.endswith("\n"):
            line, rest = _CUT, file.readline(LONGEST_ROW)
        yield number, line.lstrip("\ufeff")


def _json_lines(lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
    for number, line in lines:
        if not line.strip():
            continue
        try:
            record = Record(number, json.loads(line))
        except (ValueError, RecursionError) as error:
            why = getattr(error, "msg", "too deep or too large").removesuffix(" at").removesuffix(" starting")
            advice = f"is not valid JSON ({why}). Each line must hold one whole record."
            record = Record(number, problem=_TOO_LONG if line == _CUT else advice)
        yield record


def _rows(lines: Iterator[tuple[int, str]], header: Header) -> Iterator[Record]:
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed(first: tuple[int, str]) -> Iterator[str]:
        size = 0
        for each in chain([first], iter(following, None)):
            taken.append(each)
            if (size := size + len(each[1])) > LONGEST_ROW or each[1] == _CUT:
                raise csv.Error(f"a row {_TOO_LONG.rstrip('.')}")
            yield each[1]

    def following() -> tuple[int, str] | None:
        return again.popleft() if again else next(lines, None)

    for first in iter(following, None):
        if (number := first[0]) <= header.line:
            continue
        taken.clear()
        try:
            cells = next(csv.reader(feed(first), delimiter=header.separator, strict=True, skipinitialspace=True))
            if any(map(str.strip, cells)) and cells != header.cells and not is_fence(cells):
                yield Record(number, header.row(number, cells).cells)
        except csv.Error as error:
            # A quote that was left open has swallowed the rows below it.
            again.extendleft(reversed(taken[1:]))
            advice = "Close the quote, and double any quote inside a cell."
            yield Record(number, problem=f"is not valid CSV ({error}). {advice}")
        except ValueError as error:
            yield Record(number, problem=str(error))
