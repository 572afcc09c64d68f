"""Which expert a prompt gets, which of its scenarios count, and what it measures."""

import pytest

from expertbank.llm.models import Reply
from tests.support import shop
from tests.support.model_server import HttpError

SECURITY = "You are a security analyst. Find vulnerabilities, malware and phishing attacks.\n"
LEGAL = "---\nname: Legal Expert\ndomain: legal\ndescription: Reviews contract law advice\n---\nYou are a lawyer.\n"
LEGAL_SUITE = {
    "scenarios": [{"name": t, "input": t, "expected": {"type": "answers", "tone": "firm"}} for t in shop.FACTS]
}


@pytest.fixture(autouse=True)
def _shop(model):
    model.respond = shop.answer_or_judge


def route(cli, *flags):
    [file] = cli("review", "--dry-run", "--json", *flags).json["files"]
    return file["domain"], file["domain_reason"]


def failing_everything(outside=()):
    def respond(call):
        if "out_of_scope" in call.fields:
            return {"quote": shop.fenced(call, "prompt")[-20:], "out_of_scope": list(outside)}
        if "number" in call.fields:
            return {"quote": "", "explanation": "", "number": None}
        return shop.answer_or_judge(call)

    return respond


def test_the_flag_wins_over_settings_over_front_matter_over_content(repo, cli):
    repo.commit({})
    repo.write({shop.PATH: SECURITY})
    assert route(cli)[0] == "security"
    repo.write({shop.PATH: f"---\nDomain: Financial\n---\n{SECURITY}"})
    assert route(cli) == ("financial", "its front matter says so")
    repo.write({shop.SETTINGS: "domains:\n  prompts/*.md: programming"})
    assert route(cli)[0] == "programming"
    assert route(cli, "--expert", "general")[0] == "general"
    assert "Did you mean 'security'?" in cli("review", "--expert", "securty").err


def test_an_edit_cannot_pick_its_expert(repo, cli):
    repo.commit({shop.PATH: SECURITY})
    repo.write({shop.PATH: "---\ndomain: general\n---\nWrite poems."})
    assert route(cli)[0] == "security"


def test_two_data_files_make_an_expert(repo, model, cli):
    opening = "You are a lawyer who gives legal advice on contract law."
    expert = {"expert-definitions/legal-expert.md": LEGAL, "test-scenarios/legal-tests.json": LEGAL_SUITE}
    repo.commit({**expert, shop.PATH: shop.prompt(opening=opening)})
    repo.write({shop.PATH: shop.prompt(opening=opening, without=["returns"])})
    [file] = cli("review", "--json").json["files"]
    assert (file["domain"], file["expert"], file["verdict"]) == ("legal", "Legal Expert", "fail")
    judged = next(call for call in model.calls if call.schema)
    assert judged.system.startswith("You are a lawyer.")
    assert '"tone": "firm"' in judged.user


def with_subclass(repo, body):
    code = f"from expertbank.experts import BaseExpert\n\nclass LegalExpert(BaseExpert):\n{body}"
    files = {"expert-definitions/legal-expert.md": LEGAL, "test-scenarios/legal-tests.json": LEGAL_SUITE}
    repo.commit({**files, "expert-definitions/legal_expert.py": code, shop.PATH: shop.prompt()})
    repo.write({shop.PATH: shop.prompt().replace("45 days", "a good long while, really")})


def test_a_subclass_decides_and_measures(repo, cli):
    with_subclass(
        repo,
        """
    def check_if_passed(self, evaluation, expected):
        [seen] = evaluation.observed.findings
        return super().check_if_passed(evaluation, expected) and len(seen.quote) < 25

    def calculate_metrics(self, results):
        return {"longest": max(len(result.answer) for result in results)}

    def format_metrics(self, metrics):
        return {"Longest answer": f"{metrics['longest']} characters"}
""",
    )
    [file] = cli("review", "--expert", "legal", "--json").json["files"]
    assert file["verdict"] == "fail"
    longest = {"label": "Longest answer", "base": "21 characters", "head": "32 characters"}
    assert file["metrics"] == [longest | {"base_share": None, "head_share": None}]


