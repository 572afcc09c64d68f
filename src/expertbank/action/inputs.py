"""The action's inputs. The runner passes each as a string and enforces nothing."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, Field

from expertbank.files.authored import AnyCase, Authored, validate
from expertbank.settings import ModelName

Declared = TypeVar("Declared", bound=Authored)


class Inputs(Authored):
    """One field for each input in action.yml. A mode with more of them reads its own model with `read_inputs`."""

    github_token: str = Field(default="", repr=False)
    anthropic_api_key: str = Field(default="", repr=False)
    openai_api_key: str = Field(default="", repr=False)
    mode: Annotated[Literal["review", "grade", "drill"], AnyCase] = "review"
    pr_number: Annotated[int, BeforeValidator(lambda text: str(text).removeprefix("#")), Field(ge=1)] | None = None
    model: ModelName | None = None
    judge_model: ModelName | None = None
    max_cost: float | None = Field(default=None, ge=0)
    auto_close: bool = False
    suggest_fix: bool = False
    shard: str | None = None
    merge: str | None = None
    check_name: str | None = Field(default=None, max_length=100)
    assignment: str | None = None
    drill: str | None = None
    cache_dir: str | None = None
    out_dir: str | None = None


def read_inputs(model: type[Declared], environment: Mapping[str, str]) -> Declared:
    """An empty input, which is what a missing secret becomes, counts as not given."""
    names = (name.replace("_", "-") for name in model.model_fields)
    given = {name: value for name in names if (value := environment.get(f"INPUT_{name.upper()}", "").strip())}
    return validate(model, given, "the action's inputs")
