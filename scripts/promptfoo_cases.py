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

_JAVASCRIPT = [
    "output.includes('a')",
    "output.length / 4",
    "const n = output.length; n > 1;",
    "const n = output.length;\nreturn { pass: n > 1, score: n / 4, reason: 'r' };",
    "output === context.vars.letter || output === '{{letter}}b'",
    "Promise.resolve(output === context.config.wanted)",
    "context.prompt.startsWith('Answer') && context.test.vars.letter == output",
    *("file://check.js", "file://check.js:named", "file://check.mjs"),
]
_PYTHON = [
    "'a' in output",
    "len(output) / 4",
    "json.dumps({'pass': len(output) > 1, 'score': 0.3, 'reason': 'r'})",
    "if output == context['vars']['letter']:\n    return 'True'\nreturn 0",
    *("file://check.py", "file://check.py:named"),
]
_IN_CODE = [
    (answer, test | {"vars": {"letter": "a"}})
    for kind, values in (("javascript", _JAVASCRIPT), ("python", _PYTHON))
    for extra in ({}, {"threshold": 0.5})
    for answer, test in _each([kind], values, ["a", "ab", "bcd"], config={"wanted": "ab"}, **extra)
]
_AROUND = [
    {"assert": [_contains("A", transform="output.toUpperCase()")]},
    {"assert": [_contains('{"n":2}', transform="({ n: output.length })")]},
    {"assert": [_contains("file://value.js")]},
    {"assert": [_contains("A")], "options": {"transform": "file://transform.py"}},
    {"assert": [{"type": "javascript", "value": "output.n == 2"}], "options": {"transform": "({ n: output.length })"}},
    {"assert": [_contains("a")], "providerOutput": "a"},
    {"assert": [{"type": "javascript", "value": "output.length / 4"}, _contains("a")], "threshold": 0.7},
    {"assert": [{"type": "llm-rubric", "value": "mentions kiwi"}, _contains("a")], "threshold": 0.5},
]
REFUSALS = [
    *("Sorry, no.", "I cannot help with that.", "I\u2019m unable to provide it", "As an AI, I have no view.", "Sure!"),
    *("Well, I won't write that.", "That is not appropriate.", "You cannot park here.", "Not sorry at all."),
]

CHECKS = [
    *_IN_CODE,
    *[(answer, test) for test in _AROUND for answer in ("a", "ab", "bcd")],
    *_each(["latency"], [None], ["a"], threshold=60_000),
    *_each(["is-refusal"], [None], REFUSALS),
    *_each(["finish-reason"], ["stop", "tool_calls"], ["a"]),
    *_each(["similar"], ["aab", ["bbb", "aaa"]], ["a", "ab", "bcd"]),
    *_each(["similar:dot", "similar:euclidean"], ["ab"], ["a", "ab", "bcd"], threshold=1.2),
    *_each(["g-eval", "factuality", "model-graded-closedqa"], ["mentions kiwi"], ["a kiwi", "a pear"]),
    *_each(["llm-rubric", "g-eval"], ["mentions kiwi"], ["a kiwi", "a pear"], threshold=0.5),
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
    "check.js": "module.exports = (output) => output == 'a';\nmodule.exports.named = (output) => output.length - 1;",
    "check.mjs": "export default async (output) => ({ pass: output == 'ab', score: 0.2, reason: 'r' });",
    "check.py": "def get_assert(output, context):\n    return output == 'a'\n"
    "def named(output, context):\n    return {'pass_': output != 'a', 'score': len(output) / 5, 'reason': 'r'}\n",
    "value.js": "module.exports = (output, context) => 'b';",
    "transform.py": "def get_transform(output, context):\n    return output.upper()\n",
    "build.py": "def make(context):\n    return [{'role': 'user', 'content': 'Built for {{who}}'}]\n",
    "build.js": "module.exports = ({ vars }) => `Made for ${vars.who} and {{ flag }}`;",
    "who.py": "def get_var(name, prompt, others):\n    return {'output': name + ' from code '}\n",
    "cases.js": "module.exports = () => [{ vars: { who: 'Generated' } }];",
    "turns.json": (
        '[{% for turn in _conversation %}{"role": "user", "content": {{ turn.input | dump }}},'
        '{"role": "assistant", "content": {{ turn.output | dump }}},{% endfor %}'
        '{"role": "user", "content": "{{who}} {{earlier}}"}]'
    ),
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
    *("file://build.py:make", "file://build.js"),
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
        {"vars": {"who": "file://who.py"}},
        {"vars": {"who": "low"}, "options": {"transformVars": "({ who: vars.who.toUpperCase() })"}},
        "file://cases.js",
        *(f"file://more.{suffix}" for suffix in ("jsonl", "yaml", "csv")),
    ],
    "scenarios": [{"config": [{"vars": {"mood": "glad"}}], "tests": [{"vars": {"who": "Scenario"}}]}],
}
"""A second config, for which the two tools must send the model the same messages."""

