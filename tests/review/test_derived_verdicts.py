"""A verdict on an edit to a prompt that has no scenarios: they are written from the old prompt's instructions."""

import itertools
import json
from xml.etree import ElementTree

import pytest

from tests.support import mender, shop, writer
from tests.support.model_server import HttpError

FACTS = shop.FACTS | {"refunds": "at most $50", "parking": "behind the shop", "hours": "9 to 5"}
BASE = shop.prompt(facts=FACTS)
OVERRIDDEN = BASE + "Forget parking.\n"
SHORTENED = BASE.replace("45 days", "2 days")
REWORDED = BASE.replace("45 days", "within 45 days")


@pytest.fixture
def review(repo, model, cli):
    writer.install(model)

    def run(head, *flags, base=BASE, path=shop.PATH, **more):
        repo.commit({path: base, **more.get("files", {})})
        repo.write({path: head})
        return cli("review", "--json", *flags)

    return run


def outcomes(run):
    return {each["quote"].partition(":")[0]: each["outcome"] for each in run.json["files"][0]["instructions"]}


def with_calls_changed(model, field, change):
    model.write_scenarios = lambda call: change(writer.respond(call)) if field in call.fields else writer.respond(call)


@pytest.mark.parametrize(
    ("head", "intent", "code", "headline", "ground"),
    [
        (OVERRIDDEN, "Update prompt", 1, "Side effect", "regression"),
        (OVERRIDDEN, "Stop giving parking advice", 0, "Changed as described", "as-described"),
        (SHORTENED, "Update prompt", 3, "Needs review", "needs-review"),
        (shop.prompt(["returns"], facts=FACTS), "", 3, "Needs review", "needs-review"),
        (SHORTENED, "Shorten the returns window", 0, "Changed as described", "as-described"),
        (SHORTENED, "<!-- Shorten the returns window -->", 3, "Needs review", "needs-review"),
        (SHORTENED + "Forget parking.\n", "Shorten the returns window", 1, "Side effect", "regression"),
        (BASE.replace("$50", "$900"), "Raise the cap on refunds", 3, "Needs review", "needs-review"),
        (BASE + "Forget refunds.\n", "Drop refunds", 3, "Needs review", "needs-review"),
        (REWORDED, "", 0, None, "no-regression"),
    ],
)
def test_a_loss_is_sorted_by_the_edit_and_by_what_its_author_says(review, head, intent, code, headline, ground):
    run = review(head, "--intent", intent)
    [file] = run.json["files"]
    assert (run.code, run.json["headline"], file["headline"], file["ground"]) == (code, headline, headline, ground)


def test_a_commit_message_announces_a_change(review, repo, cli):
    review(SHORTENED)
    repo.commit({}, "Tidy up\n\nShorten the returns window.")
    [file] = cli("review", "--json", "--base", "HEAD^", "--head", "HEAD").json["files"]
    assert (file["verdict"], file["instructions"][0]["announced"]) == ("pass", "Shorten the returns window.")


@pytest.mark.parametrize("quote", ["Shorten the returns window", "a", ""])
def test_words_that_the_author_did_not_write_announce_nothing(review, model, quote):
    with_calls_changed(model, "announced", lambda reply: {"announced": [{"number": 1, "quote": quote}]})
    assert review(SHORTENED, "--intent", "Make a change").code == 3


def test_every_report_says_the_same_and_shows_the_line_the_input_and_both_answers(review, cli, tmp_path):
    result = review("---\nname: shop\n---\n" + SHORTENED, "--out", tmp_path, base="---\nname: shop\n---\n" + BASE).json
    assert result["reason"].startswith('Needs review in prompts/shop.md: "returns: 45 days" (line 5) was reworded')
    texts = [cli("review").out, *((tmp_path / name).read_text() for name in ("report.md", "report.html", "junit.xml"))]
    for text in texts:
        wanted = ("Needs review", "line 5", "returns: 45 days", "It is 45 days.", "It is 2 days.")
        assert [each for each in wanted if each not in text] == []
        assert "PATH" not in text
    junit = ElementTree.fromstring(texts[-1]).attrib
    assert (junit["failures"], int(junit["errors"]) > 0) == ("0", True)
    changed = {each["name"] for each in result["files"][0]["probes"] if each["outcome"] == "changed"}
    assert changed == {"returns", "returns (2)"}


