"""Python source as `syntax.Node`s, by way of `ast`. It is never run."""

import ast
import re
import warnings
from collections.abc import Iterable

from expertbank.prompts.reading import NotExamined
from expertbank.prompts.strings import placeholders
from expertbank.prompts.strings.pieces import Locator, Pieces, on_line
from expertbank.prompts.strings.syntax import Kind, Node

_BRANCHES = (ast.If, ast.For, ast.AsyncFor, ast.While, ast.Try, ast.Match)
_ASIDES = (ast.Raise, ast.Assert, ast.Compare)
_SKIPPED = (ast.Import, ast.ImportFrom, ast.expr_context)
_COMMENT_LINE = re.compile(r"""(?<=["'])[ \t]*(#[^\n]*)?\n(\s*#[^\n]*\n)*(?=\s*[rRfFuU]{0,2}["'])""")


def module_of(path: str, source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, MemoryError) as error:
        place, problem = getattr(error, "lineno", None) or 1, getattr(error, "msg", "nested too deeply")
        raise NotExamined(f"{path}, line {place}", f"is not valid Python ({problem}).") from error


def parse(path: str, source: str) -> list[Node]:
    return _Lowering(source).each(module_of(path, source).body)


class _Lowering:
    def __init__(self, source: str) -> None:
        self._lines = source.split("\n")

    def each(self, nodes: Iterable[ast.AST | None]) -> list[Node]:
        return [self._one(node) for node in nodes if node and not isinstance(node, _SKIPPED)]

    def _node(self, kind: Kind, at: ast.AST, children: Iterable[ast.AST | None] = (), name: str = "") -> Node:
        return Node(kind, getattr(at, "lineno", 1), name, self.each(children))

    def _one(self, node: ast.AST) -> Node:
        found = self._statement(node) if isinstance(node, ast.stmt) else self._string(node) or self._expression(node)
        kind: Kind = "branch" if isinstance(node, _BRANCHES) else "aside" if isinstance(node, _ASIDES) else "other"
        return found or self._node(kind, node, ast.iter_child_nodes(node), type(node).__name__)

    def _statement(self, node: ast.stmt) -> Node | None:
        match node:
            case ast.Expr(value=ast.Constant()):  # A docstring.
                return self._node("other", node)
            case (
                ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                return self._node("assign", node, [target, value])
            case ast.AugAssign(target=target, value=value):
                return self._node("add", node, [target, value])
            case ast.Return(value=ast.expr() as value):
                return self._node("return", node, [value])
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self._function(node, node.name, self.each(node.body))
            case ast.ClassDef():
                return self._node("class", node, [*node.bases, *node.body], node.name)
        return None

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, name: str, body: list[Node]) -> Node:
        given = node.args
        ordered = [*given.posonlyargs, *given.args]
        defaults = [
            *zip(reversed(ordered), reversed(given.defaults), strict=False),
            *zip(given.kwonlyargs, given.kw_defaults, strict=True),
        ]
        fields = [self._node("field", value, [value], each.arg) for each, value in defaults if value]
        names = [each.arg for each in (*ordered, *given.kwonlyargs) if each.arg not in ("self", "cls")]
        return Node("function", node.lineno, name, [*fields, *body], parameters=names)

    def _string(self, node: ast.AST) -> Node | None:
        match node:
            case ast.Constant(value=str(text)):
                pieces = self._locator(node).pieces(text) if self._is_long(node) else on_line(text, node.lineno)
                return Node("text", node.lineno, pieces=placeholders.in_python(pieces))
            case ast.JoinedStr():
                return self._template(node)
            case ast.BinOp(op=ast.Mod(), left=ast.Constant(value=str(text)) as left, right=right):
                values = self.each(right.elts if isinstance(right, ast.Tuple) else [right])
                return placeholders.with_percent(self._locator(left).pieces(text), values, node.lineno)
            case ast.BinOp(op=ast.Add()):
                terms, rest = list[ast.expr](), node
                while isinstance(rest.left, ast.BinOp) and isinstance(rest.left.op, ast.Add):
                    terms.append(rest.right)
                    rest = rest.left
                return self._node("sum", node, [rest.left, rest.right, *reversed(terms)])
        return None

    def _template(self, node: ast.JoinedStr) -> Node:
        locator, children = self._locator(node), []
        for value in node.values:
            if isinstance(value, ast.FormattedValue):
                locator.skip_to("{")
                children.append(self._one(value.value))
                children[-1].line = locator.line  # Before 3.12, `ast` misplaces what is inside an f-string.
                locator.skip_to("}")
            elif isinstance(value, ast.Constant):
                pieces: Pieces = locator.pieces(str(value.value))
                children.append(Node("text", node.lineno, pieces=pieces))
        return Node("template", node.lineno, children=children)

    def _expression(self, node: ast.AST) -> Node | None:
        match node:
            case ast.Constant(value=value):
                return self._node("number" if type(value) in (int, float) else "other", node, name=repr(value))
            case ast.Name(id=name):
                return self._node("name", node, name=name)
            case (
                ast.Attribute(value=owner, attr=name) | ast.Subscript(value=owner, slice=ast.Constant(value=str(name)))
            ):
                return self._node("member", node, [owner], name)
            case ast.Await(value=inner) | ast.Starred(value=inner) | ast.keyword(arg=None, value=inner):
                return self._one(inner)
            case ast.keyword(arg=str(name), value=inner):
                return self._node("field", node, [inner], name)
            case ast.IfExp():
                return self._node("either", node, [node.test, node.body, node.orelse])
            case ast.BoolOp(op=ast.Or(), values=values):
                return Node("either", node.lineno, children=[Node("other", node.lineno), *self.each(values)])
            case ast.Call():
                return self._node("call", node, [node.func, *node.args, *node.keywords])
        return self._collection(node)

    def _collection(self, node: ast.AST) -> Node | None:
        match node:
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self._node("list", node, items)
            case ast.Dict():
                names = (
                    str(getattr(key, "value" if isinstance(key, ast.Constant) else "attr", "")) for key in node.keys
                )
                fields = [
                    self._node("field", each, [each], name) for name, each in zip(names, node.values, strict=True)
                ]
                return Node("record", node.lineno, children=fields)
            case ast.Lambda():
                return self._function(node, "", [self._node("return", node, [node.body])])
            case ast.ListComp(elt=item, generators=[loop]) | ast.GeneratorExp(elt=item, generators=[loop]):
                body, slots = [self._node("return", item, [item])], [getattr(loop.target, "id", "")]
                each = Node("function", node.lineno, children=body, parameters=slots)
                return Node("call", node.lineno, children=[self._node("member", node, [loop.iter], "map"), each])
        return None

    def _is_long(self, node: ast.expr) -> bool:
        return node.end_lineno != node.lineno

    def _locator(self, node: ast.expr) -> Locator:
        first, *rest = self._lines[node.lineno - 1 : node.end_lineno] or [""]
        if not rest:
            return Locator("", node.lineno)
        written = "\n".join([first.encode()[node.col_offset :].decode(errors="ignore"), *rest])
        if not re.match(r"""\w*(\"\"\"|''')""", written):  # Comments can stand between the literals of one string.
            written = _COMMENT_LINE.sub(lambda found: "\n" * found[0].count("\n"), written)
        return Locator(written, node.lineno)
