"""`expertbank reflect`, and the rules of its records."""

import pytest
from pydantic import ValidationError

from expertbank.reflection.models import QUESTION, ReflectionNote, RunConfiguration, RunLog, priorities_in
from expertbank.safety.fencing import SECURITY_RULES, fence
from tests.conftest import API_KEY
from tests.support.model_server import HttpError

FOUR = ["Lógica", "Testes", "Git", "Comunicação"]
MORE = {"strengths": ["Claro."], "gaps": ["Faltam exemplos."], "action_items": ["Dê exemplos."]}
DONE = {"strengths": ["Completo."], "gaps": [], "action_items": []}


def draft(titles=FOUR, reason="Ajuda."):
    return {"priorities": [{"title": each, "reason": reason} for each in titles], "improvements_applied": ["Exemplos."]}


@pytest.mark.parametrize("limit", [1, 3])
def test_a_limit_of_n_gives_n_drafts_and_one_reflection_fewer(model, cli, limit):
    model.respond = lambda call: MORE if "gaps" in call.fields else draft(reason=f"Versão {len(model.calls)}.")
    run = cli("reflect", "--iterations", limit, "--json")
    log = RunLog.model_validate(run.json)
    assert (run.code, len(log.drafts), len(log.reflections), len(model.calls)) == (0, limit, limit - 1, 2 * limit - 1)
    assert [each.source_reflection_id for each in log.drafts[1:]] == [each.reflection_id for each in log.reflections]
    assert f"Versão {2 * limit - 1}." in log.final_answer.content
    assert log.configuration.timestamp_started <= log.configuration.timestamp_completed
    assert QUESTION in model.calls[0].user
    assert all("Dê exemplos." in call.user for call in model.calls[2::2])


def test_reuse_carries_the_draft_forward_with_no_more_calls(model, cli):
    model.queue(draft(), DONE)
    log = RunLog.model_validate(cli("reflect", "--iterations", 4, "--json").json)
    assert (len(model.calls), len({each.content for each in log.drafts})) == (2, 1)
    assert [note.reuse_flag for note in log.reflections] == [True] * 3


def test_the_critic_reads_the_draft_as_data_and_a_key_is_never_printed(model, cli):
    model.queue(draft(), DONE | {"strengths": [API_KEY]})
    result = cli("reflect", "--iterations", 2, "--json").json
    assert SECURITY_RULES in model.calls[1].system
    assert fence("draft", result["drafts"][0]["content"]) in model.calls[1].user
    assert result["reflections"][0]["strengths"] == ["[redacted]"]


def test_a_critic_cannot_approve_too_few_priorities(model, cli):
    model.queue(draft(["Testes", "teste", "Git", "Lógica"]), DONE, draft())
    result = cli("reflect", "--iterations", 2, "--json").json
    assert (result["verdict"], result["reflections"][0]["reuse_flag"], result["priorities"]) == ("pass", False, FOUR)


def test_a_final_draft_with_too_few_gets_one_more_try_and_then_fails(model, cli):
    model.queue(draft(FOUR[:3]))
    run = cli("reflect", "--iterations", 1, "--json")
    assert (run.code, len(model.calls), run.json["final_answer"], len(run.json["drafts"])) == (1, 2, None, 1)


@pytest.mark.parametrize("fault", [HttpError(402), HttpError(401)])
def test_a_fault_in_the_middle_keeps_the_drafts(model, cli, fault):
    model.queue(draft(), MORE, draft(reason="Melhor."), fault)
    run = cli("reflect", "--json")
    assert (run.code, len(run.json["drafts"]), len(run.json["reflections"])) == (3, 2, 1)
    assert "Stopped with 2 of 3 drafts" in run.json["reason"]


@pytest.mark.parametrize("flags", [("--iterations", 0), ("--iterations", -1), ("--question", "O que é Python")])
def test_bad_usage_exits_2_before_any_call(model, cli, flags):
    run = cli("reflect", *flags)
    assert (run.code, model.calls, flags[0] in run.err) == (2, [], True)


def test_the_history_reads_in_order_and_foreign_text_stays_text(model, cli, tmp_path):
    model.queue(draft(), MORE | {"gaps": ["<img src=x> \x1b[2J"]}, draft(reason="Melhor."))
    out = cli("reflect", "--iterations", 2, "--out", tmp_path).out
    for text in (out, (tmp_path / "report.md").read_text()):
        places = [text.index(part) for part in ("Draft 0", "Dê exemplos.", "Draft 1, from reflection-0", "Melhor.")]
        assert places == sorted(places)
        assert "\x1b" not in text
    assert "<img" not in text


def _log():
    content = "\n".join(f"- {title}" for title in FOUR)
    drafts = [
        {"iteration_index": at, "content": f"{content}\n{at}", "source_reflection_id": name}
        for at, name in enumerate([None, "a", "b"])
    ]
    notes = [{"reflection_id": name, "iteration_index": at, "action_items": ["x"]} for at, name in enumerate("ab")]
    return {"drafts": drafts, "reflections": notes, "final_answer": drafts[-1]}


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda log: log["drafts"][1].update(iteration_index=2), "no gaps"),
        (lambda log: log["drafts"][1].update(source_reflection_id="b"), "name the reflection"),
        (lambda log: log["drafts"][2].update(content="- Git"), "4 distinct"),
        (lambda log: log["reflections"][1].update(iteration_index=0), "index of the draft"),
        (lambda log: log["reflections"][1].update(reflection_id="a"), "id of its own"),
        (lambda log: log["reflections"][1].update(action_items=[]), "reuse_flag"),
        (lambda log: log["reflections"][1].update(reuse_flag=True), "unchanged"),
        (lambda log: log["reflections"].pop(), "alternate"),
        (lambda log: log.update(configuration={"iteration_limit": 4}), "4 drafts and 3 reflections"),
        (lambda log: log.update(configuration={"iteration_limit": 0}), "greater than or equal to 1"),
        (lambda log: log.update(configuration={"question": "Why?"}), "question must be"),
        (lambda log: log.update(final_answer=log["drafts"][0]), "last draft"),
    ],
)
def test_each_rule_of_the_records(spoil, complaint):
    log = _log()
    RunLog.model_validate(log)
    spoil(log)
    with pytest.raises(ValidationError, match=complaint):
        RunLog.model_validate(log)


def test_defaults():
    assert (RunConfiguration().iteration_limit, RunConfiguration().question) == (3, QUESTION)
    assert ReflectionNote(reflection_id="a", iteration_index=0, reuse_flag=True).action_items == []


def test_priorities_that_differ_only_in_spelling_count_once():
    content = "1. **Estruturas de dados**: a\n2. estrutura dos DADOS - b\n3. Lógica\n- logica\n* C++\n* C#\nProse."
    assert priorities_in(content) == ["Estruturas de dados", "Lógica", "C++", "C#"]


def test_a_draft_that_did_not_change_claims_no_improvement(model, cli):
    model.queue(draft(), MORE, draft(), MORE, draft(reason="Com exemplos."))
    drafts = cli("reflect", "--iterations", 3, "--json").json["drafts"]
    assert [each["improvements_applied"] for each in drafts[1:]] == [[], ["Exemplos."]]
