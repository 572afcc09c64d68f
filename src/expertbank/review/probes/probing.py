"""Probing an edit to a prompt that has no scenarios of its own."""

from expertbank.review.blame import Reviewed
from expertbank.review.probes.writing import Written, write_scenarios
from expertbank.review.result import Probe, Tally
from expertbank.review.run import Sample, Unscored, all_of
from expertbank.review.verdict import tally
from expertbank.trials.probe import probe_trial

MOST_PROBES = 4

_TASK = """\
You are given an assistant's prompt and an edit to it, as a diff. Write tests that the assistant is likely to answer \
differently after the edit. Aim each at one thing that the edit removes, adds or rewords, the riskiest first. Write \
none if the edit cannot change any answer."""


async def run_probes(reviewed: Reviewed) -> tuple[list[Probe], list[str]]:
    """The probes, and notes. Raises `NoAnswer`."""
    if not reviewed.plan.base or reviewed.base_text.split() == reviewed.head_text.split():
        return [], []
    reviewed.sampler.client.endpoints.require(reviewed.sampler.judge_model)
    written = await write_scenarios(_TASK, reviewed.plan.base, MOST_PROBES, reviewed.sampler, reviewed.diff)
    gaps: list[str] = []

    async def run(each: Written) -> Probe:
        finding, samples = await reviewed.sampler.play(
            probe_trial(), reviewed.plan.sides, [each.scenario], reviewed.plan.expert
        )
        gaps.extend(sample.reason for side in samples.values() for sample in side if isinstance(sample, Unscored))
        base, head = (_typical(samples[0, side]) for side in reviewed.plan.sides)
        name, question = each.scenario.name, each.scenario.question
        return Probe(name=name, question=question, behaviour=each.behaviour, outcome=finding, base=base, head=head)

    probes = await all_of(map(run, written))
    return probes, [f"Probing stopped early: {gap.rstrip('.')}." for gap in gaps[:1]]


def _typical(samples: list[Sample]) -> Tally:
    counts = tally(samples)
    # Nobody has said which side is right, so an answer has no "problem".
    return tally(samples, show_a_pass=2 * counts.passed > counts.samples).model_copy(update={"problem": ""})