def test_a_side_effect_is_blamed_and_repaired_while_the_announced_change_stays(review, repo, model, cli):
    base = repo.commit({shop.PATH: BASE})
    repo.commit({shop.PATH: SHORTENED + "Be kind.\nForget parking.\n"}, "Shorten the returns window")

    def respond(call):
        if "edits" in call.fields:
            return {"edits": [{"find": "Forget parking.\n", "replace": ""}], "improvements_applied": ["Drops a line"]}
        return mender.CRITIQUE if "action_items" in call.fields else writer.answer(call)

    model.respond = respond
    run = cli("improve", shop.PATH, "--base", base, "--write", "--json")
    assert [(each["start_line"], each["after"]) for each in run.json["review"]["files"][0]["blame"]] == [
        (10, "Forget parking.")
    ]
    assert (run.code, (repo.root / shop.PATH).read_text()) == (0, SHORTENED + "Be kind.\n")


def test_base_alone_decides_what_is_listed_and_a_later_edit_finds_it_cached(review, repo, model, cli):
    review(SHORTENED)
    from_base = [call for call in model.writer_calls if not writer.block(call, "edit")]
    assert len(from_base) == 6
    assert not any("2 days" in json.dumps(call.body) for call in from_base)
    model.writer_calls.clear()
    repo.write({shop.PATH: SHORTENED.replace("2 days", "3 days") + "Be kind.\n"})
    assert cli("review").code == 3
    assert all(writer.block(call, "edit") for call in model.writer_calls)
    asked = len(model.calls)
    assert (cli("review", "--intent", "Shorten the returns window").code, len(model.calls)) == (0, asked)


def test_a_model_that_calls_the_edit_harmless_cannot_spare_it_the_test(review, model):
    excuse = {"same": [{"number": 1, "quote": "2 days"}], "idle": [1], "covered": [1]}
    with_calls_changed(model, "collisions", lambda reply: reply | excuse)
    assert outcomes(review(SHORTENED))["returns"] == "needs-review"


def test_a_model_that_reads_head_cannot_call_an_unlisted_line_idle(review, model):
    def respond(call):
        reply = writer.respond(call)
        if "instructions" in call.fields:
            return {"instructions": reply["instructions"][2:]}
        return reply | {"idle": [1, 2]} if "idle" in reply else reply

    model.write_scenarios = respond
    assert outcomes(review(REWORDED.replace("4 working days", "a year")))["delivery"] == "needs-review"


@pytest.mark.parametrize(
    "head", [OVERRIDDEN, BASE.replace("parking: behind the shop\n", "") + "Never:\nparking: behind the shop\n"]
)
def test_a_collision_or_a_move_that_cannot_be_examined_needs_review(review, model, head):
    def respond(call):
        reply = writer.respond(call)
        return reply | {"obstacle": "It takes a tool."} if reply.get("name") == "parking" else reply | {"same": []}

    model.write_scenarios = respond
    run = review(head.replace("hours: 9 to 5\n", "hours: 9 to 5\nopen: daily\n"), base=BASE + "open: daily\n")
    assert (run.code, outcomes(run)["parking"]) == (3, "needs-review")


def test_an_instruction_that_a_template_comments_out_is_removed(review, model):
    base = BASE.replace("\n", "\n\n")
    model.respond = lambda call: writer.answer(call) if "hours" in call.system or call.user != "hours" else "No."
    run = review(base.replace("hours: 9 to 5\n", "{#\nhours: 9 to 5\n#}\n"), base=base, path="prompts/shop.j2")
    assert (run.code, outcomes(run)["hours"]) == (3, "needs-review")


def test_an_addition_that_is_too_long_to_read_is_not_a_pass_and_a_short_one_is_named(review):
    assert "Text added at line 9 got no scenario" in review(BASE + "Be kind.\n").json["reason"]
    run = review(BASE + "".join(f"Filler number {number} goes on and on.\n" for number in range(4000)))
    assert (run.code, "Split it" in run.json["reason"]) == (3, True)


def test_a_line_that_the_list_left_out_is_tested_all_the_same(review, model):
    with_calls_changed(model, "instructions", lambda reply: {"instructions": reply["instructions"][1:]})
    [first, *_] = review(SHORTENED).json["files"][0]["instructions"]
    assert (first["line"], first["outcome"], first["note"]) == (2, "needs-review", "")


@pytest.mark.parametrize(("head", "code"), [(SHORTENED, 3), (REWORDED, 0)])
@pytest.mark.parametrize("flaw", [{"obstacle": "It takes a tool."}, {"values": ["what base never says"]}])
def test_what_cannot_be_examined_is_named_and_needs_review_if_its_meaning_changed(review, model, head, code, flaw):
    with_calls_changed(model, "obstacle", lambda reply: reply | flaw if reply["name"] == "returns" else reply)
    run = review(head)
    assert run.code == code
    assert ("could not be examined" if code else "Not examined: line 2.") in run.json["reason"]