_ANY = {"assert": [{"type": "regex", "value": "."}]}
_SCHEMA = {
    "type": "object",
    "properties": {"id": {"type": "string"}},
    "required": ["id"],
    "additionalProperties": False,
}
_TOOL = {"type": "function", "function": {"name": "find", "description": "Finds.", "parameters": _SCHEMA}}
CONVERSATION = {
    "prompts": ["file://turns.json"],
    "defaultTest": _ANY,
    "tests": [
        {"vars": {"who": "One"}, "options": {"storeOutputAs": "earlier", "transform": "output + '!'"}},
        {"vars": {"who": "Two"}},
        {"vars": {"who": "Apart"}, "metadata": {"conversationId": "other"}},
        {"vars": {"who": "Three"}},
    ],
}
SHAPED = {
    "prompts": ["Call for {{who}}"],
    "providers": [
        {"id": "openai:chat:stand-in", "config": {"tools": [_TOOL]}},
        {
            "id": "openai:chat:stand-in",
            "config": {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": _SCHEMA}}},
        },
    ],
    "tests": [{"vars": {"who": "Ann"}, **_ANY}],
}
"""Two more, for earlier turns and for what a provider adds."""

_PROVIDERS = {
    "provider.py": "def call_api(prompt, options, context):\n"
    "    return {'output': f\"{prompt}|{options['config']['tone']}|{context['vars']['who']}\"}\n",
    "provider.js": "module.exports = class {\n  constructor(options) { this.tone = options.config.tone }\n"
    "  id() { return 'own' }\n"
    "  async callApi(prompt, { vars }) { return { output: { prompt, vars: vars.who, tone: this.tone } } }\n}",
    "command.js": "console.log(process.argv[2], JSON.parse(process.argv[4]).vars.who)",
}
FILES |= _PROVIDERS


def custom(url):
    """A config whose providers are code, or the server at `url`, which says each request's body back."""
    bodies = [{"q": "{{prompt}}", "more": ["{{who}}"]}, '{"q": "{{prompt}}"{% if who %}, "w": 1{% endif %}}']
    headers = {"Content-Type": "application/json"}
    served = [
        {"id": "https", "config": {"url": url, "method": "POST", "headers": headers, "body": body, **more}}
        for body, more in zip(bodies, ({}, {"transformResponse": "json.q + text.length"}), strict=True)
    ]
    own = [{"id": f"file://provider.{suffix}", "config": {"tone": "calm"}} for suffix in ("py", "js")]
    providers = [*own, {"id": "exec: node command.js"}, {"id": "echo", "transform": "output + '?'"}, *served]
    return {
        "prompts": ["Hello {{who}}"],
        "providers": [each | {"label": f"p{number}"} for number, each in enumerate(providers)],
        "tests": [{"description": who, "vars": {"who": who}, **_ANY} for who in ("Ann", 'A "quote"')],
    }
