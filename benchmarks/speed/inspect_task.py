"""The work as an Inspect task. Runs in the peers' environment, and prints how many answers passed."""

import json
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig, get_model
from inspect_ai.scorer import model_graded_qa

work = json.loads(Path("work.json").read_text())
# Both sides in one task, since two tasks would run one after the other.
samples = [
    Sample([ChatMessageSystem(content=prompt), ChatMessageUser(content=question)], target=work["rubric"])
    for prompt in work["prompts"].values()
    for question in work["questions"]
]
config = GenerateConfig(max_connections=work["concurrency"], cache=work["cached"] or None)
model = get_model(f"anthropic/{work['model']}", config=config)
# The default template holds a random code, so no judgement made with it is ever found in the cache.
template = (
    "Task: {question}\n\nAnswer: {answer}\n\nCriterion: {criterion}\n\n{instructions}" if work["cached"] else None
)
task = inspect_ai.Task(samples, scorer=model_graded_qa(template, model=model))
[log] = inspect_ai.eval(task, model=model, max_connections=work["concurrency"], display="none")
if log.status != "success":
    raise SystemExit(log.error.traceback if log.error else log.status)
print(sum(score.value == 1 for score in log.reductions[0].samples))
