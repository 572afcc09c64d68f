"""Regular expressions that people wrote, run so that none can hang a review."""

import functools
import math

import regex

from expertbank.scorers.score import CannotCheck

MAX_SECONDS = 1.0
MAX_LENGTH = 4000
MAX_REPEATS = 100_000

_runaways: set[tuple[str, int]] = set()


@functools.lru_cache(maxsize=4096)
def compiled(pattern: str) -> regex.Pattern[str]:
    """Raises ValueError, with the fix, for a pattern that cannot be used."""
    # Compiling writes out every counted repeat, and no timeout covers that.
    of_groups = [int(count) or 1 for count in regex.findall(r"\)\s*\{(\d{1,9})", pattern)]
    of_atoms = [int(count) for count in regex.findall(r"(?<!\))\{(\d+)", pattern[:MAX_LENGTH])]
    if len(pattern) > MAX_LENGTH or math.prod(of_groups) * max([1, *of_atoms]) > MAX_REPEATS:
        raise ValueError(
            f"the regex is over {MAX_LENGTH:,} characters or {MAX_REPEATS:,} counted repeats. Simplify it."
        )
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a valid regex ({error}). Put a backslash before a literal ( [ + * or ?.") from error


def found(pattern: str, text: str) -> bool:
    try:
        if (pattern, hash(text)) not in _runaways:
            return compiled(pattern).search(text, timeout=MAX_SECONDS) is not None
    except (TimeoutError, MemoryError):
        _runaways.add((pattern, hash(text)))
    except ValueError as error:
        raise CannotCheck(str(error)) from error
    raise CannotCheck(f"the regex {pattern} was stopped after {MAX_SECONDS:g} s. Remove its nested repeats.")
