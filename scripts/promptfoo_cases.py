"""The suite on which promptfoo and expertbank are compared. It holds no expected results: promptfoo gives those."""

import json

WORDS = [
    *("", " ", "yes", "Yes", " yes", "yes\n", "yes.", "no, yes", "45", "45.0", "0", "true", "a,b", 'say "hi"'),
    *("ÉTÉ", "STRASSE", "İstanbul", "one two\tthree\n", "one\u00a0two", "one\u200btwo", "a\x1fb\x85c", "a\ufeffb"),
]
LINES = [
    *("", "abc", "abc\n", "x\nabc", "a\rc", "a\nc", "ABC", "12", "١٢", "é", "café au lait", "😀", "a{,2}", "aa"),
    *("p{L}", "Aabc", "a-b", "[", "a b", "$5"),
]
JSONS = [
    *("", "null", "1", "NaN", '"text"', "[1, 2]", '[{"id": "a"}]', "{}", '{"id": "a"}', ' {"id":"a"}\n', '{"id": 1}'),
    *('{"id": true}', '{"id": 1.0}', '{"id": "a",}', "{id: 'a'}", '{"id": "a"', '```json\n{"id": "a"}\n```'),
    *('{"x": 1} then {"id": "a"}', '{"outer": {"id": "a"}}', "Use {name} here", '{"id": "a" // why\n}', "} {"),
    *('{"id": "}"}', "function() { return 1; }", '{"id": "a", "id": "b"}', "{{name}}"),
]
FORMATTED = [
    json.dumps(each)
    for each in (
        *("a@b.co", "a@b", "a b@c.de", "2024-02-29", "2023-02-29", "2024-02-29T10:00:00Z", "2024-02-29T10:00:00"),
        *("https://example.com/a?b=c", "example.com", "123e4567-e89b-12d3-a456-426614174000", "10.0.0.1", "::1", 5),
    )
]
NEEDS_ID = {"type": "object", "required": ["id"], "properties": {"id": {"type": "string", "pattern": "^a$"}}}
PATTERNS = [
    *("^abc$", "a.c", r"^\d+$", r"^\w+$", r"caf\b", "^.$", "^..$", "a{,2}", r"\p{L}", r"\Aabc", "a[^]c", "[]"),
    *(r"(?<x>a)\k<x>", r"(?<!x\n)abc", r"^[\w-]+$", r"^[^\W\d]+$", r"a\sb", r"[[]", r"\$\d", "[😀]", r"\u00e9"),
]


def _each(kinds, values, answers, **extra):
    return [
        (answer, {"assert": [{"type": prefix + kind, "value": value, **extra}]})
        for kind in kinds
        for prefix in ("", "not-")
        for value in values
        for answer in answers
    ]


def _contains(value, **extra):
    return {"type": "contains", "value": value, **extra}


_SET = {"type": "assert-set", "assert": [_contains("a"), _contains("b"), _contains("c")]}
_GROUPS = [
    {"assert": [_contains("a"), _contains("b")]},
    {"assert": [_contains("a"), _contains("b", weight=0)]},
    {"assert": [_contains("a", weight=3), _contains("b")], "threshold": 0.75},
    {"assert": [_contains("a"), _contains("b")], "threshold": 0},
    {"assert": [_SET]},
    {"assert": [_SET | {"threshold": 0.6}]},
    {"assert": [_SET | {"weight": 2}, _contains("d")], "threshold": 0.4},
    {"assert": [{"$ref": "#/assertionTemplates/hasA"}]},
    {"assert": [_contains("file://wanted.txt")]},
    {"assert": [_contains("{{ letter | lower }}")], "vars": {"letter": "B"}},
    {"assert": [_contains("{{letter}}")], "vars": {"letter": "file://wanted.txt"}},
]