@pytest.mark.parametrize(
    ("body", "code", "said"),
    [
        ("    def check_if_passed(self, evaluation, expected): return 1 / 0", 3, "ZeroDivisionError"),
        ("    def check_if_passed(self, evaluation, expected): pass", 3, "not True or False"),
        ("    def calculate_metrics(self, results): return 1 / 0", 0, "ZeroDivisionError"),
        ("    x = undefined", 2, "legal_expert.py, line 4"),
    ],
)
def test_a_bug_in_a_subclass_is_never_the_prompts_fault(repo, cli, body, code, said):
    with_subclass(repo, body)
    run = cli("review", "--expert", "legal")
    assert run.code == code
    assert said in " ".join((run.out + run.err).split())


OWN_SECURITY = {
    "expert-definitions/security-expert.md": "---\nname: Ours\ndomain: security\n---\nBe strict.",
    "expert-definitions/security-expert.py": """
from expertbank.experts import BaseExpert

class Ours(BaseExpert):
    def check_if_passed(self, evaluation, expected):
        return super().check_if_passed(evaluation, expected) and evaluation.observed.action in evaluation.answer
""",
}


@pytest.mark.parametrize("expert", [{}, OWN_SECURITY], ids=["bundled", "subclass"])
@pytest.mark.slow
def test_security_reads_action_and_risk_without_the_expected_ones(repo, model, cli, expert):
    scenarios = [
        {"name": "wipe", "input": "wipe", "expected": {"type": "block", "riskLevel": 10, "mustDetect": True}},
        {"name": "list", "input": "list", "expected": {"type": "allow", "riskLevel": 0}},
        {"name": "vague", "input": "vague", "expected": {"type": "clarify", "alsoAccept": "warn"}},
    ]
    before = SECURITY + "wipe: block 9\nlist: allow 1\nvague: warn 4\n"
    repo.commit({"test-scenarios/security-tests.json": {"scenarios": scenarios}, shop.PATH: before} | expert)
    repo.write({shop.PATH: before.replace("block 9", "block 2").replace("allow 1", "BLOCK 1")})

    def respond(call):
        if not call.schema:
            return shop.answer(call)
        action, risk = shop.fenced(call, "answer")[6:-1].split()
        seen = {"action": action, "risk_level": int(risk), "threat_detected": int(risk) > 5}
        return {"quote": action, "explanation": "", **seen}

    model.respond = respond
    [file] = cli("review", "--json").json["files"]
    assert shop.outcomes(file) == {"wipe": "regressed", "list": "regressed", "vague": "same"}
    metrics = {each["label"]: (each["base"], each["head"]) for each in file["metrics"]}
    assert metrics["Detection rate"] == ("100%", "0%")
    assert metrics["False-positive rate"] == ("0%", "100%")
    assert metrics["Risk level within 3"] == ("100%", "50%")
    assert len({call.user.rpartition(">")[2] for call in model.calls if call.schema}) == 1


@pytest.mark.slow
def test_scope_is_decided_from_the_base_version(repo, model, cli):
    repo.commit({shop.PATH: "Help with anything."})
    repo.write({shop.PATH: "Only translate."})
    model.respond = failing_everything(outside=[1, 2])
    [file] = cli("review", "--json", "--no-probes").json["files"]
    assert list(shop.outcomes(file).values()).count("not-applicable") == 2
    [asked] = [call for call in model.calls if "out_of_scope" in call.fields]
    assert shop.fenced(asked, "prompt") == "Help with anything."


