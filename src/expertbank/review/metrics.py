"""An expert's own figures for each version, in a form that survives the merging of shards."""

import contextlib
from collections import Counter
from collections.abc import Sequence

from expertbank.experts.expert import BaseExpert, ScenarioResult
from expertbank.review.result import Metric

Share = tuple[int, int]


def metrics_of(expert: BaseExpert, base: Sequence[ScenarioResult], head: Sequence[ScenarioResult]) -> list[Metric]:
    """Takes one result for each scenario."""
    before, after = _rows(expert, base), _rows(expert, head)
    old, new = _shares(expert, base, before), _shares(expert, head, after)
    return [
        Metric(label=it, base=before.get(it), head=after.get(it), base_share=old.get(it), head_share=new.get(it))
        for it in after | before
    ]


def _rows(expert: BaseExpert, results: Sequence[ScenarioResult]) -> dict[str, str]:
    rows: object = expert.format_metrics(expert.calculate_metrics(results)) if results else {}
    return {str(name): str(text) for name, text in rows.items()} if isinstance(rows, dict) else {"Metrics": str(rows)}


def _shares(expert: BaseExpert, results: Sequence[ScenarioResult], rows: dict[str, str]) -> dict[str, Share]:
    """The counts behind each percentage. An expert gives only text, so it is asked about each scenario alone."""
    seen = Counter[tuple[str, str]]()
    with contextlib.suppress(Exception):  # A user's metric may need several results, as a deviation does.
        seen = Counter(row for result in results for row in _rows(expert, [result]).items())
    counts = {label: (seen[label, "100%"], seen[label, "100%"] + seen[label, "0%"]) for label in rows}
    return {label: share for label, share in counts.items() if share[1] and _percent(share) == rows[label]}


def _percent(share: Share) -> str:
    return f"{share[0] / share[1]:.0%}"


def merged_metrics(parts: Sequence[Sequence[Metric]]) -> list[Metric]:
    """Shares are added up. How to join any other figure is the expert's secret, so each shard's is listed."""
    merged = []
    for label in dict.fromkeys(metric.label for part in parts for metric in part):
        its = [metric for part in parts for metric in part if metric.label == label]
        base, base_share = _joined([(each.base, each.base_share) for each in its if each.base])
        head, head_share = _joined([(each.head, each.head_share) for each in its if each.head])
        # A quick review may leave base unrun in some shards, and the rest are no measure of it.
        if not all(any(metric.base for metric in part) for part in parts if part):
            base, base_share = None, None
        merged.append(Metric(label=label, base=base, head=head, base_share=base_share, head_share=head_share))
    return merged


def _joined(cells: Sequence[tuple[str, Share | None]]) -> tuple[str | None, Share | None]:
    shares = [share for _, share in cells if share]
    if shares and len(shares) == len(cells):
        total = sum(hits for hits, _ in shares), sum(count for _, count in shares)
        return _percent(total), total
    return f"By shard: {'; '.join(text for text, _ in cells)}" if cells else None, None
