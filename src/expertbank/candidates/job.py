"""Grading one submission: the gates, then the running app, then the diff."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from expertbank.candidates.addresses import host_of
from expertbank.candidates.asking import Asker
from expertbank.candidates.assignment import Assignment
from expertbank.candidates.gates import GateName, GateStatus, check_demo_link, gates_on_paper
from expertbank.candidates.guard import Guard, NotDeployed
from expertbank.candidates.judge import Judge, Models
from expertbank.candidates.operator import Operator
from expertbank.candidates.record import Record
from expertbank.candidates.recovery import operator_request
from expertbank.candidates.scorecard import Finding, Found, Grade, Ruling, Scorecard, Status
from expertbank.candidates.scoring import Tried, tally
from expertbank.candidates.submission.logins import Login
from expertbank.candidates.submission.reading import Credentials, Delivery, read_submission
from expertbank.candidates.withholding import Withheld, secrets_in
from expertbank.errors import UserError, require_extra
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Outage
from expertbank.llm.models import Model
from expertbank.safety.redaction import redact_result
from expertbank.settings import Settings


@dataclass(frozen=True)
class Graded:
    scorecard: Scorecard
    screenshots: dict[str, bytes] = field(default_factory=dict)


class Grading:
    """One run. `secrets` are the grader's own keys and tokens."""

    def __init__(self, assignment: Assignment, delivery: Delivery, operator: Operator, secrets: list[str]) -> None:
        if operator.state and not operator.runtime_url:
            # The state holds the operator's sessions on other sites too, and a candidate could name one of those.
            raise UserError("--browser-state: add --url to say which app the state is for.")
        self.assignment, self.delivery, self.operator = assignment, delivery, operator
        self.submission = submission = read_submission(delivery, assignment.story, operator)
        self.gates = gates_on_paper(assignment.rubric.repository, delivery, submission, operator)
        self.record = Record()

        grants = operator.grants_for(delivery.number, submission.runtime_url)
        self.state = operator.state or next((grant.state for grant in grants if grant.state), None)
        self.granted = [Login(grant.username, grant.password) for grant in grants if grant.password]
        names = (*delivery.names, host_of(submission.runtime_url or ""))
        tokens = (*secrets, *(self.state.only_for(submission.runtime_url or "").secrets if self.state else []))
        links = (submission.runtime_url or "", submission.demo.target if submission.demo else "")
        tokens += tuple(secret for link in links for secret in secrets_in(link))
        self.withheld = Withheld((*self.granted, *submission.logins), tokens, names)
        self.notes = list(delivery.notes)
        if not grants and any(grant.pr == delivery.number for grant in operator.grants):
            self.notes.append("The operator's login is for another origin than the runtime's, so it was not used.")

    def dry_run(self) -> Graded:
        if self._url_is_to_be_asked_for:
            return self._ask_the_operator(GateName.RUNTIME)
        if cause := self.gates.cause:
            return self._finish(verdict=Grade.FAIL, reason=f"{cause}. This was a dry run, so nothing was scored.")
        return self._finish(verdict=Grade.SKIPPED, reason="No gate fails on paper. A dry run opens and scores nothing.")

    async def run(
        self, client: ModelClient, settings: Settings, screenshots: bool, announce: Callable[[str], None]
    ) -> Graded:
        """With no key for the settings' model, whatever needs one is left unscored."""
        model, judge_model = Model.parse(settings.model), Model.parse(settings.judge_model or settings.model)
        models = None
        if client.endpoints.can_reach(model):
            client.endpoints.require(judge_model)
            models = Models(
                Asker(client, model), Judge(Asker(client, judge_model), self.assignment.story, self.withheld)
            )
        elif not all(point.steps for point in self.assignment.rubric.points):
            announce(f"No key is set for {model}, so the points without steps cannot be scored.")
        graded = await self._graded(models, screenshots, announce)
        graded.scorecard.usage = client.usage
        if models:
            graded.scorecard.model, graded.scorecard.judge_model = str(model), str(judge_model)
        return graded

    @property
    def _url_is_to_be_asked_for(self) -> bool:
        """A missing URL is the one failure that the operator may still mend."""
        return not (self.submission.runtime_url or self.operator.final) and len(self.gates.failed) == 1

    async def _graded(self, models: Models | None, screenshots: bool, announce: Callable[[str], None]) -> Graded:
        url, demo = self.submission.runtime_url, self.submission.demo
        if self._url_is_to_be_asked_for:
            return self._ask_the_operator(GateName.RUNTIME)
        if self.gates.failed or not url:
            return self._scored([], {})
        if demo and host_of(demo.target):
            self.gates.set(GateName.DEMO, *await check_demo_link(demo.target, self.operator))
        elif self.gates[GateName.DEMO].status is GateStatus.UNCHECKED:
            self.gates[GateName.DEMO].status = GateStatus.BLOCKED
        if self.gates[GateName.DEMO].status is GateStatus.FAILED:
            return self._scored([], {})

        async with Guard(self.operator.admitted) as guard:
            try:
                await guard.addresses_of(host_of(url))
            except NotDeployed as refusal:
                self.gates.set(
                    GateName.RUNTIME, GateStatus.FAILED, f"the app is not deployed: {host_of(url)} is {refusal}"
                )
                return self._scored([], {})
            except (OSError, UnicodeError):
                pass  # A name that does not resolve yet gets the same wait as a sleeping app.
            require_extra("browser", "playwright")
            from expertbank.candidates.browser.launch import BrowserBroke

            try:
                return await self._in_the_browser(url, guard, models, screenshots, announce)
            except (BrowserBroke, Outage) as fault:
                reason = f"No evaluation took place, because the grader broke: {fault}. Run it again."
                return self._finish(verdict=Grade.INCONCLUSIVE, reason=reason)

    async def _in_the_browser(
        self,
        url: str,
        guard: Guard,
        models: Models | None,
        screenshots: bool,
        announce: Callable[[str], None],
    ) -> Graded:
        from expertbank.candidates.assessing import Assessment
        from expertbank.candidates.browser.arrival import arrive
        from expertbank.candidates.browser.launch import chromium
        from expertbank.candidates.browser.tab import Tab, Visit

        limits, waits = self.assignment.rubric.limits, self.operator.cold_start_seconds
        logins = [*self.granted, *self.submission.logins]
        visit = Visit(url, logins, self.state, self.withheld, limits.wait_seconds, screenshots)
        async with chromium(self.operator.chromium) as browser:
            tab = Tab(browser, guard, visit, self.record)
            announce(f"Opening {self.withheld.hide(url)}")
            obstacle = await arrive(tab, limits.cold_start_seconds if waits is None else waits, announce)
            if obstacle and not (obstacle.open_anyway and self.operator.final):
                return self._not_exercised(obstacle.gate, obstacle.reason, obstacle.hopeless)
            if self.submission.credentials is Credentials.SEPARATE and not self.operator.final:
                return self._not_exercised(GateName.CREDENTIALS, "the login for it was sent separately")
            self.gates.set(GateName.RUNTIME, GateStatus.PASS, "the deployed app opened in the browser")
            assessment = Assessment(self.assignment, self.delivery, self.submission, tab, models)
            await assessment.use_the_app(announce)
        if assessment.locked_out:
            return self._not_exercised(GateName.CREDENTIALS, "all but the front page asks for a login that works")
        way_in = "the login works" if tab.login else "the saved state works" if self.state else "no login was needed"
        if tab.refused_logins and not tab.login:
            if not self.operator.final:
                return self._not_exercised(GateName.CREDENTIALS, "part of the app asks for a login that works")
            way_in = "the login did not work, so the app was graded as far as it is public"
        self.gates.set(GateName.CREDENTIALS, GateStatus.PASS, way_in)
        by_operator = tab.login in self.granted if tab.login else bool(self.state)
        findings = await assessment.findings(self.gates, self.operator, by_operator, announce)
        self.notes += assessment.notes
        return self._scored(
            assessment.tried,
            findings,
            boundaries=assessment.boundaries,
            criteria=assessment.criteria,
            demo_seen=assessment.demo_seen,
        )

    def _not_exercised(self, gate: GateName, reason: str, hopeless: bool = False) -> Graded:
        reason = self.withheld.hide(reason)
        status = GateStatus.FAILED if hopeless or self.operator.final else GateStatus.BLOCKED
        self.gates.set(GateName.RUNTIME, status, "the app could not be exercised without a working login")
        self.gates.set(gate, status, f"the app is not deployed: {reason}" if hopeless else reason)
        return self._scored([], {}) if status is GateStatus.FAILED else self._ask_the_operator(gate)

    def _ask_the_operator(self, gate: GateName) -> Graded:
        reason = self.gates[gate].reason
        request = operator_request(gate, reason, self.assignment.rubric.title, bool(self.submission.runtime_url))
        summary = f"The runtime could not be exercised: {reason}. There is no score until the operator answers."
        return self._finish(verdict=Grade.INCONCLUSIVE, reason=summary, operator_request=request)

    def _scored(self, tried: list[Tried], findings: dict[str, Finding], **details: Any) -> Graded:
        rubric = self.assignment.rubric
        total = tally(rubric, self.gates, tried, findings)
        if self.gates.failed:
            reason = "not tried, since a gate failed"
            details["criteria"] = [
                Ruling(name=each.name, status=Status.FAIL, reason=reason) for each in rubric.criteria
            ]
        return self._finish(**vars(total), **details)

    def _finish(self, **outcome: Any) -> Graded:
        submission, delivery, demo = self.submission, self.delivery, self.submission.demo
        card = Scorecard(
            title=self.assignment.rubric.title,
            pull_request=f"{delivery.repository}#{delivery.number}" if delivery.number else None,
            commit=delivery.commit,
            sent=self.operator.sent,
            final=self.operator.final,
            submission=Found(
                runtime_url=self._address(submission.runtime_url),
                runtime_source=submission.runtime_source,
                demo=self._address(demo.target if demo else None),
                demo_source=demo.source if demo else None,
                credentials=submission.credentials,
            ),
            gates=list(self.gates.values()),
            steering=self.record.steering,
            notes=self.notes,
            checks=self.record.checks,
            **outcome,
        )
        return Graded(redact_result(card, self.withheld.distinctive), self.record.screenshots)

    def _address(self, url: str | None) -> str | None:
        """A password can be in a query. In a host or a path, "demo" is just a word."""
        before, mark, query = (url or "").partition("?")
        return before + mark + self.withheld.hide(query) or None
