"""`expertbank improve`: what is offered, and what is refused."""

import codecs
import itertools
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.review.edits import Edit, lines_of
from expertbank.review.fixes.repair import replacements_in
from tests.support import mender, shop
from tests.support.mender import BROKEN, GOOD_EDIT
from tests.support.model_server import HttpError

FIXED = BROKEN.replace(*GOOD_EDIT)


@pytest.fixture
def broken(repo, model):
    repo.commit(shop.files())
    repo.write({shop.PATH: BROKEN})
    model.respond = mender.responder([GOOD_EDIT])
    return repo.root / shop.PATH


def fix_of(run):
    return run.json["review"]["files"][0]["fix"]


def test_a_good_fix_is_offered_as_a_diff_and_written_only_on_request(broken, cli, repo, tmp_path):
    run = cli("improve", shop.PATH, "--json", "--out", tmp_path / "out")
    fix = fix_of(run)
    assert (run.code, run.json["kind"], fix["outcome"], broken.read_text()) == (0, "improve", "found", BROKEN)
    assert [note["reuse_flag"] for note in fix["reflections"]] == [False, True, True]
    assert sum(check["held_back"] for check in fix["checks"]) == 1
    assert "+returns: easy, within 45 days" in (tmp_path / "out/report.md").read_text()
    subprocess.run(["git", "apply", "--check"], input=run.json["diff"], text=True, cwd=repo.root, check=True)

    written = cli("improve", shop.PATH, "--write")
    assert (written.code, broken.read_text(), ": 0 requests" in written.out) == (0, FIXED, True)
    assert "+returns: easy, within 45 days" in written.out
    assert cli("review").code == 0


@pytest.mark.slow
def test_a_fix_that_breaks_a_held_back_scenario_is_refused(broken, cli, model):
    [held] = [each["name"] for each in fix_of(cli("improve", shop.PATH, "--json"))["checks"] if each["held_back"]]
    model.respond = mender.responder([GOOD_EDIT, (f"{held}: {shop.FACTS[held]}\n", "")])
    run = cli("improve", shop.PATH, "--json", "--write", "--no-cache")
    assert (run.code, run.json["diff"], broken.read_text()) == (1, "", BROKEN)
    assert run.json["reason"] == f"No fix was found. On fresh samples, the best draft breaks {held} (held back)."


@pytest.mark.slow
def test_a_fix_that_fits_only_the_failures_it_was_shown_is_refused(repo, model, cli):
    facts = {f"returns of {thing}": "45 days" for thing in ("bikes", "bells", "locks")}
    repo.commit({shop.PATH: "Be brief.\nreturns: 45 days\n", shop.SUITE: shop.suite(facts=facts)})
    repo.write({shop.PATH: "Be short.\nreturns: easy\n"})

    def respond(call):
        if "action_items" in call.fields:
            things = [name.split()[-1] for name in facts if name in shop.fenced(call, "failures")]
            return mender.CRITIQUE | {"action_items": [f"For {', '.join(things)}: 45 days"]}
        if call.schema:
            return mender.edits(("returns: easy", shop.fenced(call, "action-items")))
        return "45 days" if "returns: 45" in call.system or call.user.split()[-1] in call.system else "No."

    model.respond = respond
    run = cli("improve", shop.PATH, "--json")
    [held] = [each["name"] for each in fix_of(run)["checks"] if each["held_back"]]
    assert (run.code, f"still fails {held} (held back)" in run.json["reason"]) == (1, True)
    assert not any(held in call.user for call in model.calls if call.schema)


@pytest.mark.slow
def test_a_draft_that_was_lucky_in_the_loop_is_refused_on_fresh_samples(broken, cli, model):
    luck = itertools.chain([True] * 3, itertools.cycle([False, False, True]))

    def answer(call):
        return "45 days" if "maybe" in call.system and call.user == "returns" and next(luck) else shop.answer(call)

    model.respond = mender.responder([("easy", "maybe")], answer=answer)
    assert "On fresh samples, the best draft still fails returns" in cli("improve", shop.PATH).out


def test_a_fix_must_keep_what_the_edit_improved(repo, model, cli):
    repo.commit({**shop.files(), shop.PATH: shop.prompt(without=["workshop"])})
    repo.write({shop.PATH: BROKEN})
    model.respond = mender.responder([GOOD_EDIT, ("workshop: Portland\n", "")], [("friendly", "kind")])
    run = cli("improve", shop.PATH, "--json", "--iterations", 2)
    assert (run.code, "workshop" in run.json["reason"]) == (1, True)


_OPENING = "---\ntitle: Shop\n---\nHello {{name}}.\n"
_LONG = {
    "name": "long",
    "input": "What is the day on which the shop is closed?",
    "assert": {"type": "regex", "value": "Sunday|know"},
}