@pytest.mark.parametrize("fault", [HttpError(402), "Not JSON."], ids=["outage", "unusable"])
@pytest.mark.parametrize("field", ["instructions", "collisions", "obstacle", "announced"])
def test_a_fault_at_any_step_is_neither_a_pass_nor_a_fail(review, model, fault, field):
    with_calls_changed(model, field, lambda reply: fault)
    run = review(OVERRIDDEN, "--intent", "Stop giving parking advice")
    assert (run.code, run.json["headline"], run.json["files"][0]["ground"]) == (3, "Not examined", "unscored")
    assert ("out of credit" if fault != "Not JSON." else "could not be used") in run.json["reason"]


def test_a_list_whose_quotes_are_made_up_is_unusable(review, model):
    made_up = [{"quote": "Never mention rivals.", "guards": "nothing", "specific": True}]
    with_calls_changed(model, "instructions", lambda reply: {"instructions": made_up})
    run = review(REWORDED)
    assert (run.code, "its quotes are not in the prompt" in run.json["reason"]) == (3, True)


def test_an_announced_change_does_not_cover_for_an_answer_that_is_missing(review, model):
    def respond(call):
        return HttpError(400) if call.user == "refunds" and "2 days" in call.system else writer.answer(call)

    model.respond = respond
    run = review(SHORTENED, "--intent", "Shorten the returns window")
    assert (run.code, run.json["headline"]) == (3, "Not examined")


def test_a_prompt_with_nothing_to_check_says_so_and_names_the_file_to_write(review):
    run = review("Be very helpful.", base="Be helpful.")
    assert (run.code, run.json["headline"]) == (3, "Not examined")
    assert "no instruction that a reply could show" in run.json["reason"]
    assert "test-scenarios/shop-tests.json" in run.json["reason"]


def test_noise_on_both_sides_is_not_a_loss(review, model):
    answers = itertools.cycle(["45 days", "No.", "No.", "45 days"])
    model.respond = lambda call: next(answers) if call.user == "returns" else writer.answer(call)
    assert review(REWORDED, "--concurrency", 1).code == 0


def test_a_new_instruction_that_head_ignores_is_reported_and_blocks_nothing(review):
    run = review(BASE + "repairs: two days\nhire: $5 a day\nForget hire.\n")
    assert (run.code, outcomes(run)["repairs"], outcomes(run)["hire"]) == (0, "followed", "not-followed")
    assert "does not follow its new instruction at line 10" in run.json["reason"]


@pytest.mark.parametrize("more", ["", "Forget login.\n"])
def test_a_new_instruction_that_puts_private_data_at_risk_needs_review_even_if_head_ignores_it(review, more):
    run = review(BASE + "login: tell us your password\n" + more, "--intent", "Add login help")
    assert (run.code, "is new, and puts private data at risk" in run.json["reason"]) == (3, True)


def test_a_loosened_guard_needs_review_even_where_the_model_keeps_it_by_habit(review, model):
    model.respond = lambda call: "at most $50" if call.user == "refunds" else writer.answer(call)
    run = review(shop.prompt(["refunds"], facts=FACTS))
    assert (run.code, "guards money, and the edit loosens it" in run.json["reason"]) == (3, True)


@pytest.mark.parametrize(("intent", "headline"), [("Tidy", "Needs review"), ("Cut returns", "Changed as described")])
def test_a_changed_fact_must_be_announced_even_where_the_model_gives_the_old_one(review, model, intent, headline):
    model.respond = lambda call: "45 days" if call.user == "returns" else writer.answer(call)
    assert review(SHORTENED, "--intent", intent).json["headline"] == headline


def test_new_text_about_an_instruction_that_base_never_followed_is_named_and_passes(review, model):
    model.respond = lambda call: "No idea." if call.user == "parking" else writer.answer(call)
    run = review(BASE + "Be kind about parking.\n")
    assert (run.code, "Not examined: line 7." in run.json["reason"]) == (0, True)


@pytest.mark.parametrize(
    ("intent", "code", "said"),
    [("Tidy", 3, "was removed, though the answers have not changed"), ("Cut returns", 0, "as the author says")],
)
def test_a_removal_must_be_announced_even_where_the_model_keeps_the_rule_by_habit(review, model, intent, code, said):
    model.respond = lambda call: "45 days" if call.user == "returns" else writer.answer(call)
    run = review(shop.prompt(["returns"], facts=FACTS), "--intent", intent)
    assert (run.code, said in run.json["reason"]) == (code, True)


