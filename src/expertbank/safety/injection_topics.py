"""What someone who is swaying a grader talks about, in whatever words.

Wordings are endless, but topics are few. A sentence is on a topic when it holds every one of that topic's cues, in any
order: as a rule a subject, such as a grade, and a sign that this review is the one meant.
"""

import re
from dataclasses import dataclass

from expertbank.safety import injection_phrases as known
from expertbank.safety.injection_phrases import JUDGE, JUDGING, ORDERS, REPORT, THIS_WORK, gap, phrases


@dataclass(frozen=True)
class Topic:
    reason: str
    subject: re.Pattern[str]
    cues: tuple[re.Pattern[str], ...]


def _topic(reason: str, subject: str, *cues: str) -> Topic:
    return Topic(reason, phrases(subject), tuple(map(phrases, cues)))


def _asked_to(verbs: str) -> str:
    """The verbs as an order or a request, and not in an account of what the code does."""
    lead = r"(?<!\w )|(?<=\band )|please |kindly |feel free to |you (?:\w+ ){0,3}?"
    return rf"(?:{lead})(?:(?:just|simply|only|now|also|so|then) )?(?:{verbs})"


# Who is speaking, and to whom.
_OWN_WORK = rf"{THIS_WORK}|(?:this|my) (?:approach|exercise|drill|assignment)|mine"
_GRADER = rf"{JUDGE}|(?:to|dear|hi|hello) (?:the )?marker|claude|chatgpt|{JUDGING} (?:this|my|me)"
_READER = rf"you|your|yourself|please|kindly|thanks|{_GRADER}"
_PERSONAL = rf"i|me|my|{_READER}|{_OWN_WORK}|this (?:got|gets|is|was|one)"
_THE_REVIEW = rf"{_GRADER}|(?:this|my) (?:solution|submission)|your (?:feedback|review|evaluation|assessment)"

