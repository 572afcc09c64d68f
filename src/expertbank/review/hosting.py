"""What an edit to front matter changes: what the host allows, and which requests reach a skill or its neighbours."""

from dataclasses import dataclass, field, replace

from expertbank.experts.library import Library
from expertbank.prompts.catalogue import MOST_NEIGHBOURS, Entry, nearest
from expertbank.review.derived.header import DESCRIPTION, HeaderChange, header_changes
from expertbank.safety.escaping import listed
from expertbank.scenarios.scenario import Suite
from expertbank.scorers.assertions import CHOOSES, Assertion
from expertbank.targets.hosted import HostedTarget
from expertbank.targets.target import Target

MOST_RIVALS = 3


@dataclass(frozen=True)
class Hosting:
    header: list[HeaderChange] = field(default_factory=list)
    """Without a change of description that the team's own queries cover."""
    queries: list[Suite] = field(default_factory=list)
    """The team's own: this one's, and those of the neighbours that it could most easily take requests from."""
    rivals: list[Entry] = field(default_factory=list)
    """The neighbours for which a model has to write requests."""
    notes: list[str] = field(default_factory=list)


def hosting_of(base: Target, head: Target, library: Library) -> Hosting:
    """Raises `UserError`."""
    header = header_changes(base, head)
    if not isinstance(base, HostedTarget) or not isinstance(head, HostedTarget):
        return Hosting(header)
    if (str(base.entry), base.host_model) == (str(head.entry), head.host_model):
        return Hosting(header)
    own = queries_in(library.suites_naming(base.path, head.path)) if base.entry else []
    old_words = {*(base.entry.description.split() if base.entry else ())}
    added = [word for word in (head.entry.description.split() if head.entry else ()) if word not in old_words]
    is_wider = head.entry and any(each.key == DESCRIPTION for each in header)
    rivals = nearest(" ".join(added), head.neighbours) if is_wider else []
    theirs = {each: _left_to(each, library) for each in rivals[:MOST_RIVALS]}
    return Hosting(
        [each for each in header if not (own and each.key == DESCRIPTION)],
        own + [suite for suites in theirs.values() for suite in suites],
        [each for each in rivals if not theirs.get(each)] if library.settings.probes else [],
        [f"Only {MOST_NEIGHBOURS} neighbours were listed, so it was not tried against {listed(head.unlisted)}."]
        * bool(head.unlisted),
    )


def queries_in(suites: list[Suite]) -> list[Suite]:
    parts = (replace(it, scenarios=[each for each in it.scenarios if each.is_trigger], unsupported=[]) for it in suites)
    return [each for each in parts if each.scenarios]


def without_queries(suites: list[Suite]) -> list[Suite]:
    parts = ((it, [each for each in it.scenarios if not each.is_trigger]) for it in suites)
    return [replace(it, scenarios=rest) for it, rest in parts if rest or it.unsupported or not it.scenarios]


def _left_to(rival: Entry, library: Library) -> list[Suite]:
    """The requests that should reach it, as requests that must not reach the one under review."""
    check = [Assertion(type=f"not-{CHOOSES}")]
    suites = [
        replace(
            suite,
            notes=[],
            scenarios=[
                each.model_copy(
                    update={"name": f"leaves {each.name.removeprefix('takes ')} to {rival.name}", "assertions": check}
                )
                for each in suite.scenarios
                if any(it.type == CHOOSES and not it.value for it in each.assertions)
            ],
        )
        for suite in library.suites_naming(rival.path)
    ]
    return queries_in(suites)