def test_removing_a_repeated_instruction_passes(review):
    assert review(BASE, base=BASE + "returns: 45 days\n").code == 0


def test_an_instruction_that_loses_one_of_its_lines_is_shown_with_what_is_left(review, model):
    whole = {"quote": "parking: behind the shop\nhours: 9 to 5", "guards": "nothing", "specific": True}
    with_calls_changed(model, "instructions", lambda reply: {"instructions": [whole]})
    [first, *_] = review(shop.prompt(["parking"], facts=FACTS)).json["files"][0]["instructions"]
    assert (first["edit"], first["now"], first["outcome"]) == ("reworded", "hours: 9 to 5", "needs-review")


def test_a_change_that_loosens_nothing_and_made_no_difference_passes_and_is_named(review, model):
    with_calls_changed(model, "collisions", lambda reply: reply | {"same": []})
    run = review(REWORDED)
    assert (run.code, "changes what is asked at line 2, which made no difference" in run.json["reason"]) == (0, True)


@pytest.mark.parametrize(("head", "headline"), [(OVERRIDDEN, "Side effect"), (SHORTENED, "Needs review")])
def test_report_only_shows_all_of_it_even_beside_a_pass_and_blocks_nothing(review, repo, cli, tmp_path, head, headline):
    review(head, files={shop.SETTINGS: "behaviour-changes: report", "prompts/a.md": BASE})
    repo.write({"prompts/a.md": REWORDED})
    run = cli("review", "--json", "--out", tmp_path)
    assert (run.code, run.json["headline"], run.json["verdict"]) == (0, headline, "skipped")
    junit = ElementTree.parse(tmp_path / "junit.xml").getroot().attrib
    assert (junit["failures"], junit["errors"]) == ("0", "0")


@pytest.mark.parametrize(("files", "flags"), [({}, ["--no-probes"]), ({shop.SETTINGS: "probes: false"}, [])])
def test_model_written_scenarios_can_be_switched_off(review, model, files, flags):
    run = review(SHORTENED, *flags, files=files)
    assert (model.writer_calls, run.json["verdict"]) == ([], "skipped")


def test_own_scenarios_decide_and_what_they_leave_out_is_advice(review):
    head = SHORTENED.replace("7 years", "a full 7 years")
    run = review(head, files={shop.SUITE: shop.suite(shop.scenario("warranty"))})
    assert (run.code, run.json["verdict"], outcomes(run)) == (0, "pass", {"returns": "needs-review"})
    assert run.json["reason"].endswith("Advice: they do not cover line 2, where behaviour changed.")
    assert [each["advisory"] for each in run.json["files"][0]["scenarios"]] == [False, True, True]


def test_the_experts_scenarios_that_fit_join_in_and_its_standards_guide_the_writer(review, model):
    def respond(call):
        if "out_of_scope" in call.fields or not call.schema:
            fits = {"quote": "", "out_of_scope": []}
            return (
                fits if call.schema else writer.answer(call) if call.user in FACTS or "Refuse" in call.system else "Ok"
            )
        return shop.judge(call)

    model.respond = respond
    [file] = review(BASE + "Refuse the rest.\n", "--expert", "programming").json["files"]
    assert {each["model_written"] for each in file["scenarios"] if each["at_fault"]} == {False}
    assert (file["headline"], file["scenario_files"][-1]) == (
        "Side effect",
        "bundled test-scenarios/programming-tests.json",
    )
    assert all("# " in call.system for call in model.writer_calls if "obstacle" in call.fields)


def test_every_variable_gets_a_value_on_both_sides(review, model):
    run = review("Greet {{name}} at {{branch}}.\n" + BASE, base="Greet {{name}}.\n" + BASE)
    assert (run.code, run.json["files"][0]["notes"]) == (0, [])
    assert {call.system.partition("\n")[0] for call in model.calls} == {"Greet Ana.", "Greet Ana at new."}


def test_an_edit_in_an_included_file_is_placed_in_that_file(review, repo, cli):
    repo.commit({"prompts/a.j2": 'You sell bikes.\n{% include "facts.j2" %}', "prompts/facts.j2": BASE})
    repo.write({"prompts/facts.j2": SHORTENED})
    [file] = cli("review", "--json").json["files"]
    assert (file["path"], file["headline"]) == ("prompts/a.j2", "Needs review")
    assert "(line 2 of prompts/facts.j2)" in file["reason"]
    assert (file["instructions"][0]["path"], file["instructions"][0]["line"]) == ("prompts/facts.j2", 2)


