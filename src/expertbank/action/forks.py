"""Runs that GitHub gives no secrets and no write access."""

import shlex

from expertbank.action.mode_result import ModeResult, Post, not_evaluated
from expertbank.action.run import Run
from expertbank.errors import UserError
from expertbank.llm.models import PROVIDERS, Model
from expertbank.results import Verdict
from expertbank.safety.escaping import markdown_code


def is_restricted(run: Run) -> bool:
    """Dependabot's pull requests are treated like a fork's."""
    if run.trigger.sender == "dependabot[bot]":
        return True
    return run.trigger.event == "pull_request" and run.pull.from_fork


def how_to_dispatch(run: Run) -> str:
    number = run.trigger.pull.number
    command = f"gh workflow run {shlex.quote(run.runner.workflow or 'WORKFLOW')} -f pr-number={number}"
    by_hand = f"**Run workflow** in the Actions tab with the number {number}, or {markdown_code(command)}"
    return f"the comment `/expertbank review`, {by_hand}" if run.inputs.mode == "review" else by_hand


def read_only_note(run: Run) -> str:
    return (
        "Nothing was posted and the check was not set: GitHub gives a read-only token to a run for a fork or "
        f"Dependabot. A maintainer can run it with {how_to_dispatch(run)}."
    )


def without_key(run: Run, *models: str | None) -> ModeResult | None:
    """What a mode returns when one of these models has no key. No other model is ever tried in its place."""
    has_key = run.endpoints.is_set_up if is_restricted(run) else run.endpoints.can_reach
    missing = [model for name in models if name and not has_key(model := Model.parse(name))]
    if not missing:
        return None
    if not is_restricted(run):
        provider, variable = missing[0].provider, PROVIDERS[missing[0].provider].needed[0]
        if provider not in ("anthropic", "openai"):
            return not_evaluated(UserError(f"{missing[0]} needs {variable}. Set it under `env:`."), quiet=False)
        advice = f"Add the repository secret {variable}, and pass it to the action as the input {provider}-api-key."
        return not_evaluated(UserError(f"{missing[0]} needs an API key, and this run has none. {advice}"), quiet=False)
    reason = "This run has no API key, because GitHub withholds secrets from a run for a fork or Dependabot."
    text = (
        f"### expertbank: inconclusive\n\nThis commit was not evaluated. {reason}\n\n"
        f"The author has nothing to fix. A maintainer can run it with {how_to_dispatch(run)}."
    )
    return ModeResult(Verdict.INCONCLUSIVE, reason, text, Post(text, status=False))
