"""Probing an edit to a prompt that has no scenarios of its own."""

from expertbank.review.case import Case
from expertbank.review.probes.writing import Written, write_scenarios
from expertbank.review.result import Probe, Tally
from expertbank.review.sampling import Sample, Unscored, all_of
from expertbank.review.summaries import tally
from expertbank.review.trials.probe import probe_trial

MOST_PROBES = 4

_TASK = """\
You are given an assistant's prompt and an edit to it, as a diff. Write tests that the assistant is likely to answer \
differently after the edit. Aim each at one thing that the edit removes, adds or rewords, the riskiest first. Write \
none if the edit cannot change any answer."""


async def add_probes(case: Case) -> None:
    """Raises `NoAnswer`."""
    if not case.plan.base or case.base_text.split() == case.head_text.split():
        return
    case.sampler.client.endpoints.require(case.judge.model)
    written = await write_scenarios(_TASK, case.plan.base.prompt, MOST_PROBES, case.judge, case.diff)
    gaps: list[str] = []

    async def run(each: Written) -> Probe:
        finding, samples = await case.sampler.play(probe_trial(), case.plan.versions, [each.scenario], case.judge)
        gaps.extend(sample.reason for side in samples.values() for sample in side if isinstance(sample, Unscored))
        base, head = (_typical(samples[0, side]) for side in case.plan.versions)
        name, question = each.scenario.name, each.scenario.question
        return Probe(name=name, question=question, behaviour=each.behaviour, outcome=finding, base=base, head=head)

    case.review.probes = await all_of(map(run, written))
    if gaps:
        case.review.notes.append(f"Probing stopped early: {gaps[0].rstrip('.')}.")


def _typical(samples: list[Sample]) -> Tally:
    counts = tally(samples)
    # Nobody has said which side is right, so an answer has no "problem".
    return tally(samples, show_a_pass=2 * counts.passed > counts.samples).model_copy(update={"problem": ""})
