"""The arithmetic of agreement."""

import math
from collections.abc import Sequence

from expertbank.review.agreement.result import JudgeFigures, LabelledAnswer, Rate

_SIGNIFICANT = 0.05


def figures_of(model: str, answers: Sequence[LabelledAnswer], judge: int) -> JudgeFigures:
    drawn = [(each.should_pass, each.judgements[judge].passed) for each in answers]
    pairs = [(label, passed[0]) for label, passed in drawn if passed[0] is not None]
    repeats = [[each for each in passed if each is not None] for _, passed in drawn]
    return JudgeFigures(
        model=model,
        agreement=Rate.of([label == passed for label, passed in pairs]),
        false_passes=Rate.of([passed for label, passed in pairs if not label]),
        false_fails=Rate.of([not passed for label, passed in pairs if label]),
        self_disagreement=Rate.of([len(set(each)) > 1 for each in repeats if len(each) > 1]),
        kappa=_kappa(pairs),
        unscored=len(drawn) - len(pairs),
    )


def _kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    if len({label for label, _ in pairs}) < 2:
        return None
    labelled, judged = (sum(side) / len(pairs) for side in zip(*pairs, strict=True))
    by_chance = labelled * judged + (1 - labelled) * (1 - judged)
    agreed = sum(label == passed for label, passed in pairs) / len(pairs)
    return round((agreed - by_chance) / (1 - by_chance), 3) + 0.0


def compare(names: Sequence[str], answers: Sequence[LabelledAnswer]) -> str:
    """A sign test on the answers where two judges differ. Overlapping intervals would hide most real differences."""
    firsts = [(each.should_pass, *(it.passed[0] for it in each.judgements)) for each in answers]
    split = [one == label for label, one, other in firsts if None not in (one, other) and one != other]
    if not split:
        return "They gave the same verdict on every answer that both judged."
    wins = max(sum(split), len(split) - sum(split))
    chance = min(1, 2 * sum(math.comb(len(split), k) for k in range(wins, len(split) + 1)) / 2 ** len(split))
    meaning = "which is more than chance" if chance < _SIGNIFICANT else "which could be chance"
    return f"Where they differ, {names[sum(split) < wins]} is right on {wins:,} of {len(split):,}, {meaning}."
