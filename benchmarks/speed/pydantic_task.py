"""The work as a pydantic-evals dataset. Runs in the peers' environment, and prints how many answers passed."""

import json
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.models import infer_model
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import LLMJudge

work = json.loads(Path("work.json").read_text())
# One model object, since a name would make a new client for every judgement.
model = infer_model(f"anthropic:{work['model']}")
agents = {side: Agent(model, instructions=prompt) for side, prompt in work["prompts"].items()}


async def answer(inputs):
    return (await agents[inputs["side"]].run(inputs["question"])).output


# Both sides in one dataset, since two would run one after the other.
cases = [Case(inputs={"side": side, "question": question}) for side in agents for question in work["questions"]]
dataset = Dataset(name="shop", cases=cases, evaluators=[LLMJudge(work["rubric"], model=model, include_input=True)])
report = dataset.evaluate_sync(answer, max_concurrency=work["concurrency"], progress=False)
for failure in [*report.failures, *(each for case in report.cases for each in case.evaluator_failures)]:
    raise SystemExit(failure.error_stacktrace)
print(sum(check.value for case in report.cases for check in case.assertions.values()))
