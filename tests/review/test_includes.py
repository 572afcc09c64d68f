"""A changed include, partial or file:// reference is reviewed through whatever uses it."""

import json

import pytest

from tests.conftest import API_KEY
from tests.support import shop
from tests.support.action_runner import action  # noqa: F401

WHOLE, HARMED = shop.prompt(), shop.prompt(without=["returns"])
QUICK = {shop.SETTINGS: "blame: false\nprobes: false\n"}
SYSTEM, POLICY = "prompts/support/system.j2", "prompts/partials/policy.j2"
INCLUDING = {SYSTEM: '{% include "../partials/policy.j2" %}', POLICY: WHOLE}
DESK = '{{role "system"}}\n{{>rules}}\n'


def suite(*paths, **extra):
    return {shop.SUITE: {"prompts": paths, "scenarios": [shop.scenario("returns", **extra), shop.scenario("delivery")]}}


def chat(content):
    return json.dumps([{"role": "system", "content": content}, {"role": "user", "content": "{{question}}"}])


def verdicts(result):
    return {file["path"]: file["verdict"] for file in result["files"]}


@pytest.fixture
def review(repo, cli, model):
    model.respond = shop.answer_or_judge

    def run(before, after, *arguments):
        base = repo.commit(QUICK | before)
        head = repo.commit(after)
        return cli("review", "--base", base, "--head", head, "--json", *arguments).json

    return run


@pytest.fixture
def submit(action, github, model):  # noqa: F811
    model.respond = shop.answer_or_judge

    def run(before, after):
        github.commit(
            {path: text if isinstance(text, str) else json.dumps(text) for path, text in (QUICK | before).items()}
        )
        return action(github.open_pull(after), anthropic_api_key=API_KEY).result

    return run


@pytest.mark.parametrize(
    ("prompt", "files", "piece"),
    [
        (SYSTEM, INCLUDING, POLICY),
        (SYSTEM, INCLUDING | {POLICY: '{% include "./deep/facts.j2" %}'}, "prompts/partials/deep/facts.j2"),
        (SYSTEM, {SYSTEM: '{% extends "layouts/base.j2" %}'}, "layouts/base.j2"),
        (SYSTEM, {SYSTEM: '{% include "facts.html" %}'}, "lib/text/facts.html"),
        ("prompts/loans/desk.prompt", {"prompts/loans/desk.prompt": DESK}, "prompts/_rules.prompt"),
        ("prompts/desk.prompt", {"prompts/desk.prompt": DESK}, "prompts/partials/_rules.prompt"),
        ("prompts/desk.json", {"prompts/desk.json": chat("file://desk/rules.md")}, "prompts/desk/rules.md"),
        ("bots/a.yaml", {"bots/a.yaml": "- role: system\n  content: file://../text/rules.txt"}, "text/rules.txt"),
        ("app/CLAUDE.md", {"app/CLAUDE.md": "@../docs/a.md", "docs/a.md": "@b/c.md"}, "docs/b/c.md"),
    ],
)
def test_a_harmed_fragment_fails_what_uses_it_and_is_not_reviewed_alone(review, prompt, files, piece):
    assert verdicts(review(files | {piece: WHOLE} | suite(prompt), {piece: HARMED})) == {prompt: "fail"}


def test_a_harmless_edit_to_a_prompt_whose_partial_is_above_it_passes(review):
    desk = "prompts/loans/desk.prompt"
    result = review({desk: DESK, "prompts/_rules.prompt": WHOLE} | suite(desk), {desk: DESK + "Be brief."})
    assert verdicts(result) == {desk: "pass"}


def test_edits_in_many_folders_hide_nothing_on_github(submit, github):
    docs = {f"d{number}/a.md": "Docs." for number in range(25)}
    assert verdicts(submit(INCLUDING | suite(SYSTEM), docs | {POLICY: HARMED})) == {SYSTEM: "fail"}
    assert sum("/git/trees/" in request.path for request in github.requests) == 3  # Base, head and the rules.


@pytest.mark.parametrize(
    ("source", "given"),
    [
        ('{% if vip %}{% include "../partials/policy.j2" %}{% endif %}', {"vip": True}),
        ('{% include "partials/" ~ topic ~ ".j2" ignore missing %}', {"topic": "policy"}),
    ],
)
def test_an_include_that_depends_on_a_variable_is_followed(review, source, given):
    result = review(INCLUDING | {SYSTEM: source} | suite(SYSTEM, vars=given), {POLICY: HARMED})
    assert verdicts(result)[SYSTEM] == "fail"


