"""Everything about a review that is known before a model is called."""

from dataclasses import dataclass

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.llm.models import Endpoints
from expertbank.review.changes.rule_edits import rule_edits
from expertbank.review.changes.selection import changed_prompts
from expertbank.review.comparison import Comparison
from expertbank.review.plan import Options, Plan, plan_file
from expertbank.review.result import FileReview, RuleEdit
from expertbank.review.wording import counted
from expertbank.settings import Settings


@dataclass(frozen=True)
class Agenda:
    plans: list[Plan]
    """The prompts that need a model."""
    settled: list[FileReview]
    rule_edits: list[RuleEdit]
    gaps: list[str]
    """Why some changes will go unseen. With any, the review cannot pass."""


def prepare(comparison: Comparison, settings: Settings, endpoints: Endpoints, options: Options | None = None) -> Agenda:
    options, library = options or Options(), Library(comparison.rules, settings)
    edits = rule_edits(comparison, library)
    if not comparison.untrusted and (problems := [edit.problem for edit in edits if edit.problem]):
        raise UserError("\n".join(problems))
    if options.expert:
        library.require_domain(options.expert, "--expert")
    try:
        changes = changed_prompts(comparison, settings, library, options.paths)
    except UserError:
        # Broken scenarios on the base branch must not block the pull request that repairs them.
        if not edits or changed_prompts(comparison, settings, None, options.paths):
            raise
        changes = []
    plans: list[Plan] = []
    settled, gaps = [], [comparison.shortfall] if comparison.shortfall else []
    for seen, change in enumerate(changes):
        # Files that turn out to need no model still cost requests to read, so they have a cap too.
        if len(plans) >= settings.max_prompts or seen >= 10 * settings.max_prompts:
            gaps.append(
                f"{counted(len(changes) - seen, 'more changed prompt')} went unreviewed, past the cap of "
                f"{settings.max_prompts} in one run. Split the change, or raise max-prompts in the settings."
            )
            break
        planned = plan_file(change, comparison, library, settings, endpoints, options)
        if isinstance(planned, Plan):
            plans.append(planned)
        else:
            settled.append(planned)
    return Agenda(plans, settled, edits, gaps)
