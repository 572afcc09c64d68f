"""A change of the model that prompts run on: asked for with --base-model, or made by an edit to the settings."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.tree import Change
from expertbank.llm.models import Model
from expertbank.prompts.locations import SEPARATOR, file_of
from expertbank.prompts.parts import UNREAD
from expertbank.review.changes import NoFiles, changed_targets
from expertbank.review.comparison import Comparison
from expertbank.review.includes import with_includers
from expertbank.review.scope import Scope
from expertbank.safety.escaping import counted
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
