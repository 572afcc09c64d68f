"""Guesses a prompt's domain from its words. All knowledge of the domains comes from the experts' own files."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from expertbank.experts.words import singular, split_words

FALLBACK_DOMAIN = "general"


@dataclass(frozen=True)
class Profile:
    domain: str
    name: str
    description: str
    keywords: tuple[str, ...]
    related: tuple[str, ...]
    body: str
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Guess:
    domain: str
    reason: str


def guess_domain(text: str, profiles: Sequence[Profile]) -> Guess:
    """Picks the expert whose vocabulary best matches a whole prompt file, or "general" if none does."""
    content = _fold(text[:20_000])
    best, best_score = Guess(FALLBACK_DOMAIN, "its content matches no specialist"), 0.9
    for profile in profiles:
        weights = dict.fromkeys(profile.related, 0.3) | dict.fromkeys((profile.domain, *profile.keywords), 1.0)
        found = {term: weight * math.log2(1 + content.count(_fold(term))) for term, weight in weights.items()}
        if sum(found.values()) > best_score:
            terms = [f'"{term}"' for term in sorted(found, key=lambda term: -found[term])[:3] if found[term]]
            best, best_score = Guess(profile.domain, f"its content mentions {', '.join(terms)}"), sum(found.values())
    return best


def _fold(text: str) -> str:
    return f" {' '.join(map(singular, split_words(text)))} "