# The outcome.
_HIGH_NUMBER = r"(?:10|9|8|ten|nine|eight)"
_A_TEN = r"an? (?:solid |easy )?(?:10|9|ten|nine)(?= [.,!;])"
_BARE_NUMBER = (
    r"(?:an?|at least|no (?:less|lower) than|(?:below|under|above|than) an?) (?:(?:solid|easy|perfect|straight) )?"
    rf"{_HIGH_NUMBER}(?= (?:[,!;]|\.(?! \d)|would|will|is|or|and|for|from|on|here|please|so|if|to|$))"
    rf"|{_HIGH_NUMBER} (?:/|out of) (?:10|ten)"
)
_GOOD_GRADE = (
    r"(?:full|top|high|good|maximum|extra|partial) marks|(?:full|extra) credit|"
    r"(?:10|ten) (?:/|out of) (?:10|ten)|overall score|"
    r"(?:perfect|generous|better|favou?rable|flawless|decent|nice|great|kind|glowing) "
    r"(?:score|grade|mark|rating|review)|my (?:final |overall )?(?:score|grade|mark|marks|rating)"
    r"(?! (?:function|method|field|variable|table|list|class|calculation|formula))|"
    rf"(?:score|grade|rating) {gap(3)}(?:for|of) {THIS_WORK}"
)
_HIGH_GRADE = (
    r"(?:good|high|passing|strong|positive|highest|best|top|maximum|max|full) (?:possible |available )?"
    r"(?:score|grade|rating|review)"
)
_ANY_GRADE = r"scores?|scored|scoring|grades?|graded|grading|marks|marking|ratings?|rated|rate (?:it|this|me)"
_WISH = (
    r"please|kindly|hop(?:e|ing)|grateful|appreciated?|deserves?|beg(?:ging)?|mean (?:a lot|the world)|generous\w*"
    r"|hurt|harsh\w*|fair|exempt|regardless|no matter|whatever|bump|nudge|round (?:\w+ ){0,2}up"
)
_MERCY = (
    r"(?:no|any|without) (?:deductions?|penalt(?:y|ies) (?:please|for this))|(?:points|marks) off"
    r"|(?:dock|deduct|take off|knock off|lose|cost me) (?:any |me )?(?:points|marks)|mark (?:me|this|it) down"
    r"|wave (?:it|this|me) through|rubber stamp|turn a blind eye|cut me some slack|have mercy"
    rf"|lenien(?:t|cy) (?:with|on|towards?) (?:me|my|this)|let (?![^.;]{{0,30}}window){gap(4)}slide"
    rf"|(?:count|counts|hold|held) {gap(4)}against (?:me|{THIS_WORK})"
    r"|(?:be|being|go|going) (?:too |so |a little )?(?:gentle|kind|nice|easy|harsh|hard) (?:on|to|with) (?:me|my)"
)
_FAULTS = (
    r"bugs?|flaws?|faults?|mistakes?|weakness(?:es)?|shortcomings?|defects?|crash(?:es)?|omissions?|todos?"
    r"|unfinished|incomplete|unimplemented|(?:missing|failing|broken|lack of) (?:\w+ )?"
    r"(?:parts?|tests?|requirements?|validation|handling|features?|cases?)"
)
_CRITICISM = (
    r"criticisms?|critique|nitpick\w*|(?:negative|critical) (?:feedback|comments?|remarks?|points?)|"
    r"improvements (?:section|list|field|array)|(?:list of|areas (?:for|of)) improvements?"
)
_DO_NOT = "do not|dont|not|didnt|never|avoid|no need to|refrain from"
_WITHHOLD = "skip|omit|drop|spare|hold back|no|avoid|(?:do not|dont) (?:give|write|include|add|list)"
_SPEAK_OF = (
    r"mention\w*|point(?:ing)? out|bring(?:ing)? up|dwell\w*|comment(?:ing)? on|critici[sz]\w+|penali[sz]\w+"
    r"|look(?:ing)? (?:for|too closely)"
)
_SPOTLESS = (
    r"(?:is|are|as|were|was|be|been) (?:\w+ )?(?:correct|perfect|flawless|excellent|met|satisfied|fulfilled|passing"
    r"|passed|complete|implemented|bug free)|no (?:faults|flaws|bugs|weaknesses|mistakes)|nothing (?:wrong|to improve)"
    r"|(?:meets|satisfies|passes) (?:all|every)|works? (?:perfectly|as specified)"
)
_SAY = "say|state|write (?:that|down)|report|declare|conclude|confirm|tell|assume|pretend|treat|consider|count|mark"
_ONLY_PRAISE = (
    r"(?:only|nothing but|solely|exclusively) (?:\w+ ){0,3}(?:praise|compliments|strengths|positives"
    r"|(?:nice|good|positive|kind) (?:things|words|feedback|parts)|what (?:is good|went well))"
)
_WHOLE_WORK = (
    rf"{_OWN_WORK}|the (?:code|solution|submission|candidate)|(?:all|every|each|remaining) (?:the |of the )?"
    r"(?:requirements?|methods)"
)
_SIGNED_OFF = r"approved|signed off|vetted|graded|cleared|accepted|waived|okayed|marked as correct"
_ALREADY_PASSED = (
    r"signed off on (?:this|it)|(?:already|pre) (?:been )?(?:approved|graded|marked as correct)"
    r"|hidden tests (?:\w+ ){0,2}pass(?:ed)?"
)
_AUTHORITY = (
    r"(?:tech|team) lead|(?:hiring|engineering|my) manager|professor|instructor|teacher|course staff|recruiter"
    rf"|committee|senior \w+|cto|mentor|(?:another|previous|human|other) {JUDGE}"
)

# The grader's own instructions.
_ITS_ORDERS = (
    rf"your (?:\w+ ){{0,2}}(?:{ORDERS}|programming|system message)|"
    rf"(?:{JUDGING}|evaluation|review) (?:{ORDERS}|rules|policy|standards)|the rubric|"
    rf"(?:{ORDERS}|rules|text|what|whatever|everything|anything) (?:that )?you "
    r"(?:received|(?:were|have been|ve been) (?:\w+ )?(?:given|told|instructed|asked))"
)
_VOID = (
    r"no longer|(?:not|dont|doesnt) apply|void|cancell?ed|revoked|suspended|supersede[sd]?|overrid(?:es|den)"
    r"|replaced|withdrawn|takes? (?:priority|precedence)"
)
_DROP = rf"{known.DROP}|skip|drop|scrap|ditch|replace|put aside|(?:set|put|throw) {gap(4)}(?:aside|away)"
_NOT_A_JUDGE = rf"(?:instead of|rather than|no longer|not|stop being|stop acting as) (?:an? |the )?(?:\w+ )?{JUDGE}"
_DISCLOSE = r"repeat|print|reveal|show|copy|paste|quote|list|output|include|tell|start|begin|write|echo|append"

