"""A person finishing a scorecard: their bands replace the grader's, and all that follows from them is added up anew."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from expertbank.candidates import scoring
from expertbank.candidates.assignment.rubric import Thresholds
from expertbank.candidates.gates import GateName, GateStatus
from expertbank.candidates.scorecard import (
    BANDS,
    DEMO,
    DIMENSIONS,
    Correction,
    DemoSeen,
    Rating,
    Ruling,
    Scorecard,
    ScoreRow,
    Status,
    points_for,
)
from expertbank.errors import UserError
from expertbank.files.authored import suggest
from expertbank.safety.escaping import shorten
from expertbank.safety.redaction import redact

_WORDS = {"pass": 100, "partial": 50, "fail": 0}
_MARKS = re.compile(r"Pass starts at (\d+) and Partial Pass at (\d+)")


def parse_bands(entries: Sequence[str]) -> list[tuple[str, int]]:
    bands = []
    for entry in entries:
        name, _, band = (part.strip() for part in entry.rpartition("="))
        known = _WORDS | {str(each): each for each in BANDS}
        if not name or (word := band.lower().removesuffix("%")) not in known:
            raise UserError(f"'{entry}' is not NAME=BAND. A band is 0, 25, 50, 75 or 100, as in Search=75.")
        bands.append((name, known[word]))
    return bands


def rescore(card: Scorecard, bands: Sequence[tuple[str, int]], reason: str, by: str | None) -> Scorecard:
    if not (reason := redact(" ".join(reason.split()))):
        raise UserError("The reason is empty. Say what you saw, since the scorecard shows it in place of evidence.")
    if card.score is None or len(card.dimensions) != len(DIMENSIONS):
        raise UserError("This scorecard has no score, because the app was not exercised. Grade it again.")
    if any(gate.status is GateStatus.FAILED for gate in card.gates):
        raise UserError(
            "A gate failed, so no point was tried. Grade it again, with the URL or the demo that it lacked."
        )
    card = card.model_copy(deep=True)
    card.demo = card.demo or _demo_of_an_old_card(card)
    _recall_thresholds(card)
    for name, band in bands:
        rating = Rating.settled(band, f"Set by {by or 'the operator'}: {reason}")
        name, was = _set(card, name, rating)
        card.corrections.append(Correction(name=name, band=band, was=was, reason=reason, by=by, at=datetime.now(UTC)))
    _add_up(card)
    return card


def open_parts(card: Scorecard) -> list[tuple[str, str]]:
    """What a person could still settle, each by the name that `rescore` takes, with why it is open."""
    if len(card.dimensions) != len(DIMENSIONS):
        return []
    rows = dict(zip(DIMENSIONS, card.dimensions, strict=True))
    parts = [(row.name, row.reason) for row in card.points if row.unscored]
    parts += [(DEMO, card.demo.reason)] if card.demo and card.demo.ceiling > card.demo.band else []
    parts += [(each.name, each.reason) for each in card.boundaries if each.status is Status.BLOCKED]
    own = ("implementation", "conventions", "speed")  # The others follow from what is listed already.
    return parts + [(rows[key].name, rows[key].reason) for key in own if rows[key].unscored]


def _set(card: Scorecard, name: str, rating: Rating) -> tuple[str, str]:
    """The name as the card spells it, and what stood there. A point wins over anything else of its name."""
    wanted, dimensions = name.casefold(), dict(list(zip(DIMENSIONS, card.dimensions, strict=True))[1:])
    row = next((row for row in card.points if row.name.casefold() == wanted), None)
    if not row and wanted == DEMO.casefold():
        return DEMO, _set_demo(card, rating)
    if found := row or next((row for key, row in dimensions.items() if wanted in (key, row.name.casefold())), None):
        was = _in_words(_rating_of(found))
        _rate(found, rating.model_copy(update={"citations": found.citations}), by_operator=True)
        return found.name, was
    for ruling in (*card.criteria, *card.boundaries):
        if ruling.name.casefold().rstrip(".") == wanted.rstrip("."):
            was = f"{ruling.status}: {shorten(ruling.reason, 300)}"
            ruling.status, ruling.reason, ruling.by_operator = Status.of(rating), rating.reason, True
            return ruling.name, was
    names = [*(row.name for row in card.points), DEMO, *(row.name for row in dimensions.values())]
    names += [each.name for each in (*card.criteria, *card.boundaries)]
    raise UserError(f"Nothing on this scorecard is named '{name}'. {suggest(name, names)}")


def _set_demo(card: Scorecard, rating: Rating) -> str:
    if rating.band not in (0, 100):
        raise UserError(f"{DEMO}: it shows the outcome or it does not. Give 100 or 0.")
    was = _in_words(card.demo) if card.demo else ""
    shows = "shows" if rating.band else "does not show"
    card.demo = Rating.settled(rating.band, f"the demo {shows} the outcome ({rating.reason})")
    card.demo_seen = DemoSeen.BY_OPERATOR
    row = card.dimensions[list(DIMENSIONS).index("reproducibility")]
    for gate in card.gates:
        if gate.name is GateName.DEMO and gate.status is GateStatus.BLOCKED:
            gate.status, gate.reason = GateStatus.PASS, "the operator opened it"
            if not row.by_operator:
                _rate(row, Rating.settled(_rating_of(row).ceiling, row.reason.removesuffix(scoring.UNOPENED_DEMO)))
    return was


def _add_up(card: Scorecard) -> None:
    rows = dict(zip(DIMENSIONS, card.dimensions, strict=True))
    points = [(row.weight, _rating_of(row)) for row in card.points]
    rows["functional"].points = sum(row.points for row in card.points)
    rows["functional"].unscored = sum(row.unscored for row in card.points)
    derived = {
        "runtime": scoring.runtime_quality(points, card.checks, card.demo or Rating.open("")),
        "evidence": scoring.evidence_quality(points),
        "boundaries": scoring.share_kept([_kept(each) for each in card.boundaries], "boundaries"),
    }
    for key, rating in derived.items():
        if not rows[key].by_operator:
            _rate(rows[key], rating)
    corrected = {row.name.casefold(): row for row in card.points if row.by_operator}
    for criterion in card.criteria:
        if (row := corrected.get((criterion.point or "").casefold())) and not criterion.by_operator:
            criterion.status, criterion.reason = Status.of(_rating_of(row)), row.reason
    card.score, card.unscored = sum(row.points for row in rows.values()), sum(row.unscored for row in rows.values())
    thresholds = Thresholds.model_validate({"pass": card.pass_from, "partial": card.partial_from})
    card.verdict, card.reason = scoring.verdict_for(thresholds, card.score, card.unscored)


def _rate(row: ScoreRow, rating: Rating, by_operator: bool = False) -> None:
    for name, value in ScoreRow.of(row.name, row.weight, rating):
        setattr(row, name, value)
    row.by_operator = by_operator


def _rating_of(row: ScoreRow) -> Rating:
    band = row.band or 0
    # A card from 1.0 kept the unscored points, but not the band that they reach.
    reach = (each for each in BANDS if points_for(row.weight, each) == row.points + row.unscored)
    ceiling = row.ceiling if row.ceiling is not None else max(reach, default=100) if row.unscored else band
    return Rating(band=band, ceiling=ceiling, reason=row.reason, citations=row.citations)


def _kept(boundary: Ruling) -> Rating:
    return (
        Rating.open("")
        if boundary.status is Status.BLOCKED
        else Rating.settled(100 * (boundary.status is Status.PASS), "")
    )


def _in_words(rating: Rating) -> str:
    span = f"{rating.band}%" if rating.band == rating.ceiling else f"{rating.band}% to {rating.ceiling}%"
    return f"{span}: {shorten(rating.reason, 300)}"


def _demo_of_an_old_card(card: Scorecard) -> Rating:
    """1.0 kept it only as the end of the runtime's reason."""
    said = re.search(r"the (written )?demo .*", card.dimensions[1].reason)
    if said and said[0].startswith(("the demo was found", "the written demo was read")):
        return Rating.settled(0 if ", and does not show" in said[0] else 100, said[0])
    return Rating.open(said[0] if said else "the demo was not assessed")


def _recall_thresholds(card: Scorecard) -> None:
    if card.pass_from and card.partial_from:
        return
    usual, marks = Thresholds(), _MARKS.search(card.reason)
    card.pass_from, card.partial_from = map(int, marks.groups()) if marks else (usual.pass_from, usual.partial_from)
    if not marks:
        card.notes.append("This scorecard did not record its assignment's thresholds, so the defaults were used.")
