"""The tool loop: ask the model, give it the results of its calls, and ask again until it answers."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from expertbank.llm.budget import price_of
from expertbank.llm.models import Answer, Message, Request, ToolCall, ToolResult
from expertbank.scenarios.tools import Rule
from expertbank.targets import workspace
from expertbank.transcript import Step, Stop, Transcript

Respond = Callable[[ToolCall], ToolResult | None]
"""None for a call that has no result, which ends the run."""


def responder(rules: Sequence[Rule], files: Mapping[str, str]) -> Respond | None:
    """For one run, since it counts how often each rule was used."""
    used = Counter[int]()

    def respond(call: ToolCall) -> ToolResult | None:
        for index, rule in enumerate(rules):
            if rule.fits(call) and used[index] != rule.times:
                used[index] += 1
                return ToolResult(call.id, rule.content, rule.is_error)
        return workspace.read(files, call) if files and call.name == workspace.READ.name else None

    return respond if rules or files else None


@dataclass
class Conversation:
    """It only ever grows at its end, since providers sign the model's thinking together with what came before."""

    request: Request
    ask: Callable[[Request], Awaitable[Answer]]
    respond: Respond | None
    """None where no tool has a result."""
    max_steps: int
    _answers: list[Answer] = field(default_factory=list)
    _steps: list[Step] = field(default_factory=list)

    def add(self, *turns: Message) -> None:
        self.request = replace(self.request, messages=(*self.request.messages, *turns))

    async def reply(self) -> tuple[Answer, Stop]:
        """To the last turn. Raises `NoAnswer`."""
        limit = len(self._steps) + self.max_steps
        while True:
            self._answers.append(answer := await self.ask(self.request))
            if not answer.calls:
                return answer, "answered"
            results = tuple(filter(None, map(self._result_of, answer.calls)))
            if len(results) < len(answer.calls):
                return answer, "called-a-tool"
            if len(self._steps) == limit:
                return answer, "step-limit"
            self._steps.append(Step(answer.text, answer.calls, results))
            self.add(answer.as_message(), Message("user", "", results=results))

    def _result_of(self, call: ToolCall) -> ToolResult | None:
        """A call that no host could run gets an error, as it would there, and the model may try again."""
        if self.respond is None:
            return None
        if all(tool.name != call.name for tool in self.request.tools):
            return ToolResult(call.id, f"There is no tool named {call.name}.", is_error=True)
        if not isinstance(call.arguments, dict):
            return ToolResult(call.id, "The arguments are not a JSON object.", is_error=True)
        return self.respond(call)

    def transcript(self, question: str, stop: Stop) -> Transcript:
        prices = [(price_of(self.request.model, each.tokens.input), each.tokens) for each in self._answers]
        return Transcript(
            question=question,
            answer=self._answers[-1],
            messages=(*self.request.messages, self._answers[-1]),
            stop=stop,
            tools=self.request.tools,
            tokens=sum(each.tokens.input + each.tokens.output for each in self._answers),
            cost_usd=sum(price.of(used) for price, used in prices if price) if prices[-1][0] else None,
            seconds=sum(each.seconds for each in self._answers),
            steps=tuple(self._steps),
        )
