"""The errors that entry points show as a message instead of a traceback."""

import importlib.util


class Explained(Exception):
    """Its message is all that a person needs. Code that forgives a bad file catches `UserError`, never this."""


class UserError(Explained):
    """Something that the person running the command can fix. The message names the place and the fix."""


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if importlib.util.find_spec(module) is None]:
        raise UserError(
            f"This needs the '{extra}' extra ({', '.join(missing)} is not installed). "
            f'In a clone of expertbank, run: pip install ".[{extra}]"'
        )
