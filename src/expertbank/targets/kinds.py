"""Every kind of target. A new one is a subclass of `Target`, and a line here."""

from collections.abc import Callable

from expertbank.files.tree import Tree
from expertbank.targets.hosted import HostedTarget
from expertbank.targets.prompt import PromptTarget
from expertbank.targets.target import Target

# Each gives None for a path that is not of its kind, or not there. Any text can be a prompt, so that comes last.
KINDS: list[Callable[[Tree, str], Target | None]] = [
    HostedTarget.read,
    PromptTarget.read,
]


def read_target(tree: Tree, path: str) -> Target | None:
    """Raises `UserError` for one that cannot be used."""
    return next((target for read in KINDS if (target := read(tree, path))), None)