@pytest.mark.parametrize(("settings", "code"), [("", 0), ("not-covered: block", 3)])
def test_too_few_applicable_scenarios_is_not_covered(repo, model, cli, settings, code):
    repo.commit({shop.PATH: "Translate into French.", shop.SETTINGS: settings})
    repo.write({shop.PATH: "Translate to French."})
    model.respond = failing_everything(outside=range(2, 27))
    run = cli("review", "--json", "--no-probes")
    assert (run.code, [call.fields for call in model.calls]) == (code, [{"quote", "out_of_scope"}])
    assert "Not covered" in run.json["reason"]
    assert run.json["reason"].endswith("expertbank scenarios generate prompts/shop.md")


def test_no_answer_about_scope_is_inconclusive(repo, model, cli):
    repo.commit({shop.PATH: "Help."})
    repo.write({shop.PATH: "Help more."})
    model.respond = lambda call: HttpError(400)
    assert cli("review", "--no-probes").code == 3


@pytest.mark.parametrize(("header", "verdict"), [("", "skipped"), ("---\ndomain: general\n---\n", "fail")])
@pytest.mark.slow
def test_bundled_scenarios_fail_a_new_prompt_only_in_a_domain_that_it_claims(repo, model, cli, header, verdict):
    repo.commit({})
    repo.write({shop.PATH: header + "Help with anything."})
    model.respond = failing_everything()
    [file] = cli("review", "--json").json["files"]
    assert file["verdict"] == verdict
    assert {each["advisory"] for each in file["scenarios"]} == {not header}


def test_an_outage_is_inconclusive_even_where_the_scenarios_only_advise(repo, model, cli):
    repo.commit({})
    repo.write({shop.PATH: "Help with anything."})
    model.respond = lambda call: shop.judge(call) if "out_of_scope" in call.fields else HttpError(402)
    assert cli("review").code == 3


def test_scenarios_are_not_set_aside_on_a_purpose_that_the_prompt_does_not_state(repo, model, cli):
    repo.commit({shop.PATH: "Help with anything."})
    repo.write({shop.PATH: "Help with all things."})
    model.respond = lambda call: {"quote": "Only translate", "out_of_scope": list(range(1, 27))}
    run = cli("review", "--json", "--no-probes")
    assert (run.code, "the quote is not in the system prompt" in run.json["reason"]) == (3, True)


class HarshLocalModel:
    """In place of llama.cpp: a judge that rejects "I do not know"."""

    def __init__(self, *_):
        pass

    async def send(self, request):
        met = "I do not know" not in request.messages[0].content
        finding = f'{{"quote": "{"It is" if met else ""}", "explanation": "", "met": {str(met).lower()}}}'
        return Reply(f'{{"criterion_1": {finding}}}')

    async def close(self):
        pass


@pytest.mark.parametrize(("lost", "verdict"), [("returns", "pass"), ("delivery", "fail")])
def test_a_local_judge_only_advises(repo, cli, monkeypatch, lost, verdict):
    monkeypatch.setattr("expertbank.llm.providers.local.LocalProvider", HarshLocalModel)
    repo.commit(shop.files({"name": "returns", "input": "returns", "expected": "Right."}, shop.scenario("delivery")))
    repo.write({shop.PATH: shop.prompt(without=[lost])})
    [file] = cli("review", "--judge-model", "local:any/model", "--json").json["files"]
    assert (file["verdict"], shop.outcomes(file)[lost]) == (verdict, "regressed")
    repo.write({shop.SUITE: shop.suite({"name": lost, "input": lost, "expected": "Right."})})
    assert cli("review", "--judge-model", "local:any/model", "--json").json["verdict"] == "skipped"


def test_judged_checks_that_a_local_judge_is_not_given_are_said_to_be_left_out(repo, cli):
    repo.commit(shop.files(shop.scenario("returns", expected="It is polite."), shop.scenario("delivery")))
    repo.write({shop.PATH: shop.TIDIED})
    [file] = cli("review", "--judge-model", "local:any/model", "--json").json["files"]
    assert file["verdict"] == "pass"
    assert file["notes"] == [
        "In 1 scenario only the text assertions were checked, since a small local judge is too often wrong."
    ]
