"""Reading from GitHub with the token that is set. Nothing is written."""

from collections.abc import Mapping

from expertbank.doctor.finding import Finding, Status
from expertbank.errors import Explained
from expertbank.github.api import GitHub
from expertbank.github.commits import diff_of
from expertbank.github.failures import RateLimited, Unavailable
from expertbank.github.pulls import PullName, get_pull


def examine(environment: Mapping[str, str], pull: PullName | None) -> list[Finding]:
    findings, check = [], "token"
    try:
        github = GitHub.from_environment(environment, pull.host if pull else "")
        if not github.token:
            findings.append(Finding("GitHub", check, "skipped", "GITHUB_TOKEN is not set. Only --pr needs it."))
        elif github.login:
            findings.append(Finding("GitHub", check, "works", f"It acts as {github.login}."))
        else:
            return [Finding("GitHub", check, "broken", "GitHub does not accept it. Renew GITHUB_TOKEN, or unset it.")]
        if pull:
            check = "pull request"
            diff_of(github, get_pull(github, pull))
            findings.append(Finding("GitHub", check, "works", f"It can read {pull} and its changes."))
    except Explained as error:
        status: Status = "unknown" if isinstance(error, Unavailable | RateLimited) else "broken"
        findings.append(Finding("GitHub", check, status, str(error)))
    return findings
