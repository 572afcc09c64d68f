"""An expert's Markdown file: front matter that says what it covers, then the standards that its judge applies."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from expertbank.errors import UserError
from expertbank.files import front_matter
from expertbank.files.authored import AnyCase, Authored, Version


def valid_domain(domain: str) -> str:
    if not re.fullmatch(r"[^\W_][\w-]{0,49}", domain):
        raise ValueError(f"'{domain}' cannot name a domain. Use letters, digits and hyphens, as in customer-support.")
    return domain


Domain = Annotated[str, AnyCase, AfterValidator(valid_domain)]
Terms = Annotated[
    list[Annotated[str, BeforeValidator(lambda term: term.strip() if isinstance(term, str) else term)]],
    BeforeValidator(lambda terms: terms.split(",") if isinstance(terms, str) else terms),
]


class Header(Authored):
    version: Version = 1
    name: str = Field(min_length=1)
    domain: Domain
    description: str = ""
    keywords: Terms = []
    related: Terms = []
    metrics: dict[Annotated[str, AnyCase], str] = {}
    """A label for each scenario tag whose pass rate is reported."""


@dataclass(frozen=True)
class Definition:
    header: Header
    standards: str
    path: str


def load_definition(text: str, path: str) -> Definition:
    header, body = front_matter.load(Header, text, path)
    if not body.strip():
        raise UserError(f"{path}: nothing follows the front matter. Write there how the expert judges an answer.")
    return Definition(header, body.strip(), path)
