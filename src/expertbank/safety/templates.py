"""Jinja environments in which a value is escaped unless the template says otherwise.

Each package has one of each kind, since an environment compiles a template only once.
"""

import functools
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from expertbank.safety.escaping import markdown_block, markdown_code, markdown_text, shorten


class Markdown(str):
    """Text that is Markdown already, and is written out as it is."""


@functools.cache
def markdown_templates(package: str) -> Environment:
    """Templates from `package`/templates. Filters: `code`, `block`, `shorten`, and `trusted` for our own Markdown."""
    environment = _environment(package, finalize=_escape)
    environment.filters.update(
        code=lambda text: Markdown(markdown_code(str(text))),
        block=lambda text, language="text": Markdown(markdown_block(text, language)),
        trusted=Markdown,
    )
    return environment


@functools.cache
def html_templates(package: str) -> Environment:
    return _environment(package, autoescape=True)


def _environment(package: str, **options: Any) -> Environment:
    environment = Environment(
        loader=PackageLoader(package),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    environment.filters["shorten"] = shorten
    return environment


def _escape(value: object) -> str:
    return value if isinstance(value, Markdown) else markdown_text(str(value))
