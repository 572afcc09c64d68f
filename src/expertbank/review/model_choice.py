"""Which model each side runs on, when a prompt names its own."""

from expertbank.errors import UserError
from expertbank.llm.budget import price_of
from expertbank.llm.models import Endpoints, Model
from expertbank.prompts.prompt import Prompt
from expertbank.review.sampling import Version
from expertbank.settings import Settings


def choose_models(
    base: Prompt | None, head: Prompt, settings: Settings, endpoints: Endpoints, fixed: bool
) -> tuple[Version | None, Version, list[str]]:
    """Both sides get the models that they name, or neither does: half of a model change is no fair test of it."""
    default = Model.parse(settings.model)
    names = dict.fromkeys(prompt.model for prompt in (base, head) if prompt and prompt.model)
    obstacles = {name: why for name in names if (why := _obstacle(name, default, endpoints, fixed))}

    def version(prompt: Prompt) -> Version:
        named = None if obstacles or not prompt.model else _parse(prompt.model)
        return Version(prompt, named or default, chose_model=named not in (None, default))

    notes = [f"Not tested on {name}, which the prompt names: {why}." for name, why in obstacles.items()]
    if obstacles and base and base.model != head.model:
        notes.append(f"The change of model was not tested: both sides get {default}.")
    return version(base) if base else None, version(head), notes


def _parse(name: str) -> Model | None:
    provider, slash, rest = name.partition("/")
    if slash and provider.lower() in ("anthropic", "openai"):
        name = f"{provider}:{rest}"
    elif ":" not in name and not name.startswith("claude-"):
        name = f"openai:{name}" if name.startswith(("gpt-", "o1", "o3", "o4")) else ""
    try:
        return Model.parse(name)
    except UserError:
        return None


def _obstacle(name: str, default: Model, endpoints: Endpoints, fixed: bool) -> str | None:
    model = _parse(name)
    if model == default:
        return None
    if fixed:
        return f"{default} was asked for"
    if model is None:
        return "that is not a model id that expertbank can run"
    # A pull request must not be able to start a download, or to slip past the budget.
    if model.is_local:
        return "a prompt cannot choose a local model"
    if not endpoints.can_reach(model):
        return "its provider's key is not set"
    if price_of(model) is None:
        return "its price is unknown, so the budget could not hold it"
    return None
