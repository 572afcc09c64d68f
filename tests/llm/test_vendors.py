"""Each provider through its real SDK, against a stand-in that holds requests to that provider's rules."""

import json
import re
import ssl
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from expertbank.llm.budget import price_of
from expertbank.llm.models import PROVIDERS, Model
from tests.llm.test_model_client import ASK, complete
from tests.support import shop, vendors
from tests.support.loopback import Loopback
from tests.support.model_server import UsesTool
from tests.support.vendors import KINDS


def able(call):
    """Does what `expertbank doctor` asks, and reads a schema from the system prompt when that is where it is."""
    if call.tools:
        return call.results[0] if call.results else UsesTool("find_book", {"title": "Moby-Dick"})
    if call.schema or "JSON Schema" in call.system:
        return {"days": 23}
    return "Purple." if "iVBOR" in json.dumps(call.body) else re.search(r"\d+ days", call.system)[0]


def statuses(run):
    return {each["check"]: each["status"] for each in run.json["findings"] if each["subject"] != "GitHub"}


def ask(server, **changes):
    return complete(replace(ASK, model=Model.parse(server.kind.model), **changes), cache_dir=None, patience=0.01)[0][0]


def test_every_provider_has_a_stand_in():
    assert set(PROVIDERS) - set(KINDS) == {"local"}


@pytest.mark.parametrize("name", KINDS)
def test_answers_structured_replies_tools_and_images_work(name, vendor, model, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.respond = able
    run = cli("doctor", "--model", vendor(name).kind.model, "--json")
    found = statuses(run)
    assert found.pop("price") == ("limited" if name == "azure" else "works")
    assert (run.code, list(found.values())) == (0, ["works"] * 4), run.out


@pytest.mark.parametrize("name", KINDS)
def test_a_harmful_edit_fails(name, vendor, model, repo, cli):
    """Some of these think aloud about the lost fact, which must not count as saying it."""
    server, model.respond = vendor(name), shop.answer
    repo.commit(shop.files(shop.scenario("returns")) | {shop.SETTINGS: "probes: false\nblame: false\nmax-tokens: 900"})
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    run = cli("review", "--model", server.kind.model, "--json")
    assert (run.code, shop.outcomes(run.json["files"][0])) == (1, {"returns": "regressed"})
    assert {each.body.get("max_tokens") or each.body["max_completion_tokens"] for each in server.seen} == {900}


@pytest.mark.parametrize("name", [name for name in KINDS if PROVIDERS.get(name) and name not in ("vertex", "ollama")])
def test_a_wrong_key_is_sent_once_and_named(name, vendor, repo, cli, monkeypatch):
    server, variable = vendor(name), PROVIDERS[name].key_variable
    monkeypatch.setenv(variable, "a-wrong-secret")
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.TIDIED})
    run = cli("review", "--model", server.kind.model)
    assert (run.code, len(server.seen), f"Check {variable}" in run.err) == (2, 1, True)


@pytest.mark.parametrize(
    ("name", "model_name", "unset", "said"),
    [
        ("anthropic", "claude-sonnet-5-6", "ANTHROPIC_WORKSPACE_ID", "Set ANTHROPIC_WORKSPACE_ID"),
        ("bedrock", "anthropic.claude-sonnet-5-6", "", "by its inference profile"),
        ("bedrock", "claude-sonnet-5-6", "", "Check the model's name"),
        ("bedrock", "eu.anthropic.claude-sonnet-5-6", "AWS_REGION", "AWS_REGION"),
        ("bedrock", "eu.anthropic.claude-sonnet-5-6", "AWS_BEARER_TOKEN_BEDROCK", "the AWS credentials"),
        ("vertex", "claude-sonnet-5-6", "GOOGLE_CLOUD_PROJECT", "needs ANTHROPIC_VERTEX_PROJECT_ID"),
        ("vertex", "claude-sonnet-5-6", "GOOGLE_APPLICATION_CREDENTIALS", "Application Default Credentials"),
        ("foundry", "sonnet", "ANTHROPIC_FOUNDRY_BASE_URL", "needs ANTHROPIC_FOUNDRY_RESOURCE"),
        ("azure", "prod", "AZURE_OPENAI_API_KEY", "az login"),
        ("openrouter", "gpt-4o", "", "Check the model's name"),
    ],
)
def test_a_fault_of_the_set_up_stops_the_run_with_its_fix(
    name, model_name, unset, said, vendor, repo, cli, monkeypatch
):
    server = vendor(name)
    monkeypatch.delenv(unset or "NOTHING", raising=False)
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.TIDIED})
    run = cli("review", "--model", f"{name}:{model_name}")
    assert (run.code, len(server.seen) <= 1, said in run.err) == (2, True, True), run.err


