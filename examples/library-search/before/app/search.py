"""Finds the passage that shares the most words with a question."""

import re
from pathlib import Path

COMMON = {"a", "an", "and", "can", "do", "for", "how", "i", "is", "it", "my", "of", "on", "the", "to", "what", "you"}


def words(text):
    return set(re.findall(r"[a-z]+", text.lower())) - COMMON


def passages():
    for page in sorted(Path("pages").glob("*.md")):
        yield from page.read_text().strip().split("\n\n")


def best_passage(question):
    asked = words(question)
    best = max(passages(), key=lambda passage: len(asked & words(passage)))
    return best if asked & words(best) else None
