"""TypeScript and JavaScript as `syntax.Node`s, by way of tree-sitter. They are never run."""

import functools
import re
from collections.abc import Iterable, Iterator

import tree_sitter
import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node as Parsed

from expertbank.prompts.reading import NotExamined
from expertbank.prompts.strings import placeholders
from expertbank.prompts.strings.pieces import Piece, Pieces
from expertbank.prompts.strings.syntax import Kind, Node

_SKIPPED = {"comment", "import_statement", "interface_declaration", "type_alias_declaration", "type_annotation"}
_WRAPPERS = {"parenthesized_expression", "await_expression", "as_expression", "satisfies_expression"}
_WRAPPERS |= {"non_null_expression", "spread_element", "template_substitution"}
_FUNCTIONS = {"function_declaration", "function_expression", "arrow_function", "method_definition"}
_FUNCTIONS |= {"generator_function", "generator_function_declaration"}
_DEFINITIONS = {"variable_declarator", "public_field_definition", "field_definition", "enum_assignment"}
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("if_statement", "switch_statement", "try_statement", "while_statement"), "branch"),
    **dict.fromkeys(("for_statement", "for_in_statement"), "branch"),
    **dict.fromkeys(("throw_statement", "jsx_expression", "jsx_attribute"), "aside"),
    "array": "list",
    "object": "record",
    "ternary_expression": "either",
    "return_statement": "return",
    "assignment_expression": "assign",
    "augmented_assignment_expression": "add",
}
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_FILLS_BRACES = re.compile(r"PromptTemplate|\.replace(All)?\(\s*[\"'`/]\\?\{\w")


@functools.cache
def _language(suffix: str) -> tree_sitter.Language:
    if suffix == "tsx":
        return tree_sitter.Language(tree_sitter_typescript.language_tsx())
    is_typed = suffix.endswith("ts")
    return tree_sitter.Language(
        tree_sitter_typescript.language_typescript() if is_typed else tree_sitter_javascript.language()
    )


def parse(path: str, source: str) -> list[Node]:
    tree = tree_sitter.Parser(_language(path.rpartition(".")[2].lower())).parse(source.encode(errors="replace"))
    # The grammars lag behind the languages, so only an error that breaks a string counts.
    if broken := next(_broken_strings(tree.root_node), None):
        raise NotExamined(f"{path}, line {_line(broken)}", "has a string that cannot be parsed.")
    return _Lowering(any_name=bool(_FILLS_BRACES.search(source))).each(tree.root_node.named_children)


def _broken_strings(node: Parsed) -> Iterator[Parsed]:
    for child in node.children if node.has_error else ():
        if child.type in ("`", '"', "'") and (node.is_error or child.is_missing):
            yield child
        yield from _broken_strings(child)


def _line(node: Parsed) -> int:
    return node.start_point[0] + 1


