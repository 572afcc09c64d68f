"""The one request for help that is made before a runtime is given up on."""

from expertbank.candidates.gates import GateName
from expertbank.candidates.scorecard import OperatorRequest


def operator_request(gate: GateName, reason: str, title: str, has_url: bool) -> OperatorRequest:
    state = "save a signed-in browser state with `playwright open --save-storage=state.json URL`"
    if gate is GateName.CREDENTIALS:
        need, action = (
            "a working login",
            f"Get a login for the deployed app from the candidate, or sign in and {state}.",
        )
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
