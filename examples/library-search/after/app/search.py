"""Finds the shortest passage that fits a question."""

import re
from pathlib import Path

COMMON = {"a", "an", "can", "do", "for", "how", "i", "is", "it", "my", "of", "on", "the", "to", "what", "you"}


def words(text):
    return set(re.findall(r"[a-z]+", text.lower())) - COMMON


def passages():
    for page in sorted(Path("pages").glob("*.md")):
        yield from page.read_text().splitlines()


def best_passage(question):
    asked = words(question)
    best = max(passages(), key=lambda passage: len(asked & words(passage)))
    return best if asked & words(best) else None
