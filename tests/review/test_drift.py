"""The cache saves calls, and must never be why a change fails or passes."""

import pytest

from tests.support import shop
from tests.support.model_server import HttpError

BROKEN = shop.prompt(without=["returns"])


@pytest.fixture(autouse=True)
def _shop(model, repo):
    model.respond = shop.answer_or_judge
    repo.commit(shop.files())


def forgets_returns(call):
    return "No idea." if call.user == "returns" else shop.answer(call)


@pytest.mark.parametrize("depth", ["normal", "quick", "thorough"])
def test_a_model_that_drifts_between_pushes_is_not_blamed_on_the_edit(repo, model, cli, depth):
    repo.write({shop.PATH: BROKEN})
    assert cli("review", "--depth", depth).code == 1
    model.respond = forgets_returns
    repo.write({shop.PATH: shop.prompt() + "Be kind.\n"})
    run = cli("review", "--json", "--depth", depth)
    assert (run.json["verdict"], run.json["files"][0]["blame"]) == ("pass", [])


def test_a_judge_that_drifts_between_pushes_is_not_blamed_on_the_edit(repo, model, cli):
    repo.commit(shop.files(*({"name": it, "input": it, "expected": "It gives the fact."} for it in shop.FACTS)))
    repo.write({shop.PATH: BROKEN})
    assert cli("review").code == 1
    model.respond = lambda c: shop.findings(c, "returns" not in c.user) if c.schema else shop.answer(c)
    repo.write({shop.PATH: shop.prompt().replace("45 days", "45 days at most")})
    assert cli("review").code == 0


def test_unlucky_base_samples_do_not_hide_a_break_on_push_after_push(repo, model, cli):
    slips = ["No idea."] * 2
    model.respond = lambda c: slips.pop() if slips and c.user == "returns" and "45" in c.system else shop.answer(c)
    codes = []
    for push in range(3):
        repo.write({shop.PATH: f"{BROKEN}Note {push}.\n"})
        codes.append(cli("review", "--no-probes").code)
    assert codes == [0, 1, 1]


def test_half_a_pair_from_before_an_outage_is_not_matched_with_a_later_half(repo, model, cli):
    facts = {f"topic {number}": f"fact {number}." for number in range(16)}
    repo.commit({shop.PATH: shop.prompt(facts=facts), shop.SUITE: shop.suite(facts=facts)})
    repo.write({shop.PATH: shop.prompt(facts=facts, opening="Hi.")})
    asked = set()

    def down_for_heads_second_samples(call):
        if "Hi." not in call.system:
            return shop.answer(call)
        is_first, _ = call.user not in asked, asked.add(call.user)
        return "No idea." if is_first else HttpError(400)

    model.respond = down_for_heads_second_samples
    assert cli("review", "--no-probes").code == 3
    model.respond = lambda call: "No idea."
    file = cli("review", "--no-probes", "--json").json["files"][0]
    assert (file["verdict"], file["evidence"]) == ("pass", 1)


@pytest.mark.parametrize("head", [BROKEN, shop.TIDIED], ids=["fail", "pass"])
def test_an_unchanged_rerun_makes_no_request(repo, model, cli, head):
    serial = iter(range(10_000))
    model.respond = lambda call: "No idea." if call.user == "workshop" and next(serial) % 2 else shop.answer(call)
    repo.write({shop.PATH: head})
    first, again = (cli("review", "--json").json for _ in range(2))
    assert again["usage"]["requests"] == 0 < first["usage"]["requests"]
    assert again["files"] == first["files"]
