"""The practice loop: get a drill, submit a solution, get the next drill from the feedback."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from expertbank.drills.drill import Drill, Position, check_position
from expertbank.drills.evaluator import MAX_SOLUTION_BYTES, check_solution, evaluate
from expertbank.drills.practice.generator import generate_drill
from expertbank.drills.practice.jobs import JobKey, Jobs
from expertbank.drills.practice.problems import Problem, explained, not_found
from expertbank.drills.practice.store import DrillSubmission, Session, SessionDrill, Store, new_id
from expertbank.drills.reports.feedback_files import save_feedback
from expertbank.drills.result import scored
from expertbank.errors import UserError
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Model
from expertbank.safety.redaction import redact_result

_SAVED = " Your solution is saved."
_STOPPED = "This was stopped before the feedback arrived. Submit the solution again when you are ready."


@dataclass(frozen=True)
class Practice:
    """Whatever goes wrong in here is raised as a `Problem`."""

    store: Store
    client: ModelClient
    model: Model
    root: Path
    """The folder that holds docs/drills/feedbacks."""
    written: Mapping[str, Drill]
    jobs: Jobs = field(default_factory=Jobs)

    def start(self, position: Position) -> Session:
        with explained():
            check_position(position)
        return self.store.add_session(position)

    def session(self, session_id: str) -> Session:
        return self.store.session(session_id) or not_found("practice session")

    def drill(self, session: Session, drill_id: str) -> SessionDrill:
        return self.store.drill(session, drill_id) or not_found("drill")

    def submission(self, session: Session, submission_id: str) -> DrillSubmission:
        return self.store.submission(session, submission_id) or not_found("submission")

    def written_drill(self, session: Session, name: str) -> SessionDrill:
        drill = self.written.get(name) or not_found("written drill")
        begun = (each for each in self.store.drills(session) if each.texts() == drill.texts())
        return next(begun, None) or self.store.add_drill(session, drill)

    async def next_drill(self, session: Session, after: str | None, request_id: str | None) -> SessionDrill:
        """Aimed at the weak areas of the submission `after`, or else of the latest one that was scored."""
        key = JobKey(session.session_id, request_id or new_id(), (after or "",))
        return await self.jobs.run(key, lambda: self._generate(session, after, key))

    async def submit(self, session: Session, drill_id: str, solution: str, request_id: str | None) -> DrillSubmission:
        """The solution is on disk before the model is asked, and the feedback before this returns."""
        drill = self.drill(session, drill_id)
        if len(solution.encode()) > MAX_SOLUTION_BYTES:
            raise Problem(413, "too_large", f"The solution is over {MAX_SOLUTION_BYTES // 1024} KB. Shorten it.")
        solution = solution.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        key = JobKey(session.session_id, request_id or new_id(), (drill.id, solution))
        return await self.jobs.run(key, lambda: self._evaluate(session, drill, solution, key.request_id))

    async def _generate(self, session: Session, after: str | None, key: JobKey) -> SessionDrill:
        # The id follows from the request, so a repeat finds the drill even after a restart.
        drill_id = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
        if written_before := self.store.drill(session, drill_id):
            return written_before
        earlier = [self.submission(session, after)] if after else self.store.submissions(session, "scored")
        latest = earlier[-1].evaluation if earlier else None
        weak_areas = latest.feedback.summary_for_next_drill if latest else ""
        titles = [drill.title for drill in self.store.drills(session)]
        with explained():
            drill = await generate_drill(self.client, self.model, session, weak_areas, titles)
        return self.store.add_drill(session, drill, drill_id)

    async def _evaluate(self, session: Session, drill: SessionDrill, solution: str, request_id: str) -> DrillSubmission:
        alike = [
            each for each in self.store.submissions(session) if (each.drill_id, each.solution) == (drill.id, solution)
        ]
        if answered := next((each for each in alike if each.evaluation and each.request_id == request_id), None):
            return answered
        # Sending an unscored solution again retries it, and adds nothing to the history.
        submission_id = next((each.id for each in alike if each.status == "unscored"), new_id())
        submission = DrillSubmission(id=submission_id, drill_id=drill.id, solution=solution, request_id=request_id)
        self.store.put_submission(session, submission)
        submission.status, submission.problem = "unscored", _STOPPED
        try:
            with explained(_SAVED):
                await self._score(session, drill, submission)
        except Problem as problem:
            submission.problem, problem.submission_id = problem.message, submission.id
            raise
        finally:
            self.store.put_submission(session, submission)
        return submission

    async def _score(self, session: Session, drill: Drill, submission: DrillSubmission) -> None:
        # Each submission is a draw of its own, and a retry of one finds the reply that was already paid for.
        draw = int(submission.id, 16)
        check_solution(submission.solution, drill)
        evaluation = await evaluate(self.client, self.model, drill, submission.solution, session, draw)
        result = scored(evaluation, drill, session, submission.submitted_at)
        try:
            path = save_feedback(self.root, redact_result(result, self.client.endpoints.secrets))
        except UserError as error:
            raise Problem(500, "storage_failed", f"{error}{_SAVED}") from error
        submission.feedback_file_path = path
        submission.status, submission.problem, submission.evaluation = "scored", None, evaluation
