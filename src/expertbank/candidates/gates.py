"""The four gates. A failed one ends the evaluation at 0; a blocked one is what the grader could not settle."""

import asyncio
from enum import StrEnum

from pydantic import BaseModel

from expertbank.candidates.addresses import host_of, why_not_deployed
from expertbank.candidates.guard import Guard
from expertbank.candidates.operator import Operator
from expertbank.candidates.submission.reading import Credentials, Delivery, Demo, Submission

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


def gates_on_paper(repository: str, delivery: Delivery, submission: Submission, operator: Operator) -> Gates:
    """What can be told without the network."""
    gates = Gates()
    gates.set(GateName.PR, *_pull_request(repository, delivery))
    gates.set(GateName.RUNTIME, *_runtime(submission, operator))
    gates.set(GateName.CREDENTIALS, *_credentials(submission.credentials))
    gates.set(GateName.DEMO, *_demo(submission.demo, operator))
    return gates


def _pull_request(repository: str, delivery: Delivery) -> tuple[GateStatus, str]:
    if not delivery.repository:
        return GateStatus.UNCHECKED, "the submission was read from a file, so there is no pull request to check"
    if delivery.repository.lower() != repository.lower():
        return GateStatus.FAILED, f"the pull request is against {delivery.repository}, not {repository}"
    return GateStatus.PASS, f"the pull request is against {repository}"


def _runtime(submission: Submission, operator: Operator) -> tuple[GateStatus, str]:
    if not submission.runtime_url:
        return GateStatus.FAILED, "the submission gives no deployed URL"
    host = host_of(submission.runtime_url)
    if reason := why_not_deployed(host, operator.admitted):
        return GateStatus.FAILED, f"the app is not deployed: {host} is {reason}"
    return GateStatus.UNCHECKED, "the URL looks like a deployment, and was not opened"


def _credentials(credentials: Credentials) -> tuple[GateStatus, str]:
    return {
        Credentials.GIVEN: (GateStatus.UNCHECKED, "a login is given, and was not tried"),
        Credentials.PUBLIC: (GateStatus.UNCHECKED, "the submission says that no login is needed"),
        Credentials.SEPARATE: (GateStatus.BLOCKED, "the login was sent separately, so the operator must supply it"),
        Credentials.MISSING: (GateStatus.UNCHECKED, "no login is given, which is fine if the app is public"),
    }[credentials]


def _demo(demo: Demo | None, operator: Operator) -> tuple[GateStatus, str]:
    if not demo:
        return GateStatus.FAILED, "the submission has no demo: no recording, no link to one and no written script"
    if host := host_of(demo.target):
        if reason := why_not_deployed(host, operator.admitted):
            return GateStatus.FAILED, f"the demo is on {host}, which is {reason}"
        return GateStatus.UNCHECKED, "the demo's link was not opened"
    if demo.present is None:
        return GateStatus.UNCHECKED, f"{demo.target} is named, but there are no files to look for it in"
    if not demo.present:
        return GateStatus.FAILED, f"{demo.target} is named, but is not in the pull request"
    return GateStatus.PASS, f"{demo.target} is there"


async def check_demo_link(url: str, operator: Operator) -> tuple[GateStatus, str]:
    async with Guard(operator.admitted) as guard:
        try:
            status, reached = await asyncio.wait_for(asyncio.to_thread(_follow, url, guard.url), 3 * _LINK_SECONDS)
        except (OSError, ValueError):
            for host, reason in guard.refused.items():
                return GateStatus.FAILED, f"the demo's link leads to {host}, which is {reason}"
            why = next(iter(guard.unreachable.values()), "no usable answer")
            return GateStatus.BLOCKED, f"the demo's link could not be opened from here: {why}"
    # GitHub answers 404 to a stranger for anything in a private repository.
    if status in (404, 410) and host_of(url) != "github.com":
        return GateStatus.FAILED, f"the demo's link answers HTTP {status}"
    if status >= 300:
        return GateStatus.BLOCKED, f"the demo's link answers HTTP {status}, so a person must open it"
    if host_of(reached).startswith(("accounts.", "login.", "consent.")):
        return GateStatus.BLOCKED, "the demo's link asks for a login, so a person must open it"
    return GateStatus.PASS, "the demo's link is reachable"


def _follow(url: str, proxy: str) -> tuple[int, str]:
    import requests

    with requests.Session() as session:
        # The environment could name another proxy, or hosts that skip ours, or a .netrc with passwords.
        session.trust_env, session.max_redirects = False, _MOST_REDIRECTS
        proxies, headers = {"http": proxy, "https": proxy}, {"User-Agent": "Mozilla/5.0 (compatible; expertbank)"}
        with session.get(url, proxies=proxies, headers=headers, stream=True, timeout=_LINK_SECONDS) as response:
            return response.status_code, response.url
