"""The code that a Python constant is made by, so that an edit to it is noticed though it cannot be run."""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterator

# Past this many steps, any edit to the file counts as one to the constants that are left.
_MOST_STEPS = 200_000


class Recipes:
    def __init__(self, module: ast.Module, source: str) -> None:
        self._whole_file, self._steps = _digest(source), 0
        self._makers: dict[str, list[tuple[str, set[str]]]] = defaultdict(list)
        for statement, classes in _statements(module.body):
            maker = _digest(ast.dump(statement)), _names_in(statement)
            for name in {*_made_by(statement), *classes}:
                self._makers[name].append(maker)

    def of(self, constant: str) -> str:
        """A digest of the statements that make it, and of all that they use. Comments and layout do not count."""
        names = [constant.rpartition(".")[2]]
        seen, digests = set(names), []
        for name in names:
            for digest, used in self._makers.get(name, ()):
                self._steps += 1 + len(used)
                if self._steps > _MOST_STEPS:
                    return self._whole_file
                digests.append(digest)
                names += sorted(used - seen)
                seen |= used
        return _digest("".join(digests))


def _statements(body: list[ast.stmt], classes: tuple[str, ...] = ()) -> Iterator[tuple[ast.stmt, tuple[str, ...]]]:
    for statement in body:
        if isinstance(statement, ast.ClassDef):
            yield from _statements(statement.body, (*classes, statement.name))
        else:
            yield statement, classes


def _made_by(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        yield statement.name
        return
    for node in ast.walk(statement):
        match node:
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                yield from _names_in(node)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=changed))):  # As in RULES.append(...).
                yield from _names_in(changed)
            case ast.alias(name=name, asname=alias):
                yield alias or name


def _names_in(tree: ast.AST) -> set[str]:
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in nodes}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
