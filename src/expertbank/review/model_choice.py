"""Which model each side runs on: the settings', the one that a prompt names, or both ends of a move to another."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.tree import Change
from expertbank.llm.budget import price_of
from expertbank.llm.models import Endpoints, Model
from expertbank.prompts.locations import SEPARATOR, file_of
from expertbank.prompts.parts import UNREAD
from expertbank.review.comparison import Comparison
from expertbank.review.finding.changes import NoFiles, changed_targets
from expertbank.review.finding.includes import with_includers
from expertbank.review.finding.scope import Scope
from expertbank.safety.escaping import counted, listed
from expertbank.settings import SETTINGS_PATHS, Settings, load_settings
from expertbank.targets.target import Target


@dataclass(frozen=True)
class Move:
    base: Model
    head: Model


def move_in(comparison: Comparison, settings: Settings, base_model: str | None, is_fixed: bool) -> Move | None:
    """`is_fixed` says that a flag or an input chose the settings' model. Raises `UserError`."""
    model = Model.parse(settings.model)
    if base_model:
        if Model.parse(base_model) == model:
            raise UserError(f"Both sides would run on {model}. Name the model to move to with --model.")
        return Move(Model.parse(base_model), model)
    if not any(change.path.lower() in SETTINGS_PATHS for change in comparison.changes):
        return None
    with contextlib.suppress(UserError):  # Reported with the edits to the rules.
        old, new, ruling = (
            Model.parse(load_settings(it).model) for it in (comparison.base, comparison.head, comparison.rules)
        )
        is_overridden = model != new and (is_fixed or model != ruling)
        if old != new and not is_overridden:
            return Move(old, new)
    return None


def on_both_models(base: Target | None, head: Target, move: Move, named_too: bool) -> tuple[Target | None, Target]:
    """Unless `named_too`, a version that names a model stays on it."""

    def onto(target: Target, model: Model) -> Target:
        stays = target.named_model and Model.named(target.named_model) and not named_too
        return replace(target if stays else replace(target, model=model, chose_model=False), host_model=model)

    return base and onto(base, move.base), onto(head, move.head)


def with_every_prompt(scope: Scope, comparison: Comparison, library: Library, named: Sequence[str]) -> Scope:
    """Those that were edited come first, since a run has a cap."""
    listing = comparison.head.all_files()
    everything = [Change(path, "added") for path in sorted(listing.paths)]
    from_nothing = replace(comparison, base=NoFiles(), changes=everything, patches={})
    found = changed_targets(from_nothing, library.settings, library, named)
    found, missed = with_includers(found, from_nothing, library, named)
    unread = [each for each in found if each.path.endswith(SEPARATOR + UNREAD)]
    if unread:
        missed.append(
            f"Not examined on the new model: {counted(len(unread), 'file')} that may hold prompts, such as "
            f"{file_of(unread[0].path)}, could not be read. Say which files are prompts with `prompts` in the settings."
        )
    known = {each.path for each in (*scope.changes, *scope.unexamined, *unread)}
    rest = [Change(each.path, "modified") for each in found if each.path not in known]
    return replace(scope, changes=scope.changes + rest, gaps=[*dict.fromkeys(scope.gaps + missed)])


def choose_models(
    base: Target | None, head: Target, settings: Settings, endpoints: Endpoints, fixed: bool
) -> tuple[Target | None, Target, list[str]]:
    """Both sides get the models that they name, or neither does: half of a model change is no fair test of it."""
    default = Model.parse(settings.model)
    names = dict.fromkeys(target.named_model for target in (base, head) if target and target.named_model)
    obstacles = {name: why for name in names if (why := obstacle_to(name, default, endpoints, fixed))}

    def with_model(target: Target) -> Target:
        name = target.named_model
        model = (None if obstacles or not name or default.answers_to(name) else Model.named(name)) or default
        return replace(
            target, model=model, chose_model=model != default, host_model=default, max_tokens=settings.max_tokens
        )

    notes = [f"Not tested on {name}, which the prompt names: {why}." for name, why in obstacles.items()]
    if obstacles and base and base.named_model != head.named_model:
        notes.append(f"The change of model was not tested: both sides get {default}.")
    return with_model(base) if base else None, with_model(head), notes


def obstacle_to(name: str, default: Model, endpoints: Endpoints, fixed: bool) -> str | None:
    model = Model.named(name)
    if default.answers_to(name) or name.lower() == "inherit":
        return None
    if fixed:
        return f"{default} was asked for"
    if model is None:
        return "that is not a model id that expertbank can run"
    # A pull request must not be able to start a download, or to slip past the budget.
    if model.is_local:
        return "a prompt cannot choose a local model"
    if not endpoints.is_set_up(model) and model.provider != default.provider:
        return "its provider's key is not set"
    if price_of(model) is None:
        return "its price is unknown, so the budget could not hold it"
    return None


def untested_settings(base: Target | None, head: Target) -> list[str]:
    old = base or head
    changed = sorted(name for name in {*old.unsent, *head.unsent} if old.settings.get(name) != head.settings.get(name))
    return [f"The change to {listed(changed)} was not tested, since {head.model} is not sent that."] if changed else []