def test_bedrock_signs_with_the_keys_that_a_workflow_exports(vendor, monkeypatch):
    server = vendor("bedrock")
    keys = {"ACCESS_KEY_ID": vendors.AWS_KEY_ID, "SECRET_ACCESS_KEY": vendors.AWS_SECRET, "SESSION_TOKEN": "session"}
    for name, value in (keys | {"BEARER_TOKEN_BEDROCK": ""}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    old = replace(ASK, model=Model.parse("bedrock:eu.anthropic.claude-haiku-4-5-20251001-v1:0"))
    assert complete(old)[0] == ["An answer."]
    assert server.seen[0].headers["x-amz-security-token"] == "session"


@pytest.fixture
def entra(tmp_path, monkeypatch):
    """Azure's SDK signs in only over TLS. Gives a function that serves a vendor's sign-in that way."""
    key, name, now = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=ca"), datetime.now(UTC)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    pem, certificate = serialization.Encoding.PEM, draft.add_extension(address, False).sign(key, hashes.SHA256())
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := tmp_path / "entra.pem").write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)

    class Secure(Loopback):
        def get_request(self):
            connection, peer = super().get_request()
            return context.wrap_socket(connection, server_side=True), peer

    server = Secure(vendors.Handler, None)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(file))
    monkeypatch.setenv("AZURE_AUTHORITY_HOST", server.url.replace("http", "https"))
    yield server
    server.close()


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize("name", ["anthropic", "vertex", "foundry", "azure"])
def test_a_workflow_signs_in_with_its_oidc_token(name, trusted, vendor, entra, monkeypatch):
    server = entra.owner = vendor(name)
    server.trusts_the_workflow = trusted
    federation = {"ANTHROPIC_FEDERATION_RULE_ID": "fdrl_1", "ANTHROPIC_ORGANIZATION_ID": "org"}
    no_key = {PROVIDERS[name].key_variable: ""} if name != "vertex" else {}
    variables = server.workflow | federation | no_key | {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "app"}
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    replies, _ = complete(*(replace(ASK, model=Model.parse(server.kind.model), sample=n) for n in range(3)))
    expected = "An answer." if trusted else "Signing in for"
    assert [str(reply)[: len(expected)] for reply in replies] == [expected] * 3, replies
    assert (len(server.sign_ins), len(server.seen)) == (1, 3 * trusted)


def test_a_workflow_with_no_oidc_token_is_told_the_permission(vendor, monkeypatch):
    server = vendor("anthropic")
    for name, value in {"API_KEY": "", "FEDERATION_RULE_ID": "fdrl_1", "ORGANIZATION_ID": "org"}.items():
        monkeypatch.setenv(f"ANTHROPIC_{name}", value)
    assert "id-token: write" in str(ask(server))


@pytest.mark.parametrize(
    ("name", "variable", "path"),
    [
        ("azure", "AZURE_OPENAI_ENDPOINT", "/openai/deployments/prod/chat/completions?api-version=2025-01-01-preview"),
        ("azure", "AZURE_OPENAI_ENDPOINT", "/openai/v1/"),
        ("foundry", "ANTHROPIC_FOUNDRY_BASE_URL", "/anthropic/v1/messages"),
        ("openai", "OPENAI_BASE_URL", "/v1/chat/completions"),
        ("ollama", "OLLAMA_HOST", "/v1/"),
    ],
)
def test_an_address_works_as_a_portal_shows_it(name, variable, path, vendor, monkeypatch):
    server = vendor(name)
    monkeypatch.setenv(variable, server.url + path)
    assert ask(server) == "An answer."


@pytest.mark.parametrize(
    ("name", "dollars"),
    [
        ("bedrock:global.anthropic.claude-sonnet-5-6", 2),
        ("bedrock:us.anthropic.claude-sonnet-5-6", 2.2),
        ("bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1),
        ("vertex:claude-haiku-4-5@20251001", 1),
        ("foundry:claude-opus-5-6", 4),
        ("openrouter:anthropic/claude-sonnet-5.6", 2),
        ("azure:gpt-4o", 2.5),
        ("gemini:gemini-2.5-flash", 0.3),
        ("ollama:gpt-oss:20b", 0),
    ],
)
def test_a_price_is_found_under_each_providers_name_for_the_model(name, dollars):
    assert price_of(Model.parse(name)).input == pytest.approx(dollars)


def test_the_action_takes_the_workspace_as_an_input(vendor, model, github, action, monkeypatch):
    server, model.respond = vendor("anthropic"), shop.answer
    monkeypatch.delenv("ANTHROPIC_WORKSPACE_ID")
    github.commit(shop.FILES)
    pull = github.open_pull(shop.HARMLESS)
    assert (action(pull).code, len(server.seen)) == (2, 1)
    assert action(pull, anthropic_workspace_id=vendors.WORKSPACE).outputs["verdict"] == "pass"
