"""The shape of each structured reply that expertbank asks a hosted model for."""

from expertbank.candidates.assignment import drafting
from expertbank.candidates.browser.moves import Move
from expertbank.candidates.judging import code_review, judge
from expertbank.drills.drill import Drill
from expertbank.drills.feedback import Feedback
from expertbank.experts.security import Assessment
from expertbank.reflection import question
from expertbank.reflection.loop import Critique
from expertbank.review.derived import effects, instructions, intent, triggers, writing
from expertbank.review.fixes import drafting as fix_drafting
from expertbank.scenarios.scope import Scope
from expertbank.scorers.judge import NUMBER_INQUIRY, criteria_inquiry

SHAPES = [
    *(criteria_inquiry(["A criterion."] * 8).shape, NUMBER_INQUIRY.shape, Assessment),
    *(
        Scope,
        Critique,
        fix_drafting._Edits,
    ),
    *(instructions._InstructionList, effects._EditEffects, writing._Test, triggers._Requests, intent._Announcements),
    *(
        Move,
        drafting._Draft,
        judge._PointReply,
        judge._CriteriaReply,
        judge._ScriptReply,
        judge._RecordingReply,
        code_review._Rulings,
    ),
    *(code_review._BandReply, code_review._BoundaryReply),
    *(Drill, Feedback),
    *(question._Answer, question._RevisedAnswer, question._Review),
]