@pytest.mark.parametrize("listed", ["file://ask.txt", "\"{% include 'rules.md' %} {{q}}\""])
def test_an_include_in_a_prompt_of_a_promptfoo_config_is_followed(review, model, listed):
    config = f"prompts: [{listed}, Hi]\n" + "tests: [{vars: {q: a}, assert: [{type: contains, value: 45 days}]}]"
    files = {"qa/promptfooconfig.yaml": config, "qa/ask.txt": "{% include 'rules.md' %} {{q}}", "qa/rules.md": WHOLE}
    model.respond = lambda call: call.user
    assert list(verdicts(review(files, {"qa/rules.md": HARMED})).values()) == ["fail"]


@pytest.mark.parametrize("files", [INCLUDING, {"prompts/a.json": chat("file://partials/policy.j2"), POLICY: WHOLE}])
def test_deleting_a_fragment_that_is_still_used_is_no_pass(review, files):
    result = review(files, {POLICY: None})
    assert (result["verdict"], "policy.j2" in result["reason"]) == ("inconclusive", True)


def test_a_fragment_keeps_the_scenarios_that_name_it(review):
    assert verdicts(review(INCLUDING | suite(POLICY), {POLICY: HARMED}))[POLICY] == "fail"


def test_a_pattern_that_names_both_reviews_only_the_includer(review):
    assert verdicts(review(INCLUDING | suite("prompts/**"), {POLICY: HARMED})) == {SYSTEM: "fail"}


def test_a_main_prompt_is_reviewed_beside_the_variants_that_include_it(review):
    files = INCLUDING | {"prompts/support/terse.j2": '{% include "system.j2" %} Be brief.'} | suite("prompts/**")
    assert verdicts(review(files, {POLICY: HARMED})) == {SYSTEM: "fail", "prompts/support/terse.j2": "fail"}


def test_prompts_that_include_one_another_are_both_reviewed(review):
    first, second = (WHOLE + f'{{% if more %}}{{% include "{name}.j2" %}}{{% endif %}}' for name in "ba")
    files = {"prompts/a.j2": first, "prompts/b.j2": second} | suite("prompts/**")
    assert verdicts(review(files, {"prompts/a.j2": first.replace("45", "9")}))["prompts/a.j2"] == "fail"


FAR = {f"data/{number}.json": "{}" for number in range(21)} | {
    "app/chat/desk.json": chat("file://../../text/rules.md"),
    "text/rules.md": WHOLE,
}


def test_a_prompt_by_content_alone_is_found_far_from_its_fragment(review, submit, repo, cli):
    results = [run(FAR, {"text/rules.md": HARMED}) for run in (review, submit)]
    repo.write({"text/rules.md": WHOLE})
    results.append(cli("review", "--dry-run", "--json").json)
    assert [list(verdicts(result)) for result in results] == [["app/chat/desk.json"]] * 3


def test_a_new_includer_does_not_free_a_prompt_from_its_base(review):
    result = review({POLICY: WHOLE} | suite("prompts/**"), INCLUDING | {POLICY: HARMED})
    assert verdicts(result)[POLICY] == "fail"


@pytest.mark.parametrize(("named", "reviewed"), [("prompts/partials", SYSTEM), (POLICY, POLICY)])
def test_a_named_folder_reaches_the_includer_and_a_named_file_is_itself(review, named, reviewed):
    assert verdicts(review(INCLUDING | suite("prompts/**"), {POLICY: HARMED}, named)) == {reviewed: "fail"}


@pytest.mark.parametrize("address", ["../../outside.md", "/etc/hostname", "../.env", "make.py:build"])
def test_an_address_that_cannot_be_followed_is_never_sent(review, model, address):
    before = {"prompts/a.json": chat(WHOLE), ".env": "KEY=1", "prompts/make.py": ""} | suite("prompts/a.json")
    assert (review(before, {"prompts/a.json": chat(f"file://{address}")})["verdict"], model.calls) == (
        "inconclusive",
        [],
    )


def test_a_tree_that_github_cuts_short_is_listed_folder_by_folder(submit, github):
    github.most_in_a_tree = 5
    assert verdicts(submit(INCLUDING | suite(SYSTEM), {POLICY: HARMED})) == {SYSTEM: "fail"}


def test_a_tree_that_cannot_be_listed_is_named_and_is_no_pass(submit, github):
    github.most_in_a_tree = 5
    result = submit({f"big/{number}.c": "" for number in range(9)}, {"notes.md": "Hello."})
    assert (result["verdict"], "did not list all of big/" in result["reason"]) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("name", "said"), [("prompts/%d.j2", "at most 3 files"), ("%d/promptfooconfig.yaml", "limit of 3")]
)
def test_a_search_that_is_cut_short_is_named_and_is_no_pass(submit, monkeypatch, name, said):
    monkeypatch.setattr("expertbank.github.commits.MOST_READS", 3)
    result = submit({name % number: "prompts: []" for number in range(5)}, {"notes.md": "Hello."})
    assert (result["verdict"], said in result["reason"]) == ("inconclusive", True)
