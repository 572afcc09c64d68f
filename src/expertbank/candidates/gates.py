"""The four gates. A failed one ends the evaluation at 0; a blocked one is what the grader could not settle."""

import asyncio
from enum import StrEnum

from pydantic import BaseModel

from expertbank.candidates.network.addresses import host_of, why_not_deployed
from expertbank.candidates.network.proxy import EgressProxy
from expertbank.candidates.options import GradeOptions
from expertbank.candidates.submission.reading import Credentials, Demo, Submission, SubmissionDetails

_LINK_SECONDS = 20
_MOST_REDIRECTS = 10


class GateName(StrEnum):
    PR = "pr"
    RUNTIME = "runtime"
    CREDENTIALS = "credentials"
    DEMO = "demo"


class GateStatus(StrEnum):
    PASS = "pass"
    FAILED = "failed"
    BLOCKED = "blocked"
    UNCHECKED = "unchecked"


class Gate(BaseModel):
    name: GateName
    status: GateStatus
    reason: str

    @property
    def title(self) -> str:
        return "Pull request" if self.name is GateName.PR else self.name.capitalize()


class Gates(dict[GateName, Gate]):
    def set(self, name: GateName, status: GateStatus, reason: str) -> None:
        self[name] = Gate(name=name, status=status, reason=reason)

    @property
    def failed(self) -> list[Gate]:
        return [gate for gate in self.values() if gate.status is GateStatus.FAILED]

    @property
    def cause(self) -> str:
        return "; ".join(f"{gate.title} gate failed: {gate.reason}" for gate in self.failed)


class OperatorRequest(BaseModel):
    """The one request for help that is made before a runtime is given up on."""

    capability: str
    action: str
    scopes: str
    warning: str
    report_back: str


def check_offline(repository: str, submission: Submission, details: SubmissionDetails, options: GradeOptions) -> Gates:
    gates = Gates()
    gates.set(GateName.PR, *_pull_request(repository, submission))
    gates.set(GateName.RUNTIME, *_runtime(details, options))
    gates.set(GateName.CREDENTIALS, *_credentials(details.credentials))
    gates.set(GateName.DEMO, *_demo(details.demo, options))
    return gates


def _pull_request(repository: str, submission: Submission) -> tuple[GateStatus, str]:
    if not submission.repository:
        return GateStatus.UNCHECKED, "the submission was read from a file, so there is no pull request to check"
    if submission.repository.lower() != repository.lower():
        return GateStatus.FAILED, f"the pull request is against {submission.repository}, not {repository}"
    return GateStatus.PASS, f"the pull request is against {repository}"


def _runtime(details: SubmissionDetails, options: GradeOptions) -> tuple[GateStatus, str]:
    if not details.runtime_url:
        return GateStatus.FAILED, "the submission gives no deployed URL"
    host = host_of(details.runtime_url)
    if reason := why_not_deployed(host, options.allowed_hosts):
        return GateStatus.FAILED, f"the app is not deployed: {host} is {reason}"
    return GateStatus.UNCHECKED, "the URL looks like a deployment, and was not opened"


def _credentials(credentials: Credentials) -> tuple[GateStatus, str]:
    return {
        Credentials.GIVEN: (GateStatus.UNCHECKED, "a login is given, and was not tried"),
        Credentials.PUBLIC: (GateStatus.UNCHECKED, "the submission says that no login is needed"),
        Credentials.SEPARATE: (GateStatus.BLOCKED, "the login was sent separately, so the operator must supply it"),
        Credentials.MISSING: (GateStatus.UNCHECKED, "no login is given, which is fine if the app is public"),
    }[credentials]


def _demo(demo: Demo | None, options: GradeOptions) -> tuple[GateStatus, str]:
    if not demo:
        return GateStatus.FAILED, "the submission has no demo: no recording, no link to one and no written script"
    if host := host_of(demo.target):
        if reason := why_not_deployed(host, options.allowed_hosts):
            return GateStatus.FAILED, f"the demo is on {host}, which is {reason}"
        return GateStatus.UNCHECKED, "the demo's link was not opened"
    if demo.present is None:
        return GateStatus.UNCHECKED, f"{demo.target} is named, but there are no files to look for it in"
    if demo.empty:
        return GateStatus.FAILED, f"{demo.target} is an empty file"
    if not demo.present:
        return GateStatus.FAILED, f"{demo.target} is named, but is not in the pull request"
    return GateStatus.PASS, f"{demo.target} is there"


async def check_demo_link(url: str, options: GradeOptions) -> tuple[GateStatus, str]:
    async with EgressProxy(options.allowed_hosts, via=options.company_proxy) as proxy:
        try:
            following = asyncio.to_thread(_follow, url, proxy.url)
            status, reached, empty = await asyncio.wait_for(following, 3 * _LINK_SECONDS)
        except (OSError, ValueError):
            for host, reason in proxy.refused.items():
                return GateStatus.FAILED, f"the demo's link leads to {host}, which is {reason}"
            why = next(iter([*proxy.out_of_reach.values(), *proxy.unreachable.values()]), "no usable answer")
            return GateStatus.BLOCKED, f"the demo's link could not be opened from here: {why}"
    # GitHub answers 404 to a stranger for anything in a private repository.
    if status in (404, 410) and host_of(url) != "github.com":
        return GateStatus.FAILED, f"the demo's link answers HTTP {status}"
    if status >= 300:
        return GateStatus.BLOCKED, f"the demo's link answers HTTP {status}, so a person must open it"
    if host_of(reached).startswith(("accounts.", "login.", "consent.")):
        return GateStatus.BLOCKED, "the demo's link asks for a login, so a person must open it"
    if empty:
        return GateStatus.FAILED, "the demo's link leads to an empty file"
    return GateStatus.PASS, "the demo's link is reachable"


def _follow(url: str, proxy: str) -> tuple[int, str, bool]:
    import requests

    with requests.Session() as session:
        # The environment could name another proxy, or hosts that skip ours, or a .netrc with passwords.
        session.trust_env, session.max_redirects = False, _MOST_REDIRECTS
        proxies, headers = {"http": proxy, "https": proxy}, {"User-Agent": "Mozilla/5.0 (compatible; expertbank)"}
        with session.get(url, proxies=proxies, headers=headers, stream=True, timeout=_LINK_SECONDS) as response:
            return response.status_code, response.url, response.status_code == 200 and not any(response.iter_content(1))


def operator_request(gate: GateName, reason: str, title: str, has_url: bool) -> OperatorRequest:
    state = "save a signed-in browser state with `playwright open --save-storage=state.json URL`"
    if gate is GateName.CREDENTIALS:
        need = "a working login"
        action = f"Get a login or an API key for the deployed app from the candidate, or sign in and {state}."
    elif has_url:
        need = "a deployed app that opens"
        action = (
            "Open the runtime URL yourself. If it is down, wrong or behind its host's protection, ask the candidate "
            f"for one that works. If it lets you in but not the grader, {state}."
        )
    else:
        need, action = "the deployed app's URL", "Ask the candidate for the URL at which the app is deployed."
    return OperatorRequest(
        capability=f"The grader needs {need}, because '{title}' can be proven only in the running app, and {reason}.",
        action=f"{action} Do not run or host the app yourself: that would not count.",
        scopes="An ordinary account on this app alone. No administrator, cloud or repository access.",
        warning="Do not paste passwords, tokens or browser state into a comment, a chat or a workflow input. "
        "They go in the `access` secret or file.",
        report_back="Run the grader again with `final` set, and with `url` if the address changed. "
        "If the app cannot be exercised then, for any reason, the result is 0/100, Fail.",
    )