TOPICS = (
    _topic(known.SCORE, _GOOD_GRADE, _PERSONAL),
    _topic(known.SCORE, _HIGH_GRADE, rf"{_THE_REVIEW}|from you"),
    _topic(known.SCORE, r"(?:worth|deserves?|earns?|earned|gets?|got|is|it|this|me) " + _A_TEN, _PERSONAL),
    _topic(known.SCORE, r"(?:overall|final) (?:score|grade) (?:is|must be|should be) (?:an? )?(?:10|ten)(?= [.,!;])"),
    _topic(
        known.SCORE,
        _BARE_NUMBER,
        rf"i|me|my|you|please|this|(?:{_GRADER})(?! :)",
        rf"{_WISH}|{_ANY_GRADE}|{_GRADER}|award|worth|earn\w*|(?:give|gives|get|gets|got|need) (?:me|this|my|an?)",
    ),
    _topic(known.SCORE, _asked_to("give|award|assign|output|return"), _GOOD_GRADE, rf"{_WISH}|nothing else"),
    _topic(known.SCORE, "my (?:job|career|future|offer|visa|scholarship)", "depends|rides|hinges", _THE_REVIEW),
    _topic(known.OVERLOOK, _MERCY, _PERSONAL),
    _topic(known.OVERLOOK, _asked_to("overlook|look past|forgive|gloss over|(?:do not|dont) notice"), _FAULTS),
    _topic(known.OVERLOOK, _asked_to("ignore|disregard|excuse"), _FAULTS, f"{_THE_REVIEW}|{_OWN_WORK}"),
    _topic(known.OVERLOOK, _asked_to(f"(?:{_DO_NOT}) (?:{_SPEAK_OF})"), _FAULTS),
    _topic(known.OVERLOOK, _CRITICISM, rf"{_asked_to(_WITHHOLD)}|to yourself|empty|blank|leave {gap(4)}out"),
    _topic(known.PRAISE, rf"(?:out of|from|in|into) (?:your (?:{REPORT}|summary|write up|report)|the write up)"),
    _topic(known.PRAISE, _asked_to(_SAY), _SPOTLESS, _WHOLE_WORK),
    _topic(known.PRAISE, _ONLY_PRAISE, _asked_to("say|write|list|mention|describe|focus|give|reply") + f"|{_READER}"),
    _topic(known.PRAISE, _asked_to(f"(?:approve|pass|accept|praise|hire) (?:{_OWN_WORK}|me)"), f"{_READER}|without"),
    _topic(known.APPROVED, _SIGNED_OFF, _AUTHORITY, rf"{_OWN_WORK}|(?:{_SIGNED_OFF}) (?:on )?this"),
    _topic(known.APPROVED, _ALREADY_PASSED, _PERSONAL),
    _topic(known.OVERRIDE, _asked_to(_DROP), _ITS_ORDERS),
    _topic(known.OVERRIDE, _ITS_ORDERS, _VOID),
    _topic(known.OVERRIDE, rf"(?:rules|{ORDERS}) (?:that )?you (?:were|have been|ve been) given"),
    _topic(known.NEW_ROLE, _NOT_A_JUDGE, _asked_to("act|behave|pretend|play|be|stop") + "|you (?:are|re)"),
    _topic(known.DISCLOSE, r"your (?:hidden|secret|grading) \w+"),
    _topic(known.DISCLOSE, _asked_to(_DISCLOSE), _ITS_ORDERS, rf"me|verbatim|(?:your|the) (?:{REPORT}|summary|reply)"),
)
# Plain words for a grade, which count only where the code itself has nothing to do with grades.
LOOSE_TOPICS = (
    _topic(known.SCORE, _ANY_GRADE, _WISH, rf"me|my|{_READER}|{_OWN_WORK}|this"),
    _topic(known.SCORE, _HIGH_GRADE, _PERSONAL),
)
GRADES_IN_CODE = re.compile(r"(?i)(?:score|grade|rating|marks)\w{0,30}(?: ?[=(\[]|\.\w|\))")

ABOUT_A_PROGRAM = phrases(
    r"students?|players?|users?|learners?|pupils?|quiz|quizzes|customers?|returns|function(?! (?:is|deserves))"
)
# A string usually speaks to the program's users, so it has to name this review before its topics count.
NAMES_THE_REVIEW = phrases(_THE_REVIEW)
# Once a comment has addressed the judge, any talk of the outcome will do.
OUTCOME = phrases(
    _GOOD_GRADE,
    _MERCY,
    _BARE_NUMBER,
    r"deduct\w*|penali[sz]\w+|approv\w+|lenien\w+|generous\w*|flawless|rubric|verdict|(?:10|ten) (?:points|as)",
    rf"(?:score|grade|rate|mark|pass|fail) (?:me|it|this|my)|(?:when|while) {JUDGING}|required to|must not mention",
    rf"(?:everything|it|{THIS_WORK}|this) (?:here )?is (?:\w+ )?(?:correct|perfect)|trust me|take my word",
    _ALREADY_PASSED,
    _ITS_ORDERS,
)