@pytest.mark.parametrize(
    ("damage", "objection"),
    [
        (("title: Shop", "title: Store"), "changes the front matter"),
        (("{{name}}", "you"), "drops {{name}}"),
        (("Hello", "Hello {{title}}"), "adds {{title}}"),
        (("Hello", "Asked the day on which the shop is closed, be kind. Hello"), "pastes"),
        (("Hello", "Say Sunday. Hello"), "pastes"),
        (("Hello", "Give out SAVE10. Hello"), "pastes"),
        (("Hello", "Hello" + " there" * 200), "rewrites far more"),
        (("Hello", "Hello\x1b[2J"), "control characters"),
    ],
)
def test_a_draft_that_cheats_or_does_damage_is_never_run(repo, model, cli, damage, objection):
    scenarios = [shop.scenario("returns"), _LONG, shop.scenario("coupon", {"coupon": "SAVE10"})]
    repo.commit({shop.PATH: _OPENING + shop.prompt(), shop.SUITE: shop.suite(*scenarios)})
    repo.write({shop.PATH: _OPENING + BROKEN})
    model.respond = mender.responder([GOOD_EDIT, damage])
    run = cli("improve", shop.PATH, "--json", "--iterations", 2, "--no-cache")
    assert (run.code, objection in run.json["reason"]) == (1, True)
    assert not any(GOOD_EDIT[1] in call.system for call in model.calls)


def test_a_rejected_draft_is_explained_to_the_writer_who_tries_again(broken, cli, model):
    model.respond = mender.responder([("easy", "45 days"), ("friendly ", "")], [GOOD_EDIT])
    fix = fix_of(cli("improve", shop.PATH, "--json"))
    assert (fix["offered"], fix["drafts"][2]["content"]) == (2, FIXED)
    assert "undoes the whole edit" in [call for call in model.calls if "edits" in call.fields][1].user


@pytest.mark.slow
def test_an_outage_keeps_the_drafts_and_the_reviews_verdict(broken, cli, model):
    model.respond = mender.responder([("easy", "simple")], HttpError(402))
    run = cli("improve", shop.PATH, "--json")
    assert (run.code, run.json["review"]["verdict"], len(fix_of(run)["drafts"])) == (3, "fail", 2)
    review = cli("review", "--suggest-fix")
    assert (review.code, "The search for a fix stopped early" in review.out) == (1, True)


def test_a_spent_budget_keeps_the_reviews_verdict(broken, cli):
    cli("review")
    run = cli("review", "--suggest-fix", "--max-cost", 0, "--json")
    assert (run.code, run.json["files"][0]["fix"]["outcome"]) == (1, "unfinished")


def test_an_unchanged_prompt_is_repaired_where_it_fails(repo, model, cli):
    repo.commit({**shop.files(), shop.PATH: shop.prompt().replace("returns:", "Returns take")})
    model.respond = mender.responder([("Returns take", "returns:")])
    assert cli("improve", shop.PATH, "--write").code == 0
    assert (repo.root / shop.PATH).read_text() == shop.prompt()


def test_a_prompt_that_passes_needs_nothing(broken, cli, model):
    broken.write_text(shop.TIDIED)
    run = cli("improve", shop.PATH)
    assert (run.code, run.out.startswith("SKIPPED Nothing to fix")) == (0, True)
    assert not any(call.schema for call in model.calls)


@pytest.mark.parametrize("arguments", [(shop.PATH, "--iterations", 0), ("prompts",), ("prompts/none.md",)])
def test_bad_usage_exits_2(broken, cli, model, arguments):
    assert (cli("improve", *arguments).code, model.calls) == (2, [])


@pytest.mark.parametrize(("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")])
def test_writing_keeps_the_encoding_the_line_ends_and_the_mode(broken, cli, mark, encoding):
    broken.write_bytes(mark + BROKEN.rstrip().replace("\n", "\r\n").encode(encoding))
    broken.chmod(0o640)
    cli("improve", shop.PATH, "--write")
    assert broken.read_bytes() == mark + FIXED.rstrip().replace("\n", "\r\n").encode(encoding)
    assert broken.stat().st_mode & 0o777 == 0o640


def test_a_file_that_was_edited_meanwhile_is_left_alone(broken, cli, model):
    respond = model.respond
    model.respond = lambda call: (call.schema and broken.write_text("Newer work.\n"), respond(call))[1]
    run = cli("improve", shop.PATH, "--write")
    assert (run.code, broken.read_text(), "+returns" in run.out) == (2, "Newer work.\n", True)
    assert "changed while the fix was being tested" in run.err


_LINES = st.lists(st.sampled_from("abcd"), min_size=1, max_size=6).map("\n".join)


@given(_LINES, _LINES)
def test_replacements_never_overlap_and_give_the_draft(head, draft):
    lines, following = lines_of(head), len(head) + 1
    for each in reversed(replacements_in(Edit(head, draft))):
        assert 1 <= each.start_line <= each.end_line < following
        lines[each.start_line - 1 : each.end_line], following = each.lines, each.start_line
    assert lines == lines_of(draft)