CHECKS = [
    *_each(["equals"], ["yes", "", 45, 45.0, True], WORDS[:12]),
    *_each(["equals"], [{"id": 1}, [1, 2]], JSONS[:13]),
    *_each(["contains", "icontains"], ["yes", 0, "été", "straße", "istanbul"], WORDS[:17]),
    *_each(
        ["contains-any", "contains-all", "icontains-any", "icontains-all"],
        [["yes", "no"], "yes, no", [45, "."], r'"a,b", "\"hi\""'],
        ["", "Yes", "no, yes", "NO YES", "45", "45.0", "a,b", 'say "hi" a,b'],
    ),
    *_each(["starts-with"], ["yes", " "], WORDS[:8]),
    *_each(["word-count"], [0, 2, "1", {"min": 2}, {"max": 1}, {"min": 2, "max": 3}], WORDS[:3] + WORDS[17:]),
    *_each(["levenshtein"], ["yes", "😀😀😀"], WORDS[:9]),
    *_each(["levenshtein"], ["yes"], WORDS[:9], threshold=1),
    *[each for each in _each(["regex"], PATTERNS, LINES) if each[1]["assert"][0]["type"] == "regex"],
    *_each(["regex"], PATTERNS[:2], LINES[:6]),
    *_each(["is-json", "contains-json"], [None, NEEDS_ID], JSONS),
    *_each(["is-json"], ["type: array", "file://schema.json"], JSONS[:11]),
    *_each(["is-json"], [{"format": each} for each in ("email", "date", "date-time", "uri")], FORMATTED),
    *_each(["is-json"], [{"format": each} for each in ("uuid", "ipv4", "ipv6")], FORMATTED[8:]),
    *_each(["llm-rubric"], ["mentions kiwi"], ["a kiwi", "a pear"]),
    *[(answer, test) for test in _GROUPS for answer in ("", "a", "b", "ab", "abc", "cd")],
]
"""Each is what the model says, and the test that judges it."""

CELLS = [
    "a",
    "contains: b",
    "not-icontains:B",
    "contains-all: a, b",
    "is-json",
    "note: a",
    "levenshtein(1): a",
    "regex:^a",
]
CELL_ANSWERS = ["a", "ab", "note: a", "[]", "bbb"]

FILES = {
    "wanted.txt": "b\n",
    "schema.json": json.dumps(NEEDS_ID),
    "doc.txt": "  A text\nof two lines.\n",
    "facts.yaml": "a: 1\nb: [x]\n",
    "more.jsonl": json.dumps({"vars": {"who": "Lines"}}) + "\n\n",
    "more.yaml": "- vars: &shared {who: Yaml}\n- vars: {<<: *shared, flag: false}\n",
    "more.csv": 'who,__prefix\n"Ann, Jr.",\n',
    "plain.md": "Hello {{ who }}.\n{% if flag %}Flag: {{flag}}{% endif %} {{ items }} {{ items.length }} {{ gone }}\n",
    "two.txt": "First for {{who}}\n---\n\nSecond for {{ who | upper }}\n",
    "chat.json": json.dumps(
        [{"role": "system", "content": "Be {{ mood | default('calm') }}."}, {"role": "user", "content": "{{who}}"}]
    ),
    "chat.yaml": "- role: system\n  content: Serve {{who}}\n- role: user\n  content: '{{ items | join(\"+\") }}!'\n",
    "loop.json": (
        '[{% for item in items %}{"role": "user", "content": "Q{{ item }}"}, {"role": "assistant", "content": "A"},'
        '{% endfor %} {"role": "user", "content": {{ who | dump }}}]'
    ),
}
PROMPTS = [
    *(f"file://{name}" for name in ("plain.md", "two.txt", "chat.json", "chat.yaml", "loop.json")),
    "In place: {{who}}",
]
RENDERING = {
    "prompts": PROMPTS,
    "defaultTest": {"vars": {"items": [1, 2], "flag": True}, "assert": [{"type": "regex", "value": "."}]},
    "tests": [
        {"vars": {"who": 'A "quoted"\nname\n'}},
        {"vars": {"who": ["Ann", "Bo"], "mood": "brief"}},
        {"vars": {"who": "file://doc.txt"}},
        {"vars": {"who": "file://facts.yaml"}},
        {"vars": {"who": "Dr {{name}}", "name": "Lee"}},
        *(f"file://more.{suffix}" for suffix in ("jsonl", "yaml", "csv")),
    ],
    "scenarios": [{"config": [{"vars": {"mood": "glad"}}], "tests": [{"vars": {"who": "Scenario"}}]}],
}
"""A second config, for which the two tools must send the model the same messages."""
