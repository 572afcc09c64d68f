"""Putting a file's strings together as its code would, as far as can be told without running it."""

from collections import ChainMap
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field, replace

from expertbank.prompts.strings import calls
from expertbank.prompts.strings.pieces import Piece
from expertbank.prompts.strings.syntax import OWNERS, Node, code_of, variable
from expertbank.prompts.strings.values import Maker, Site, String, Value, as_message, pair_keys, pair_turns, role_named

_NOTHING = ("None", "null", "undefined", "false", "False")
_MOST_OPTIONS = 50


@dataclass(frozen=True)
class _Place(Site):
    names: ChainMap[str, Value] = field(default_factory=ChainMap)
    owner: tuple[str, ...] = ()
    """The class that `self` or `this` is."""
    returned: list[Value] | None = None
    """None outside a function."""
    is_conditional: bool = False


def assemble(path: str, nodes: Sequence[Node]) -> list[String]:
    assembly = _Assembly(Maker(path))
    assembly.run(nodes, _Place())
    for function in assembly.functions:  # They run later than the module, and so see all of it.
        function()
    return assembly.maker.strings


class _Assembly:
    """It has a method for each `syntax.Kind`."""

    def __init__(self, maker: Maker) -> None:
        self.maker = maker
        self.functions: list[Callable[[], Value]] = []

    def run(self, nodes: Sequence[Node], place: _Place) -> None:
        for node in nodes:  # A function can be called above its definition.
            if node.kind == "function" and node.name:
                place.names[node.name] = self._function(node, replace(place, label=(node.name,)))
        for node in nodes:
            if node.kind != "function" or not node.name:
                self._value(node, place)

    def _value(self, node: Node, place: _Place) -> Value:
        value: Value = getattr(self, f"_{node.kind}")(node, place)
        return value

    def _text(self, node: Node, place: _Place) -> Value:
        return self.maker.make(place, list(node.pieces))

    def _number(self, node: Node, place: _Place) -> Value:
        return Value(number=[Piece(node.name, node.line)])

    def _name(self, node: Node, place: _Place) -> Value:
        return place.names.get(node.name) or Value()

    def _member(self, node: Node, place: _Place) -> Value:
        return self._value(node.children[0], place).fields.get(node.name) or Value()

    def _sum(self, node: Node, place: _Place) -> Value:
        terms = [self._value(child, place) for child in node.children]
        if node.kind == "sum" and any(term.items is not None for term in terms):
            return Value(items=[item for term in terms for item in term.items or ()])
        if node.kind == "sum" and not any(term.strings for term in terms):
            return Value()
        pieces = [piece for term, child in zip(terms, node.children, strict=True) for piece in term.as_text(child)]
        return self.maker.make(place, pieces, terms)

    _template = _sum

    def _either(self, node: Node, place: _Place) -> Value:
        self._value(node.children[0], replace(place, is_aside=True))
        options = [(self._value(child, place), child) for child in node.children[1:] if child.name not in _NOTHING]
        value = _one_of([option for option, _ in options])
        if value.has_words:
            value.unknown += [variable(child) for option, child in options if not option.strings][:1]
            value.conditions.append(Piece("", node.line, code_of(node.children[0])))
        return value

    def _list(self, node: Node, place: _Place) -> Value:
        values = [self._value(child, place.under(_title(child))) for child in node.children]
        if len(values) == 2 and (role := role_named(node.children[0].text)):  # As in ("system", "...").
            as_message(values[1], role)
        pair_turns(values)
        return Value(items=calls.as_items(values, node.children))

    def _record(self, node: Node, place: _Place) -> Value:
        fields = {child.name: self._value(child, place) for child in node.children}
        calls.note_message(fields)
        calls.note_crew(fields, place, self.maker)
        pair_keys(fields)
        return Value(fields=fields)

    def _field(self, node: Node, place: _Place) -> Value:
        value = self._value(node.children[0], place.under(node.name))
        value.label(node.name)
        return value

    def _call(self, node: Node, place: _Place) -> Value:
        callee, *given = node.children
        receiver = self._value(callee.children[0], place) if callee.kind == "member" else Value()
        function = receiver.fields.get(callee.name) if callee.kind == "member" else self._value(callee, place)
        inside = calls.site_inside(callee, place)
        named = {each.name: self._value(each, inside) for each in given if each.kind == "field"}
        ordered = [each for each in given if each.kind != "field"]
        values = [self._value(each, calls.site_of_argument(callee, each, inside)) for each in ordered]
        return calls.result_of(calls.Call(callee, receiver, function, ordered, values, named), place, self.maker)

    def _assign(self, node: Node, place: _Place) -> Value:
        target, source = node.children[0], node.children[-1]
        names, site = self._slot(target, place)
        count, old = len(self.maker.strings), names.get(target.name)
        value = self._value(source, site)
        value.label(target.name)
        is_constant = place.returned is None and not place.is_conditional
        if is_constant and not (value.strings or value.number or value.returns or value.fields):
            self.maker.note_unknown(site, source.line)
        elif is_constant and value.strings:
            value = self.maker.constant(site, value, old)
        if value.number and not (target.name.isupper() or (is_constant and source.name != "0")):
            value = Value()  # A counter, most likely.
        held = {id(each) for string in self.maker.strings[count:] for each in string.holds}
        if old and place.is_conditional and (old.strings or value.strings) and not held & {*map(id, old.strings)}:
            value = _one_of([old, value])
        if source.name in _NOTHING:
            return Value()
        names[target.name] = value
        return value

    def _add(self, node: Node, place: _Place) -> Value:
        target, source = node.children[0], node.children[-1]
        names, site = self._slot(target, place)
        old, more = self._value(target, place), self._value(source, site)
        if old.items is not None:
            old.items += more.items or ()
        elif old.strings and all(string.path[-1:] == (target.name,) for string in old.strings):
            for string in old.strings:
                self.maker.extend(string, more.as_text(source), more)
        elif old.strings or more.strings:
            names[target.name] = self.maker.make(site, [*old.as_text(target), *more.as_text(source)], [old, more])
        else:
            names.pop(target.name, None)
        return Value()

    def _slot(self, target: Node, place: _Place) -> tuple[MutableMapping[str, Value], _Place]:
        """Where a variable is kept, and the place of its value."""
        if target.kind == "name":
            return place.names.maps[0], replace(place, label=(target.name,))
        if target.kind != "member":
            return {}, place
        owner = target.children[0]
        site = replace(place, scope=place.owner) if owner.name in OWNERS else place
        return self._value(owner, place).fields, replace(site, label=(target.name,))

    def _return(self, node: Node, place: _Place) -> Value:
        for value in [
            self._value(child, replace(place, label=())) for child in node.children if child.name not in _NOTHING
        ]:
            if place.returned is not None:
                value.label(*place.scope[-1:])
                place.returned.append(value)
        return Value()

    def _function(self, node: Node, place: _Place) -> Value:
        returned: list[Value] = []
        names = place.names.new_child({name: Value() for name in node.parameters})
        inside = _Place(place.path, (), False, names, place.owner, returned)
        result: list[Value] = []

        def returns() -> Value:
            if not result:
                result.append(Value())  # For a function that calls itself.
                self.run(node.children, inside)
                result[0] = _one_of(returned)
            return result[0]

        self.functions.append(returns)
        return Value(returns=returns, parameters=node.parameters)

    def _class(self, node: Node, place: _Place) -> Value:
        itself = Value()
        names = place.names.new_child(dict.fromkeys(OWNERS, itself)).new_child(itself.fields)
        scope = (*place.scope, node.name) if node.name else place.path
        place.names[node.name] = itself
        self.run(node.children, replace(place, names=names, scope=scope, label=(), owner=scope))
        return itself

    def _branch(self, node: Node, place: _Place) -> Value:
        return self._other(node, replace(place, is_conditional=True))

    def _aside(self, node: Node, place: _Place) -> Value:
        return self._other(node, replace(place, is_aside=True))

    def _other(self, node: Node, place: _Place) -> Value:
        self.run(node.children, place)
        return Value()


def _one_of(options: Sequence[Value]) -> Value:
    if len(options) == 1:
        return replace(options[0], unknown=[*options[0].unknown], conditions=[*options[0].conditions])
    lists = [option.items for option in options if option.items is not None]
    return Value(
        strings=list(dict.fromkeys(string for option in options for string in option.strings))[-_MOST_OPTIONS:],
        items=[item for items in lists for item in items] if lists else None,
        is_open=any(option.is_open or not option.strings for option in options),
        unknown=[piece for option in options for piece in option.unknown][:1],
        conditions=[piece for option in options for piece in option.conditions][:_MOST_OPTIONS],
    )


def _title(item: Node) -> str:
    """An item's own name outlasts its place in a list."""
    written = {each.name: each.children[0].text for each in item.children if each.kind == "field"}
    title = next(filter(None, map(written.get, ("name", "id", "role"))), "") if item.kind == "record" else ""
    return title if len(title) <= 40 and title.isprintable() else ""
