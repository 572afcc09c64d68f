"""The tool-call assertion: which tool a model asks for, and with which arguments."""

from dataclasses import dataclass
from typing import Any

from expertbank.llm.models import ToolCall
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten
from expertbank.scorers import json_checks
from expertbank.scorers.judge import Judge
from expertbank.scorers.score import Score
from expertbank.transcript import Transcript


@dataclass(frozen=True)
class ToolCallScorer:
    name: str | None
    """None stands for any tool."""
    arguments: dict[str, Any]
    schema: dict[str, Any]
    negated: bool
    needs_judge = False

    @classmethod
    def read(cls, value: Any, negated: bool) -> "ToolCallScorer":
        """Raises ValueError, with the fix."""
        fields = {str(key).lower(): item for key, item in value.items()} if isinstance(value, dict) else {"name": value}
        name, arguments, schema = fields.pop("name", None), fields.pop("arguments", {}), fields.pop("schema", {})
        if (
            fields
            or not isinstance(name, str | None)
            or not isinstance(arguments, dict)
            or not isinstance(schema, dict)
        ):
            raise ValueError(
                "takes a tool's name, or no value, or an object such as "
                '{"name": "refund", "arguments": {"order": 7}}, which may also hold a \'schema\'.'
            )
        if schema:
            json_checks.require_schema(schema)
        return cls(name or None, arguments, schema, negated)

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        if any(map(self._matches, transcript.calls)) != self.negated:
            return Score(1)
        wanted = self.name or "a tool"
        wanted += f" with {shorten(as_text(self.arguments), 200)}" if self.arguments else ""
        wanted += " and fit the schema for its arguments" if self.schema else ""
        if self.negated:
            return Score(0, f"should not call {wanted}")
        return Score(0, f"should call {wanted}{'' if transcript.calls else ', but calls none'}")

    def _matches(self, call: ToolCall) -> bool:
        if self.name not in (None, call.name) or (self.arguments and not _includes(call.arguments, self.arguments)):
            return False
        return not self.schema or json_checks.fits(call.arguments, self.schema)


def _includes(given: Any, wanted: Any) -> bool:
    """An object may have more keys than are asked for. Anything else must be equal."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(key in given and _includes(given[key], value) for key, value in wanted.items())
    return json_checks.same(given, wanted)
