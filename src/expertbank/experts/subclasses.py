"""Loading the Python file that stands beside an expert's definition."""

import hashlib
import sys
import traceback
from types import ModuleType

from expertbank.errors import UserError
from expertbank.experts.expert import BaseExpert, Definition


def load_subclass(source: str, path: str, definition: Definition, rules: type[BaseExpert]) -> BaseExpert:
    """Runs `source`, which may come from a commit and so cannot be imported. Its `super()` leads to `rules`."""
    module = ModuleType(f"expertbank_expert_{hashlib.sha256(source.encode()).hexdigest()[:12]}")
    sys.modules[module.__name__] = module  # Dataclasses and pydantic look a class's module up there.
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        defined = [
            each
            for each in vars(module).values()
            if isinstance(each, type) and issubclass(each, BaseExpert) and each.__module__ == module.__name__
        ]
        leaves = {each for each in defined if not set(each.__subclasses__()) & set(defined)}
        expert = _on_top_of(rules, leaves.pop())(definition) if len(leaves) == 1 else None
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else 1
        raise UserError(f"{path}, line {line}: {type(error).__name__}: {error}. Fix it, or delete the file.") from error
    if expert is None:
        raise UserError(f"{path}: must define exactly one subclass of expertbank.experts.BaseExpert.")
    if getattr(expert, "definition", None) is not definition:
        raise UserError(f"{path}: its __init__ must call super().__init__(definition).")
    return expert


def _on_top_of(rules: type[BaseExpert], own: type[BaseExpert]) -> type[BaseExpert]:
    return own if issubclass(own, rules) else type(own.__name__, (own, rules), {})
