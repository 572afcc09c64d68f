"""Each provider's front door, on loopback. It holds a request to that provider's rules, and `ModelServer` answers.

vendor = Vendor("bedrock", model); vendor.variables; vendor.model_name; vendor.seen
"""

import hashlib
import hmac
import json
import re
from dataclasses import dataclass
from urllib.parse import parse_qs, quote, unquote, urlsplit

import requests

from tests.support import vendor_rules as rules
from tests.support.loopback import JsonHandler, Loopback

KEY = "vendor-key-5d2e81aa"
ACCESS_TOKEN = "access-token-90c4f7e1"
"""What each sign-in gives for a workflow's OIDC token."""
AWS_KEY_ID, AWS_SECRET = "stand-in-key-id", "aws-secret-31b7c0de"
WORKFLOW_SECRET = "workflow-secret-77ab03"
WORKSPACE = "wrkspc_01StandIn"


@dataclass(frozen=True)
class Kind:
    model: str
    path: str
    """A pattern, whose group is the model where the address names it."""
    variables: dict
    rules: object
    key_header: str = "authorization"


def _compatible(model, rules):
    variables = {"OPENAI_BASE_URL": "{url}/v1", "OPENAI_API_KEY": KEY}
    return Kind(f"openai:{model}", "/v1/(?:chat/completions|responses)", variables, rules)


KINDS = {
    "anthropic": Kind(
        "anthropic:claude-sonnet-5-6",
        "/v1/messages",
        {"ANTHROPIC_BASE_URL": "{url}", "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_WORKSPACE_ID": WORKSPACE},
        rules.anthropic,
    ),
    "bedrock": Kind(
        "bedrock:global.anthropic.claude-sonnet-5-6",
        "/model/(.+)/invoke",
        {"ANTHROPIC_BEDROCK_BASE_URL": "{url}", "AWS_REGION": "eu-west-1", "AWS_BEARER_TOKEN_BEDROCK": KEY},
        rules.bedrock,
    ),
    "vertex": Kind(
        "vertex:claude-sonnet-5-6",
        "/v1/projects/shop/locations/global/publishers/anthropic/models/(.+):rawPredict",
        {"ANTHROPIC_VERTEX_BASE_URL": "{url}/v1", "GOOGLE_CLOUD_PROJECT": "shop"},
        rules.vertex,
    ),
    "foundry": Kind(
        "foundry:claude-sonnet-5-6",
        "/anthropic/v1/messages",
        {"ANTHROPIC_FOUNDRY_BASE_URL": "{url}/api/projects/shop", "ANTHROPIC_FOUNDRY_API_KEY": KEY},
        rules.foundry,
        "x-api-key",
    ),
    "openai": _compatible("gpt-5.6", rules.openai),
    "azure": Kind(
        "azure:support-prod",
        "/openai/v1/(?:chat/completions|responses)",
        {"AZURE_OPENAI_ENDPOINT": "{url}/", "AZURE_OPENAI_API_KEY": KEY},
        rules.openai,
    ),
    "gemini": Kind(
        "gemini:gemini-3.5-flash",
        "/v1beta/openai/chat/completions",
        {"GEMINI_BASE_URL": "{url}/v1beta/openai/", "GEMINI_API_KEY": KEY},
        rules.gemini,
    ),
    "openrouter": Kind(
        "openrouter:openai/gpt-4o-mini",
        "/api/v1/chat/completions",
        {"OPENROUTER_BASE_URL": "{url}/api/v1", "OPENROUTER_API_KEY": KEY},
        rules.openrouter,
    ),
    "ollama": Kind("ollama:qwen3:4b", "/v1/chat/completions", {"OLLAMA_HOST": "{host}"}, rules.ollama, ""),
    "mistral": _compatible("mistral-large-latest", rules.mistral),
    "deepseek": _compatible("deepseek-chat", rules.deepseek),
}


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict


class Vendor:
    def __init__(self, name, model):
        self.name, self.kind, self.model = name, KINDS[name], model
        self.seen, self.sign_ins = [], []
        self.trusts_the_workflow = True
        self._http = Loopback(Handler, self)
        self.url = self._http.url
        places = {"url": self.url, "host": urlsplit(self.url).netloc}
        self.variables = {name: value.format(**places) for name, value in self.kind.variables.items()}
        self.workflow = {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/oidc?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": WORKFLOW_SECRET,
        }

    def google_credentials(self):
        """The file that google-github-actions/auth writes. With no project number, the SDK looks no project up."""
        source = {
            "url": f"{self.url}/oidc?api-version=2.0&audience=google",
            "headers": {"Authorization": f"Bearer {WORKFLOW_SECRET}"},
            "format": {"type": "json", "subject_token_field_name": "value"},
        }
        return {
            "type": "external_account",
            "audience": "pool",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{self.url}/google/token",
            "credential_source": source,
        }

    def answer(self, seen):
        """Gives a status and a body."""
        if seen.path.endswith("/responses"):
            status, body = self._forward("/v1/chat/completions", rules.as_chat(seen.body))
            return status, rules.as_response(body) if status == 200 else body
        return self._forward("/v1/chat/completions" if "chat" in seen.path else "/v1/messages", seen.body)

    def _forward(self, path, body):
        with requests.Session() as session:
            session.trust_env = False
            reply = session.post(self.model.url + path, json=body)
        return reply.status_code, reply.json()

    def close(self):
        self._http.close()


class Handler(JsonHandler):
    def do_GET(self):  # noqa: N802
        query = parse_qs(urlsplit(self.path).query)
        is_ours = self.headers["authorization"] == f"Bearer {WORKFLOW_SECRET}" and "api-version" in query
        self.reply(200 if is_ours else 401, json.dumps({"value": f"jwt-for-{query['audience'][0]}"}), {})

    def do_POST(self):  # noqa: N802
        vendor, data = self.server.owner, self.rfile.read(int(self.headers["content-length"]))
        if self.path.endswith("/token"):
            status, body = self._sign_in(data.decode())
        elif not (match := re.fullmatch(vendor.kind.path, self.path)):
            status, body = 404, {"error": {"message": "Resource not found"}}
        else:
            named = {"model": unquote(match[1])} if match.groups() else {}
            seen = Seen(self.path, {name.lower(): value for name, value in self.headers.items()}, json.loads(data))
            vendor.seen.append(seen)
            if named and "model" in seen.body:
                status, body = 400, {"message": "model: Extra inputs are not permitted"}
            elif self._is_let_in(data):
                seen.body |= named
                status, body = vendor.kind.rules(seen, vendor.answer)
            else:
                status, body = rules.BAD_KEY.get(vendor.name, (401, {"error": {"message": "Invalid credentials"}}))
        self.reply(status, json.dumps(body), {})

    def _sign_in(self, text):
        vendor = self.server.owner
        given = json.loads(text) if text.startswith("{") else {name: it[0] for name, it in parse_qs(text).items()}
        vendor.sign_ins.append(given)
        field, audience = {
            "/v1/oauth/token": ("assertion", "https://api.anthropic.com"),
            "/google/token": ("subject_token", "google"),
            "/tenant/oauth2/v2.0/token": ("client_assertion", "api://AzureADTokenExchange"),
        }[self.path]
        if not vendor.trusts_the_workflow or given[field] != f"jwt-for-{audience}":
            return 400, {"error": "invalid_grant", "error_description": "No rule matches this repository."}
        return 200, {"access_token": ACCESS_TOKEN, "token_type": "Bearer", "expires_in": 3600}

    def _is_let_in(self, data):
        header, authorization = self.server.owner.kind.key_header, self.headers.get("authorization", "")
        if authorization.startswith("AWS4-HMAC-SHA256"):
            return authorization.endswith(f"Signature={self._signature(authorization, data)}")
        has_key = not header or self.headers.get(header, "").removeprefix("Bearer ") == KEY
        return has_key or authorization == f"Bearer {ACCESS_TOKEN}"

    def _signature(self, authorization, data):
        """AWS Signature Version 4, for Bedrock in the region that the variables name."""
        names, moment = re.search(r"SignedHeaders=([^,]+)", authorization)[1], self.headers["x-amz-date"]
        headers = "".join(f"{name}:{' '.join(self.headers[name].split())}\n" for name in names.split(";"))
        request = "\n".join(["POST", quote(self.path), "", headers, names, hashlib.sha256(data).hexdigest()])
        scope = [moment[:8], "eu-west-1", "bedrock", "aws4_request"]
        signed = "\n".join(["AWS4-HMAC-SHA256", moment, "/".join(scope), hashlib.sha256(request.encode()).hexdigest()])
        key = f"AWS4{AWS_SECRET}".encode()
        for part in (*scope, signed):
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex()
