"""String constants in Python source, worked out from its syntax tree. The source is never run."""

import ast
import hashlib
import inspect
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator

from expertbank.prompts.reading import MAX_PROMPT_BYTES, BadPrompt, endless

# Past this many steps, any edit to the file counts as one to the constants that are left.
_MOST_STEPS = 200_000
_METHODS: dict[str, Callable[[str], str]] = {"strip": str.strip, "lstrip": str.lstrip, "rstrip": str.rstrip}
_FUNCTIONS: dict[str, Callable[[str], str]] = {"dedent": textwrap.dedent, "cleandoc": inspect.cleandoc}


def constants(path: str, source: str) -> dict[str, tuple[str | None, int, str]]:
    """Each NAME or Class.NAME with its text and line, or with no text and a recipe where only running would tell."""
    reader = _Reader(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
        reader.read(module.body, "")
        recipes = Recipes(module, source)
        return {
            name: (text, line, recipes.of(name) if text is None and name not in reader.numbers else "")
            for name, (text, line) in reader.found.items()
        }
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        problem = getattr(error, "msg", "nested too deeply")
        raise BadPrompt(f"{path}, line {getattr(error, 'lineno', 1)}: not valid Python ({problem}).") from error


class _Reader:
    def __init__(self, path: str) -> None:
        self.found: dict[str, tuple[str | None, int]] = {}
        self.numbers: set[str] = set()
        """Such as MAX_PROMPT = 4000, which a pattern can match though it is no prompt."""
        self._path, self._characters = path, 0

    def read(self, statements: list[ast.stmt], prefix: str) -> None:
        for statement in statements:
            match statement:
                case ast.ClassDef(name=name, body=body):
                    self.read(body, f"{prefix}{name}.")
                case ast.Assign(targets=[ast.Name(id=name), *_], value=value):
                    self._assign(prefix, name, value)
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    self._assign(prefix, name, value)
                case ast.AugAssign(target=ast.Name(id=name) as target, op=operator, value=value):
                    line = self.found.get(prefix + name, (None, value.lineno))[1]
                    self.found[prefix + name] = self._text(ast.BinOp(target, operator, value), prefix), line

    def _assign(self, prefix: str, name: str, value: ast.expr) -> None:
        self.found[prefix + name] = self._text(value, prefix), value.lineno
        self.numbers.discard(prefix + name)
        if isinstance(value, ast.Constant) and isinstance(value.value, int | float):
            self.numbers.add(prefix + name)

    def _text(self, node: ast.expr, prefix: str) -> str | None:
        text = self._work_out(node, prefix)
        self._characters += len(text or "")
        if self._characters > 20 * MAX_PROMPT_BYTES or len(text or "") > MAX_PROMPT_BYTES:
            raise endless(self._path)
        return text

    def _work_out(self, node: ast.expr, prefix: str) -> str | None:
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name() | ast.Attribute():
                name = ast.unparse(node)
                return self.found.get(prefix + name, self.found.get(name, (None, 0)))[0]
            case ast.FormattedValue(value=value):
                known = self._text(value, prefix)
                return f"{{{ast.unparse(value)}}}" if known is None else known
            case ast.JoinedStr(values=values):
                return "".join(self._text(value, prefix) or "" for value in values)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                first, second = self._text(left, prefix), self._text(right, prefix)
                return None if first is None or second is None else first + second
            case ast.Call(func=ast.Attribute(value=inner, attr=name), args=[]) if name in _METHODS:
                return _applied(_METHODS[name], self._text(inner, prefix))
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name), args=[inner]) if name in _FUNCTIONS:
                return _applied(_FUNCTIONS[name], self._text(inner, prefix))
        return None


def _applied(function: Callable[[str], str], text: str | None) -> str | None:
    return None if text is None else function(text)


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
