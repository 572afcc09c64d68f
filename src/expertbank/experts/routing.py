"""Choosing a prompt's expert."""

from dataclasses import dataclass

from expertbank.experts.library import Library
from expertbank.prompts.locations import Patterns
from expertbank.prompts.prompt import Prompt
from expertbank.settings import SETTINGS_PATHS, Settings


@dataclass(frozen=True)
class Route:
    domain: str
    reason: str
    guessed: bool = False


def route(prompt: Prompt, library: Library, settings: Settings, asked: str | None = None) -> Route:
    """Give the base version where there is one, so that an edit cannot pick an easier expert."""
    if asked:
        return Route(library.require_domain(asked, "--expert"), "it was asked for with --expert")
    for pattern, domain in settings.domains.items():
        if Patterns([pattern]).match(prompt.path):
            known = library.require_domain(domain, f"{SETTINGS_PATHS[0]}, at domains.{pattern}")
            return Route(known, f"the settings give it to {pattern}")
    if prompt.domain in library.definitions:
        return Route(prompt.domain, "its front matter says so")
    guess = library.guess(prompt.text)
    # Other tools use the key too, so an unknown domain is not an error.
    unknown = f"; its front matter's domain, '{prompt.domain}', has no expert" if prompt.domain else ""
    return Route(guess.domain, guess.reason + unknown, guessed=True)
