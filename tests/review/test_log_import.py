"""`expertbank scenarios import`."""

import gzip
import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.review.logs.rows import BadRow, read_row
from expertbank.safety.personal import Masker
from tests.support import shop, writer
from tests.support.model_server import HttpError

KEY = "sk-ant-api03-" + "a1B2c3D4" * 4
IMPORT = ("scenarios", "import", "log.jsonl", "--for", shop.PATH)


def jsonl(*rows):
    return "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)


def said(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def respond(call):
    if "personal" in call.fields:
        return writer.checks(call)
    asked = " ".join(text for _, text in call.turns)
    return "; ".join(fact for topic, fact in shop.FACTS.items() if topic in asked and fact in call.system) or "No idea."


@pytest.fixture(autouse=True)
def _shop(model, repo):
    model.respond, model.write_scenarios = respond, writer.respond
    repo.commit({shop.PATH: shop.prompt()})


def saved(repo):
    return json.loads((repo.root / shop.SUITE).read_text())["scenarios"]


def test_a_log_becomes_masked_scenarios_that_catch_a_harmful_edit(cli, model, repo):
    private = f"returns? I am Zelda, zq@mail.test, (415) 867-5309, card 4532 0151 1283 0366, key {KEY}"
    rows = [
        {"system": shop.prompt(), "messages": said(private, "45 days, Zelda")},
        '{"messages": [',
        {"system": "You translate poems into French, and keep their metre.", "messages": said("delivery of a sonnet")},
        {"messages": said([{"type": "image", "source": {}}])},
        {"input": "hello there"},
        {"latency": 3},
    ]
    repo.write({"log.jsonl": jsonl(*rows)})
    assert ("picked 2" in cli(*IMPORT, "--dry-run").out, model.calls) == (True, [])
    run = cli(*IMPORT, "--out", "out")
    [scenario] = saved(repo)
    masked = "returns? I am Alex, user1@example.com, +1 202 555 0102, card 4111 1111 1111 1111, key [redacted]"
    assert (run.code, scenario["input"], scenario["tags"]) == (0, masked, ["model-written", "from-logs"])
    shown = " ".join(run.out.split())
    for words in (
        "3 could not be used. 1 had another",
        "Line 2 is not valid JSON",
        "Line 4 holds an image",
        "Read them",
    ):
        assert words in shown
    assert "Line 5 got no scenario" in shown
    assert not re.search(f"zq@|867|4532|{KEY}", json.dumps([call.body for call in model.calls]))
    assert "Zelda" not in run.out + "".join(file.read_text() for file in (repo.root / "out").iterdir())

    cli(*IMPORT)
    assert len(saved(repo)) == 1
    repo.commit({})
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    assert cli("review").code == 1


TOOL_USE = [{"type": "text", "text": "One moment."}, {"type": "tool_use", "id": "1", "name": "find", "input": {}}]
LOGS = {
    "anthropic.jsonl": jsonl(
        {"request": {"system": [{"type": "text", "text": shop.prompt()}], "messages": said("returns")}}
    ),
    "batch.jsonl": jsonl({"custom_id": "1", "params": {"messages": said([{"type": "text", "text": "returns"}])}}),
    "openai.jsonl": jsonl(
        {"body": {"messages": [{"role": "developer", "content": shop.prompt()}, *said("returns", "Ok")]}}
    ),
    "responses.jsonl": jsonl(
        {"input": [*said([{"type": "input_text", "text": "returns"}]), {"type": "function_call"}]}
    ),
    "tools.jsonl": jsonl(said("returns", TOOL_USE, [{"type": "tool_result", "content": "private"}], "Done")),
    "string.jsonl.gz": gzip.compress(jsonl({"request_body": json.dumps({"messages": said("returns")})}).encode()),
    "sheet.csv": "Export;\r\nTime;User Message\r\n\r\n1;returns\r\n".encode("utf-16"),
    "cell.csv": 'id,messages\n1,"[{""role"": ""user"", ""content"": ""returns""}]"\n',
}


@pytest.mark.parametrize("name", LOGS)
def test_each_shape_of_log_gives_the_same_scenario(cli, repo, name):
    repo.write({name: LOGS[name]})
    assert cli("scenarios", "import", name, "--for", shop.PATH, "--json").json["log"]["bad"] == 0
    assert [each["input"] for each in saved(repo)] == ["returns"]


def test_the_values_of_variables_are_taken_from_the_log(cli, repo):
    template = [
        {"role": "system", "content": shop.prompt() + "The plan is {{plan}}, for {name}."},
        *said("Asks <{{question}}>"),
    ]
    logged = [
        {"role": "system", "content": shop.prompt() + "The plan is Gold, for Zelda."},
        *said("Asks <a > b>", "Hm", "returns"),
    ]
    repo.commit({"prompts/shop.json": template, "log.jsonl": jsonl(logged)})
    cli("scenarios", "import", "log.jsonl", "--for", "prompts/shop.json")
    [scenario] = saved(repo)
    assert (scenario["vars"], scenario["input"]) == ({"plan": "Gold", "name": "Alex"}, said("a > b", "Hm", "returns"))


def test_rare_topics_are_picked_beside_the_common_one_and_noise_is_not(cli, repo):
    rng, filler = (
        random.Random(0),
        [
            "please",
            "hi",
            "my",
            "the",
            "can",
            "you",
            "today",
            "help",
            "again",
            "quickly",
            "thanks",
            "bike",
            "old",
            "new",
        ],
    )
    topics = {
        "returns refund policy": 3000,
        "delivery parcel courier": 60,
        "warranty frame crack": 30,
        "workshop visit": 15,
    }
    rows = [f"{' '.join(rng.sample(filler, 4))} {topic} #{n}" for topic, many in topics.items() for n in range(many)]
    rows += ["".join(rng.choices("abcdefghij ", k=60)) for _ in range(100)]
    repo.write({"log.jsonl": jsonl(*({"input": each} for each in rows))})
    cli(*IMPORT, "--count", "4")
    assert sorted(each["name"] for each in saved(repo)) == sorted(shop.FACTS)


def test_nothing_is_saved_unmasked_or_untried(cli, model, repo):
    repo.write({"log.jsonl": jsonl({"input": "returns for Zelda"})})
    misquoted = {"personal": [{"text": "zelda", "stand_in": "Alex"}]}
    faults = [
        (lambda call: respond(call) | misquoted, 3),
        (lambda call: respond(call) if call.schema else HttpError(402), 3),
        (lambda call: respond(call) if call.schema else "No idea.", 1),
    ]
    for model.respond, code in faults:
        assert (cli(*IMPORT, "--no-cache").code, (repo.root / shop.SUITE).exists()) == (code, False)


def test_a_log_with_nothing_to_use_says_why(cli, repo):
    repo.commit({shop.PATH: shop.prompt() + "{{notes}}"})
    logs = {
        "": "has no rows",
        '[{"input": "a"}]': "is one JSON list",
        "{}": "Line 1 has no request",
        '{"input": "a", "vars": {"notes": "file://a"}}': "file://",
    }
    for text, cause in logs.items():
        repo.write({"log.jsonl": text})
        assert ((run := cli(*IMPORT)).code, cause in run.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Mail Jo.B+x@corp.co.uk, not help@shop.test.", "Mail user1@example.com, not help@shop.test."),
        ("+49 30 1234567 or 020 7946 0958.", "+1 202 555 0101 or +1 202 555 0102."),
        ("DE89 3704 0044 0532 0130 00, 078-05-1120", "GB82 WEST 1234 5698 7654 32, 000-12-3456"),
        ("exp 09/28 cvv 311, on the Basic plan", "exp 09/28 cvv [redacted], on the Basic plan"),
        ("from 203.0.113.9 or 2001:db8::8a2e:370:7334.", "from 192.0.2.1 or 192.0.2.2."),
        ('{"password": "hunter two"} my PIN is 4821.', '{"password": "[redacted]"} my PIN is [redacted].'),
        (
            "DB_PASSWORD=s3cret Authorization: Bearer abcdef0123456789xyz",
            "DB_PASSWORD=[redacted] Authorization: Bearer [redacted]",
        ),
        ("My password is wrong. On 2026-03-04 at 10:30:00 I paid $1,234.56 for v1.2.3, order 48213.", None),
    ],
)
def test_details_with_a_fixed_form_are_masked_by_code(text, masked):
    assert Masker("Write to help@shop.test.")(text) == (masked or text)


KEYS = st.sampled_from(["messages", "role", "content", "type", "text", "input", "system", "vars", "request"])
LEAVES = st.none() | st.integers() | st.sampled_from(["user", "assistant", "text", "", "[{", '{"role": 1}'])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3)))
def test_any_json_is_a_request_or_a_bad_row(row):
    try:
        roles = [turn.role for turn in read_row(1, row, ["text"]).turns]
    except BadRow:
        return
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"] * bool(roles)
