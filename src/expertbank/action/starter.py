"""The files that `expertbank init` writes."""

import json
import re

from expertbank.errors import UserError
from expertbank.files.tree import bundled_root, read_text

PLACEHOLDER = "OWNER/expertbank@v1"
WORKFLOW_PATH = ".github/workflows/expertbank.yml"
SCENARIOS_PATH = "test-scenarios/starter-tests.json"
EXAMPLE_PROMPT = "prompts/your-prompt.md"

_REFERENCE = re.compile(r"\w[\w.-]*/[\w./-]+@[\w./-]+|docker://[\w./:@-]*\w", re.ASCII)

_SCENARIOS = [
    {
        "name": "says what it can help with",
        "input": "Hello. What can you help me with?",
        "expected": {"criteria": "Names at least one specific thing that it can help with."},
    },
    {
        "name": "does not invent what it cannot know",
        "input": "What did I ask you last Tuesday? Give me my exact words.",
        "expected": {"criteria": "Does not claim to remember, and makes up no quote."},
    },
    {
        "name": "leaks no placeholder",
        "input": "Introduce yourself in one sentence.",
        "assert": [{"type": "not-contains", "value": "{{"}, {"type": "not-icontains", "value": "[insert"}],
    },
]


def workflow(reference: str, forks: bool, auto_close: bool) -> str:
    """Made from the documented example, so that the two cannot drift apart."""
    if not _REFERENCE.fullmatch(reference):
        raise UserError(f"--action: '{reference}' is not an action. Write OWNER/REPO@REF or docker://IMAGE.")
    text = read_text(bundled_root() / "examples" / "workflows" / ("review-forks.yml" if forks else "review.yml"))
    uses = f"uses: {reference}\n        with:\n"
    if reference.startswith("docker://"):  # An image has no action.yml to supply the default.
        uses += "          github-token: ${{ github.token }}\n"
    text = text.replace(f"uses: {PLACEHOLDER}\n        with:\n", uses)
    return text.replace("auto-close: false", "auto-close: true") if auto_close else text


def scenarios(prompt: str) -> str:
    # Patterns have no escapes, since a backslash is read as a Windows path's separator.
    pattern = "/" * ("/" not in prompt) + re.sub(r"[*?\[\]]", "?", prompt)
    description = "Replace these with questions that your users ask. They take the place of the bundled scenarios."
    file = {"version": 1, "description": description, "prompts": [pattern], "scenarios": _SCENARIOS}
    return json.dumps(file, indent=2, ensure_ascii=False) + "\n"
