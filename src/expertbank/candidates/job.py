"""Grading one submission: the gates, then the running app, then the diff."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from expertbank.candidates.assignment.rubric import Assignment
from expertbank.candidates.browser.record import Record
from expertbank.candidates.gates import GateName, GateStatus, check_demo_link, check_offline, operator_request
from expertbank.candidates.judging.judge import AppJudge, Models
from expertbank.candidates.masking import Masker, secrets_in
from expertbank.candidates.network.addresses import host_of, origin_of
from expertbank.candidates.network.proxy import EgressProxy, NotDeployed
from expertbank.candidates.options import GradeOptions
from expertbank.candidates.scorecard import Grade, Rating, Ruling, Scorecard, Status, SubmissionSummary
from expertbank.candidates.scoring import GoalResult, add_up
from expertbank.candidates.sight import Viewer
from expertbank.candidates.submission.logins import Login
from expertbank.candidates.submission.reading import Credentials, Submission, find_details
from expertbank.candidates.writes import Permissions
from expertbank.errors import UserError, require_extra
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Outage
from expertbank.llm.models import Model
from expertbank.safety.redaction import redact_result
from expertbank.settings import Settings

if TYPE_CHECKING:
    from expertbank.candidates.judging.assessor import Assessor


@dataclass(frozen=True)
class Graded:
    scorecard: Scorecard
    screenshots: dict[str, bytes] = field(default_factory=dict)


class Grading:
    """One run. `secrets` are the grader's own keys and tokens."""

    def __init__(
        self, assignment: Assignment, submission: Submission, options: GradeOptions, secrets: list[str]
    ) -> None:
        if options.state and not options.runtime_url:
            # The state holds the operator's sessions on other sites too, and a candidate could name one of those.
            raise UserError("--browser-state: add --url to say which app the state is for.")
        self.assignment, self.submission, self.options = assignment, submission, options
        self.details = details = find_details(submission, assignment.story, options)
        self.gates = check_offline(assignment.rubric.repository, submission, details, options)
        self.record = Record()

        grants = options.grants_for(submission.number, details.runtime_url)
        self.state = options.state or next((grant.state for grant in grants if grant.state), None)
        self.granted = [Login(grant.username, grant.password) for grant in grants if grant.password]
        names = (*submission.names, host_of(details.runtime_url or ""))
        tokens = (*secrets, *(self.state.only_for(details.runtime_url or "").secrets if self.state else []))
        links = (details.runtime_url or "", details.demo.target if details.demo else "")
        tokens += tuple(secret for link in links for secret in secrets_in(link))
        # The candidate's own keys go to the addresses that they gave, and the operator's to one origin.
        self.headers = {origin_of(url): {**details.keys} for url in (*details.endpoints, details.runtime_url or "")}
        for grant in grants:
            self.headers[grant.origin] |= grant.headers
        self.has_granted_keys = any(grant.headers for grant in grants)
        tokens += tuple(
            value.split()[-1] for each in self.headers.values() for value in each.values() if len(value.strip()) >= 8
        )
        self.masker = Masker((*self.granted, *details.logins), tokens, names)
        self.notes = list(submission.notes)
        if not grants and any(grant.pr == submission.number for grant in options.grants):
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
            driver = Viewer(client, model)
            viewer = driver if judge_model == model else Viewer(client, judge_model)
            models = Models(driver, AppJudge(viewer, self.assignment.story, self.masker, self.record.screenshots))
        elif not all(point.steps for point in self.assignment.rubric.points):
            announce(f"No key is set for {model}, so the points without steps cannot be scored.")
        graded = await self._graded(models, screenshots or bool(models), announce)
        graded.scorecard.usage = client.usage
        if models:
            graded.scorecard.model, graded.scorecard.judge_model = str(model), str(judge_model)
        return graded

    @property
    def _url_is_to_be_asked_for(self) -> bool:
        """A missing URL is the one failure that the operator may still mend."""
        return not (self.details.runtime_url or self.options.final) and len(self.gates.failed) == 1

    async def _graded(self, models: Models | None, screenshots: bool, announce: Callable[[str], None]) -> Graded:
        url, demo = self.details.runtime_url, self.details.demo
        if self._url_is_to_be_asked_for:
            return self._ask_the_operator(GateName.RUNTIME)
        if self.gates.failed or not url:
            return self._scored([], {})
        if demo and host_of(demo.target):
            self.gates.set(GateName.DEMO, *await check_demo_link(demo.target, self.options))
        elif self.gates[GateName.DEMO].status is GateStatus.UNCHECKED:
            self.gates[GateName.DEMO].status = GateStatus.BLOCKED
        if self.gates[GateName.DEMO].status is GateStatus.FAILED:
            return self._scored([], {})

        async with EgressProxy(self.options.allowed_hosts, via=self.options.company_proxy) as proxy:
            try:
                await proxy.addresses_of(host_of(url))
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
                return await self._in_the_browser(url, proxy, models, screenshots, announce)
            except (BrowserBroke, Outage) as fault:
                reason = f"No evaluation took place, because the grader broke: {fault}. Run it again."
                return self._finish(verdict=Grade.INCONCLUSIVE, reason=reason)

    async def _in_the_browser(
        self, url: str, proxy: EgressProxy, models: Models | None, screenshots: bool, announce: Callable[[str], None]
    ) -> Graded:
        from expertbank.candidates.browser.launch import chromium
        from expertbank.candidates.browser.opening import open_app
        from expertbank.candidates.browser.tab import Tab, TabConfig
        from expertbank.candidates.judging.assessor import Assessor

        limits, waits = self.assignment.rubric.limits, self.options.cold_start_seconds
        logins = [*self.granted, *self.details.logins]
        requests = (step.request for point in self.assignment.rubric.points for step in point.steps if step.request)
        first = next((each.path for each in requests if each.method == "GET" and not each.status), "")
        config = TabConfig(
            url,
            logins,
            self.state,
            self.masker,
            limits.wait_seconds,
            screenshots,
            self.details.endpoints,
            self.headers,
            first,
        )
        async with (
            chromium(self.options.chromium) as browser,
            contextlib.AsyncExitStack() as stack,
        ):
            tab = Tab(browser, proxy, config, self.record)
            tab.traffic.permissions = Permissions(self.assignment.rubric.writes)
            stack.push_async_callback(tab.close)
            announce(f"Opening {self.masker.hide(url)}")
            obstacle = await open_app(tab, limits.cold_start_seconds if waits is None else waits, announce)
            if obstacle and not (obstacle.front_page_is_public and self.options.final):
                return self._could_not_get_in(obstacle.gate, obstacle.reason, obstacle.not_deployed)
            if self.details.credentials is Credentials.SEPARATE and not self.options.final:
                return self._could_not_get_in(GateName.CREDENTIALS, "the login for it was sent separately")
            opened = "the deployed app opened in the browser" if tab.has_page else f"it has no page; {tab.outcome()}"
            self.gates.set(GateName.RUNTIME, GateStatus.PASS, opened)
            return await self._assessed(Assessor(self.assignment, self.submission, self.details, tab, models), announce)

    async def _assessed(self, assessor: "Assessor", announce: Callable[[str], None]) -> Graded:
        tab = assessor.tab
        await assessor.try_the_points(announce)
        if assessor.locked_out:
            return self._could_not_get_in(GateName.CREDENTIALS, "all but the front page asks for a login that works")
        if not (tab.has_page or any(each.rating.ceiling for each in assessor.tried)):
            # A service that answers is no runtime for a story that it shows nothing of. The page may be elsewhere.
            return self._could_not_get_in(
                GateName.RUNTIME, "it has no page, and its API and tools show none of the story"
            )
        way_in = "the login works" if tab.login else "the saved state works" if self.state else "no login was needed"
        if not tab.has_page and any(self.headers.values()):
            way_in = "the given key was sent"
        if tab.refused_logins and not tab.login:
            if not self.options.final:
                return self._could_not_get_in(GateName.CREDENTIALS, "part of the app asks for a login that works")
            way_in = "the login did not work, so the app was graded as far as it is public"
        self.gates.set(GateName.CREDENTIALS, GateStatus.PASS, way_in)
        by_operator = tab.login in self.granted if tab.login else bool(self.state) or self.has_granted_keys
        ratings = await assessor.ratings(self.gates, self.options, by_operator, announce)
        self.notes += assessor.notes
        return self._scored(
            assessor.tried,
            ratings,
            boundaries=assessor.boundaries,
            criteria=assessor.criteria,
            demo_seen=assessor.demo.seen,
            demo=assessor.demo.rating,
        )

    def _could_not_get_in(self, gate: GateName, reason: str, not_deployed: bool = False) -> Graded:
        reason = self.masker.hide(reason)
        status = GateStatus.FAILED if not_deployed or self.options.final else GateStatus.BLOCKED
        self.gates.set(GateName.RUNTIME, status, "the app could not be exercised without a working login")
        self.gates.set(gate, status, f"the app is not deployed: {reason}" if not_deployed else reason)
        return self._scored([], {}) if status is GateStatus.FAILED else self._ask_the_operator(gate)

    def _ask_the_operator(self, gate: GateName) -> Graded:
        reason = self.gates[gate].reason
        request = operator_request(gate, reason, self.assignment.rubric.title, bool(self.details.runtime_url))
        summary = f"The runtime could not be exercised: {reason}. There is no score until the operator answers."
        return self._finish(verdict=Grade.INCONCLUSIVE, reason=summary, operator_request=request)

    def _scored(self, tried: list[GoalResult], ratings: dict[str, Rating], **outcome: Any) -> Graded:
        rubric = self.assignment.rubric
        total = add_up(rubric, self.gates, tried, ratings)
        if self.gates.failed:
            reason = "not tried, since a gate failed"
            outcome["criteria"] = [
                Ruling(name=each.name, status=Status.FAIL, reason=reason) for each in rubric.criteria
            ]
        return self._finish(**vars(total), **outcome)

    def _finish(self, **outcome: Any) -> Graded:
        details, submission, demo = self.details, self.submission, self.details.demo
        rubric, untried = self.assignment.rubric, "not tried, since no evaluation took place"
        outcome.setdefault(
            "criteria", [Ruling(name=each.name, status=Status.BLOCKED, reason=untried) for each in rubric.criteria]
        )
        card = Scorecard(
            pass_from=rubric.thresholds.pass_from,
            partial_from=rubric.thresholds.partial_from,
            title=self.assignment.rubric.title,
            pull_request=f"{submission.repository}#{submission.number}" if submission.number else None,
            commit=submission.commit,
            sent=self.options.sent,
            final=self.options.final,
            submission=SubmissionSummary(
                runtime_url=self._address(details.runtime_url),
                runtime_source=details.runtime_source,
                demo=self._address(demo.target if demo else None),
                demo_source=demo.source if demo else None,
                credentials=details.credentials,
            ),
            gates=list(self.gates.values()),
            steering=self.record.steering,
            notes=self.notes,
            checks=self.record.checks,
            **outcome,
        )
        return Graded(redact_result(card, self.masker.distinctive), self.record.screenshots)

    def _address(self, url: str | None) -> str | None:
        """A password can be in a query. In a host or a path, "demo" is just a word."""
        before, mark, query = (url or "").partition("?")
        return before + mark + self.masker.hide(query) or None
