"""Answers with the passage that fits a question best. A larger app would hand that passage to a model."""

import json
import sys

from search import best_passage

question = json.load(sys.stdin)["input"]
print(best_passage(question) or "I could not find that in the library's pages.")