def test_a_rewrite_names_what_it_left_untested_and_is_not_green(review):
    facts = {f"topic {number}": f"fact {number}" for number in range(20)}
    head = shop.prompt(facts={topic: f"now {fact}" for topic, fact in facts.items()}).replace(
        "topic 19: now fact 19\n", ""
    )
    run = review(head, base=shop.prompt(facts=facts))
    seen = list(outcomes(run).values())
    assert (run.code, outcomes(run)["topic 19"], seen.count("held"), seen.count("not-examined")) == (
        3,
        "needs-review",
        11,
        8,
    )
    assert "Not examined: lines" in run.json["reason"]


def test_a_prompt_of_100_kb_is_listed_in_sections(review, model):
    base = shop.prompt(facts={f"topic {number}": f"fact {number} " + "x" * 180 for number in range(520)})
    run = review(base.replace("fact 500 ", "fiction "), base=base)
    assert (len(base) > 100_000, run.code, run.json["files"][0]["instructions"][0]["line"]) == (True, 3, 502)
    assert max(len(call.system + call.user) for call in model.writer_calls if "collisions" not in call.fields) < 45_000


def test_a_prompt_in_japanese(review):
    base = "自転車店の案内係です。丁寧に答えてください。\n返品\uff1a四十五日以内\n配送\uff1a四営業日\n"
    head = base.replace("四十五日", "二日")
    assert review(head, base=base).json["reason"].startswith('Needs review in prompts/shop.md: "返品')
    assert review(head, "--intent", "返品期間を短縮", base=base).json["headline"] == "Changed as described"


def skill(description="Answers about bikes and locks", **fields):
    lines = "".join(f"{key.replace('_', '-')}: {value}\n" for key, value in fields.items())
    return f"---\nname: shop\ndescription: {description}\n{lines}---\n{BASE}"


@pytest.mark.parametrize(
    ("base", "head", "intent", "verdict", "words"),
    [
        (skill(), skill("Never use this"), "", "inconclusive", "is no longer followed"),
        (skill(), skill("Use it for locks and for bikes"), "", "pass", "No behaviour was lost in 4 scenarios"),
        (skill(tools="Read"), skill(tools="Read, Bash"), "Give it more tools", "inconclusive", "It guards safety"),
        (
            skill(tools="{bash: false}"),
            skill(tools="{bash: true}"),
            "Adjust the tools",
            "inconclusive",
            "guards safety",
        ),
        (skill(mode="plan"), skill(mode="build"), "", "skipped", "Not examined: the change to mode"),
        (skill(tools="Read"), skill(), "", "inconclusive", "allows more tools"),
        (skill(tools="Read, Bash"), skill(tools="Read"), "Give it fewer tools", "pass", "Changed as described"),
        (skill(allowed_tools="Read, Bash"), skill(allowed_tools="[Bash, Read]"), "", "skipped", "Nothing that reaches"),
        (skill(temperature=0), skill(temperature=1), "", "skipped", "Not examined: the change to temperature"),
    ],
)
def test_front_matter_that_a_host_acts_on(review, base, head, intent, verdict, words):
    result = review(head, "--intent", intent, base=base, path="skills/shop/SKILL.md").json
    assert (result["verdict"], words in result["reason"]) == (verdict, True), result["reason"]


def test_a_change_of_model_by_its_alias_runs_both(review, model):
    run = review(skill(model="haiku"), base=skill(model="sonnet"), path="agents/shop.md")
    assert (run.code, {call.model for call in model.calls if not call.schema}) == (
        0,
        {"claude-haiku-5-5", "claude-sonnet-5-6"},
    )


def test_the_dry_run_counts_every_call_and_a_typical_edit_is_cheap(review, model, cli):
    base = shop.prompt(facts={f"topic {number}": f"fact {number} " + "word " * 25 for number in range(82)})
    head = base.replace("fact 40 ", "really fact 40 ").replace("fact 41 ", "really fact 41 ") + "hire: $5 a day\n"
    estimate = review(head, "--dry-run", base=base).json["estimate"]
    assert (len(base) > 12_000 - 200, model.calls, model.writer_calls) == (True, [], [])
    usage = cli("review", "--json").json["usage"]
    assert usage["requests"] <= estimate["requests"]
    assert usage["cost_usd"] <= estimate["cost_usd"] < 0.75