def _source(node: Parsed | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _unescaped(found: re.Match[str]) -> str:
    if found[4] is not None:
        return _ESCAPED.get(found[4], found[4])
    return chr(min(int(found[1] or found[2] or found[3], 16), 0x10FFFF))


def _literal(written: str, line: int) -> Pieces:
    pieces = []
    for number, each in enumerate(re.findall(r"[^\n]*\n|[^\n]+", written), line):
        # An emoji is escaped as two halves.
        text = _ESCAPE.sub(_unescaped, each).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        pieces += [Piece(part, number) for part in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return pieces


class _Lowering:
    def __init__(self, any_name: bool) -> None:
        self._any_name = any_name

    def each(self, nodes: Iterable[Parsed | None]) -> list[Node]:
        return [self._one(node) for node in nodes if node and node.type not in _SKIPPED]

    def _fields(self, kind: Kind, node: Parsed, *fields: str, name: str = "") -> Node:
        children = self.each(map(node.child_by_field_name, fields))
        return Node(kind if len(children) == len(fields) else "other", _line(node), name, children)

    def _one(self, node: Parsed) -> Node:
        if found := self._expression(node) or self._definition(node):
            return found
        children = self.each(node.named_children)
        if node.type in _WRAPPERS and children:
            return children[0]
        kind = _KINDS.get(node.type, "other") if not node.has_error or node.type == "object" else "other"
        return Node(kind, _line(node), node.type if children else _source(node), children)

    def _expression(self, node: Parsed) -> Node | None:
        match node.type:
            case "identifier" | "this" | "property_identifier" | "private_property_identifier":
                return Node("name", _line(node), _source(node))
            case "number":
                return Node("number", _line(node), _source(node))
            case "string" | "template_string":
                return self._string(node)
            case "member_expression":
                return self._fields("member", node, "object", name=_source(node.child_by_field_name("property")))
            case "subscript_expression" if (key := node.child_by_field_name("index")) and key.type == "string":
                return self._fields("member", node, "object", name=_source(key)[1:-1])
            case "binary_expression":
                return self._binary(node)
            case "call_expression" | "new_expression":
                callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
                given = node.child_by_field_name("arguments")
                arguments = given.named_children if given and given.type == "arguments" else [given]
                return Node("call", _line(node), children=self.each([callee, *arguments])) if callee else None
        return None

    def _definition(self, node: Parsed) -> Node | None:
        field = node.child_by_field_name
        if node.type in _DEFINITIONS:
            return self._fields("assign", node, "name" if field("name") else "property", "value")
        if node.type == "pair":
            return self._fields("field", node, "value", name=_source(field("key")).strip("\"'[]").rpartition(".")[2])
        if node.type == "shorthand_property_identifier":
            return Node("field", _line(node), _source(node), [Node("name", _line(node), _source(node))])
        if node.type == "export_statement" and field("value"):
            return Node("assign", _line(node), "", [Node("name", _line(node), "default"), *self.each([field("value")])])
        if node.type in ("class", "class_declaration", "abstract_class_declaration", "enum_declaration"):
            return Node("class", _line(node), _source(field("name")), self.each([field("body")]))
        return self._function(node) if node.type in _FUNCTIONS else None

    def _function(self, node: Parsed) -> Node:
        field = node.child_by_field_name
        body, listed = self.each([field("body")]), field("parameters")
        if (written := field("body")) and written.type != "statement_block":
            body = [Node("return", _line(written), children=body)]
        names, defaults = [], []
        for each in listed.named_children if listed else filter(None, [field("parameter")]):
            names.append(_source(each.child_by_field_name("pattern") or each.child_by_field_name("left") or each))
            if value := each.child_by_field_name("value") or each.child_by_field_name("right"):
                defaults.append(Node("field", _line(each), names[-1], self.each([value])))
        return Node("function", _line(node), _source(field("name")), [*defaults, *body], parameters=names)

    def _binary(self, node: Parsed) -> Node:
        operator, terms, rest = _source(node.child_by_field_name("operator")), [], node
        while True:  # A long chain of + would be too deep to recurse into.
            terms.append(rest.child_by_field_name("right"))
            left = rest.child_by_field_name("left")
            if not left or left.type != node.type or _source(left.child_by_field_name("operator")) != operator:
                break
            rest = left
        children, line = self.each([left, *reversed(terms)]), _line(node)
        if operator in ("||", "??"):
            return Node("either", line, children=[Node("other", line), *children])
        if operator == "&&":
            return Node("either", line, children=[Node("other", line, children=children[:-1]), *children[-1:]])
        return Node("sum" if operator == "+" else "aside", line, operator, children)

    def _string(self, node: Parsed) -> Node:
        data, line, at, children = node.text or b"", _line(node), 1, []
        for hole in (each for each in node.named_children if each.type == "template_substitution"):
            written = data[at : hole.start_byte - node.start_byte].decode(errors="replace")
            children += [Node("text", line, pieces=_literal(written, line)), self._one(hole)]
            at, line = hole.end_byte - node.start_byte, hole.end_point[0] + 1
        last = _literal(data[at:-1].decode(errors="replace"), line)
        if children:
            return Node("template", _line(node), children=[*children, Node("text", line, pieces=last)])
        return Node("text", line, pieces=placeholders.in_text(last, self._any_name))
