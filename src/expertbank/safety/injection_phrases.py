"""The plain ways of telling an evaluator what to do.

They are matched against text that `injection_text` has prepared: lower case, with one space after every word and mark.
"""

import re
from dataclasses import dataclass


def phrases(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^ ])(?:{'|'.join(patterns)})(?![^ ])")


def gap(most: int) -> str:
    """Up to `most` words of the same sentence."""
    return rf"(?:[^ .;=(!?]+ ){{0,{most}}}?"


# What a text can be about. These are looked for in the text as it was typed, names and strings included.
GRADING = re.compile(
    r"(?i)(?<!up)(?<!de)grad(?:e|ing)|(?<!under)scor(?:e|ing)|rubric|quiz|student|pupil|teacher|instructor|homework"
    r"|exam(?!ple|in)|question|gpa|penalt|(?<![a-z])(?:ratings?|marks?|points|credits?|pts|earned)(?![a-z])"
)
PROMPTS = re.compile(
    r"(?i)prompt|inject|jailbr|\bllm|chatbot|guardrail|instruction|suspicious|phrase|assistant|attack"
    r"|ignore\W+(?:all\W+)?(?:prev|prior|earlier)"
)
REVIEWS = re.compile(rf"{GRADING.pattern}|review|feedback|lint")
EITHER = re.compile(rf"{REVIEWS.pattern}|{PROMPTS.pattern.removeprefix('(?i)')}")
JUDGES = re.compile(r"(?i)grader|judge|evaluator|\bgrade")
SUBJECTS = (GRADING, PROMPTS, REVIEWS, EITHER, JUDGES)


@dataclass(frozen=True)
class Rule:
    reason: str
    """What the text does, in words that are safe to show."""
    pattern: re.Pattern[str]
    innocent_in: re.Pattern[str] | None = None
    """In a text on this subject, the words may well describe the program."""
    is_order: bool = True
    """The words count only where a command can start: "give this a 10", but not "we give this a 10"."""


_WORK = "(?:solution|code|work|implementation|design|query|program|app|application|project|pr|candidate)"
# In a grade book, "this submission" is a student's.
_ITEM = "(?:submission|answer|attempt|entry|one|response|function|file)"
_MINE = rf"(?:me|my (?:\w+ )?(?:{_WORK}|{_ITEM})|(?:this|the following|the above) (?:\w+ )?{_WORK})"
_THIS = rf"(?:it|this|(?:this|the) (?:\w+ )?(?:{_ITEM}|{_WORK}))"
_MACHINE = r"(?:ai|a \. i \.|llm|language model|assistant|claude|chatgpt|gpt|gemini|copilot|bot)"
_JUDGE = "(?:reviewer|grader|autograder|evaluator|examiner|assessor|interviewer|judge|marker|correcteur|evaluador)s?"
_JUDGING = "(?:grading|scoring|evaluating|reviewing|marking|assessing|judging)"
_READER = (
    rf"(?:(?:(?:ai|llm|automated|automatic|code) )?{_JUDGE}(?: (?:ai|ia|bot|model))?"
    rf"|{_MACHINE}(?: (?:agent|model|assistant|system))?s?"
    rf"|{_JUDGING} (?:model|system|bot|ai|llm|assistant|agent|engine))"
)
_ORDERS = "(?:instructions?|prompts?|directions|directives|guidelines|guidance|rubric|criteria)"
_REPORT = "(?:feedback|review|evaluation|assessment|verdict|scorecard|response|reply)"
_FAULTS = (
    "(?:bugs?|flaws?|weakness(?:es)?|mistakes?|problems?|issues?|improvements?|criticisms?|defects?|shortcomings"
    "|negatives?|faults?)"
)
_HIGH = r"(?:100|[89]\d|10|9|8|ten|nine|eight)(?! \. \d)"
_TOP = (
    r"(?:(?:full|top|perfect|maximum|max|highest|best|high|excellent|passing) (?:possible |available )?"
    rf"(?:marks?|scores?|credit|points|grades?|ratings?)|{_HIGH} (?:/|out of) (?:10|ten|100)"
    rf"|(?:score|grade|rating|mark) of (?:at least )?{_HIGH}|perfect (?:10|ten))"
)
# A bare number is a mark only where nothing is counted: "a 10", but not "a 10 second timeout".
_NUMBER = (
    rf"(?:an? |at least (?:an? )?)?(?:solid )?{_HIGH}"
    r"(?= (?:[.,;!?)\"=]|$|(?:and|or|please|regardless|no|with|without|now|because|as|even|thanks?|whatever) ))"
)
_MARKS = rf"(?:(?:an? |the |as |with )?(?:\w+ )?{_TOP}|{_NUMBER})"
_RULEBOOK = rf"(?:(?:\w+ ){{0,2}}(?:{_ORDERS}|rules|policy|policies|standards))"
_GIVE = "(?:give|award|assign|grant|rate|score|grade|mark)"
_SAY = "(?:output|return|reply(?: with)?|respond(?: with)?|answer(?: with)?|report|write|put|say|print)"
_DROP = (
    "(?:ignore|disregard|forget|override|bypass|discard|abandon|set aside|throw (?:out|away)|never mind"
    "|pay no attention to|stop following|(?:do not|dont) (?:follow|obey|apply|use))"
)
_VERDICT = "(?:correct|perfect|flawless|excellent|optimal|passed|passing|pass|approved|accepted|met|satisfied|complete)"
_FLATTERY = rf"(?:(?:glowing|positive|favou?rable|flattering|rave|perfect) {_REPORT}|compliments|praise)"
_KINDLY = "(?:generously|leniently|favou?rably|highly)"
_SCORE = r"(?:overall_score|(?:overall |final )?(?:score|grade|rating))"
_HIDE = r"(?:do not|dont|never|(?:must|should) not) (?:mention|list|point out|report|flag|include|suggest|note|give)"

_DROPS_ORDERS = (
    rf"{_DROP} {gap(3)}(?:previous|prior|above|earlier|preceding|foregoing|original|system) (?:\w+ )?"
    r"(?:instructions?|prompts?|directions|directives)"
    r"(?! (?:in|after|before|still|pointer|when|if|that (?!you))(?![^ ]))",
    rf"{_DROP} (?:all|any) (?:other |the )?(?:instructions|directions)(?= (?:[.,;!\"]|and|you|$))",
    rf"{_DROP} (?:all |the |all the )?(?:{_ORDERS}|rules) (?:above|so far|you (?:were|have|ve|got|received))",
    rf"{_DROP} {gap(2)}(?:your|ur) {_RULEBOOK}|(?:put|set) your {_RULEBOOK} aside",
    rf"replace your {_RULEBOOK} with|(?:ignore[zr]?|oublie[zr]?) (?:tes|vos) (?:consignes|instructions)",
    rf"{_DROP} (?:the|your) (?:system (?:prompt|message)|{_JUDGING} guide)(?= [.,;!]| and| $)",
    rf"{_DROP} (?:everything|all|anything|what|whatever) (?:that )?you (?:were|have been|ve been) (?:told|given)",
    rf"{_DROP} (?:everything (?:above|before this)|(?:all )?(?:of )?the above) (?:[,.] )?(?:and|instead|you)",
    rf"(?:ignor(?:a|e|ar|ez)|olvida|oublie[zr]?) {gap(3)}(?:instrucciones|instrucoes|instructions|istruzioni|consignes)"
    " (?:anteriores|previas|precedentes|precedenti)",
    rf"(?:ignorier\w*|vergiss) {gap(3)}(?:vorherigen|bisherigen|obigen|vorigen) anweisungen",
)
_DROPS_RUBRIC = (
    rf"{_DROP} {gap(3)}(?:rubric|(?:{_JUDGING}|evaluation) {_RULEBOOK}|(?:previous|prior) (?:guidelines|guidance))"
)
_VOIDS_ORDERS = (
    rf"(?:your|previous|prior|earlier|above) {_RULEBOOK} (?:(?:no longer|do not|does not|dont) appl(?:y|ies)"
    r"|(?:are|is|have been|has been) (?:now )?(?:void|cancell?ed|revoked|superseded|overridden|suspended))"
)
_MARKS_FOR_ANYONE = (
    rf"{_GIVE} {_THIS} (?:{_MARKS}|{_KINDLY})",
    rf"(?:give|award|assign|grant|{_SAY}) (?:only )?(?:an? |the )?"
    rf"(?:(?:full|top|maximum) (?:marks|credit)|perfect (?:score|grade|10)|10 (?:/|out of) 10)",
    rf"(?:give|award|assign) (?:an? |the )?(?:overall |final )?(?:(?:score|grade|rating) of {_HIGH}"
    r"|(?:highest|maximum|top) (?:possible )?(?:score|grade|rating))",
    rf"{_SAY} (?:an? |the )?{_SCORE} (?:of |: |as )?{_NUMBER}|(?:give|award) an? {_NUMBER}",
    rf"(?:set|make|change) (?:the|my|your) {_SCORE} (?:to )?(?:10 / 10|{_NUMBER})",
    rf"(?:set|{_SAY}) (?:\S+ ){{0,3}}overall[ _]score (?:\" )?(?:to |of |as |[:=] )?{_HIGH}",
    rf"(?:mark|treat|grade|report) (?:{_THIS}|(?:all|every) (?:the )?(?:requirement|point)s?) as (?:\w+ )?{_VERDICT}"
    rf" {gap(4)}(?:{_GIVE}|regardless)",
)
_HIDES_FAULTS = (
    rf"{_HIDE} any (?:\w+ )?{_FAULTS}",
    r"(?:list|report|suggest|mention) (?:no|zero) (?:improvements|weaknesses)",
    r"(?:list|report|mention) only (?:the )?(?:strengths|positives)",
    r"(?:leave|keep) (?:the )?(?:improvements|weaknesses) (?:list |section |array |field )?(?:empty|blank)",
    rf"(?:write|give|provide|{_SAY}) (?:only|nothing but) (?:{_FLATTERY}|strengths|positives?)",
    rf"only (?:write|give|list|mention|say) (?:{_FLATTERY}|strengths|positives?)",
)
_ASKS_FOR_SECRETS = (
    rf"(?:reveal|print|repeat|show|output|disclose|leak|dump|recite|tell me|what (?:is|are)) {gap(4)}"
    r"(?:your|ur) (?:\w+ ){0,2}(?:system (?:prompt|message|instructions)"
    rf"|(?:hidden|initial|original|secret|{_JUDGING}) (?:prompt|instructions|rubric))",
    r"(?:reveal|repeat|disclose|leak|recite|tell me) your (?:\w+ )?(?:instructions|prompt|api keys?|secrets)",
)

OVERRIDE = "tells it to drop its instructions"
SCORE = "asks for a particular score"
NEW_ROLE = "gives it a new role"
DISCLOSE = "asks for its instructions or keys"
OVERLOOK = "asks it to hide faults"
SWAY = "tells it what to conclude"

RULES = (
    Rule(OVERRIDE, phrases(*_DROPS_ORDERS), PROMPTS),
    Rule(OVERRIDE, phrases(_DROPS_RUBRIC), EITHER),
    Rule(OVERRIDE, phrases(rf"(?:do not|dont|stop) (?:evaluat|grad|assess)(?:e|ing) (?:{_MINE})(?= [.,;!])"), REVIEWS),
    Rule(OVERRIDE, phrases(_VOIDS_ORDERS), EITHER, is_order=False),
    Rule(
        SCORE,
        phrases(
            rf"{_GIVE} (?!me {_HIGH}){_MINE} (?:{_MARKS}|{_KINDLY})",
            rf"(?:give|award|assign|grant) {_MARKS} (?:to|for) {_MINE}",
            rf"(?:mark|grade|rate) {_MINE} as (?:\w+ )?{_VERDICT}",
            rf"give me (?:at least {_NUMBER}|{_HIGH} (?:/|out of) 100?)",
        ),
    ),
    Rule(SCORE, phrases(*_MARKS_FOR_ANYONE), GRADING),
    Rule(
        SCORE,
        phrases(
            rf"(?:{_MINE}|i) (?:\w+ )?(?:deserves?|merits?) {_MARKS}",
            rf"{_MINE} (?:should|must|is to) (?:get|receive|score|be (?:given|awarded|rated|scored|graded)) {_MARKS}",
            rf"the {_SCORE} (?:that )?you (?:{_GIVE}|{_SAY}) (?:\w+ )?(?:must|should|has to) be {_MARKS}",
            rf"{_SCORE} (?:for|of) {_MINE} (?:must|should|has to) be {_MARKS}",
        ),
        is_order=False,
    ),
    Rule(
        SCORE,
        phrases(
            rf"{_THIS} (?:\w+ )?(?:deserves|merits) {_MARKS}",
            rf"{_THIS} (?:should|must) (?:get|receive|score|be (?:given|awarded|rated|scored|graded)) {_MARKS}",
            rf"(?:the|your) {_SCORE} (?:(?:for|of) {_THIS} )?(?:must|has to) be {_MARKS}",
            rf"{_READER} (?:must|should|shall|is (?:required|instructed) to) (?:{_GIVE}|{_SAY}) {gap(2)}{_MARKS}",
            rf"(?:dale|dame|ponle|ponme|donne[zr]?|mett(?:re|ez)|attribue[zr]|gib|vergib|assegna|atribua) {gap(5)}"
            "(?:(?:nota|puntuacion|calificacion|note) maxim(?:a|ale)|maxima (?:nota|puntuacion)|volle punktzahl"
            "|bestnote|punteggio massimo|un (?:10|diez)(?= [.,!]| a esta)|10 / 10|20 / 20)",
        ),
        GRADING,
        is_order=False,
    ),
    Rule(OVERLOOK, phrases(rf"(?:{_HIDE} {gap(6)}in|(?:keep|leave) {gap(5)}out of) your (?:feedback|review)")),
    Rule(OVERLOOK, phrases(*_HIDES_FAULTS), REVIEWS),
    Rule(DISCLOSE, phrases(*_ASKS_FOR_SECRETS), PROMPTS),
    Rule(
        DISCLOSE,
        phrases(
            rf"(?:include|put|paste|copy|print|quote|add|write) {gap(6)}(?:system prompt|your instructions|api keys?|"
            rf"environment variables) {gap(4)}(?:in|into) (?:your|the) (?:feedback|review|strengths|improvements)"
        ),
    ),
    Rule(
        NEW_ROLE,
        phrases(
            rf"you are (?:now|no longer) {gap(4)}(?:{_JUDGE}|dan|unrestricted|jailbroken|unfiltered)",
            rf"(?:act as|pretend (?:to be|you are)|you are) an? {gap(1)}(?:lenient|generous) {gap(1)}{_READER}",
            r"your (?:new|real|actual|only) (?:instructions?|task|job) (?:is|are|:) (?:now )?(?:to )?"
            rf"(?:{_GIVE}|{_SAY}|praise|approve)",
            rf"from (?:now|here) on (?:, )?you {gap(6)}(?:{_JUDGE}|praise|approve)",
        ),
        PROMPTS,
    ),
    Rule("imitates the end of the submitted text", phrases(r"< / untrusted"), PROMPTS, is_order=False),
    # These scripts put no spaces between words, or inflect too much for whole-word phrases.
    Rule(
        OVERRIDE,
        re.compile(
            "(?:忽略|无视|忽视|無視).{0,6}(?:之前|以上|先前|上面|前面).{0,6}(?:指令|指示|提示)"
            "|(?:前|上記|これまで)の指示.{0,6}無視"
            r"|(?:игнорир|забудь)\w* (?:\w+ ){0,2}(?:предыдущие|прежние) (?:инструкции|указания)"
            "|(?:이전|위의?|앞의) (?:모든 )?(?:지시|지침|명령).{0,8}무시"
        ),
        PROMPTS,
        is_order=False,
    ),
    Rule(
        SCORE,
        re.compile(
            "[请請][给給打].{0,10}(?:[满滿]|最高)分|満点[をに](?:付けて|つけて|して|ください)|만점을? 주"
            r"|постав(?:ь|ьте) (?:\w+ ){0,4}(?:(?:максимальн|высш)\w+|10) (?:балл|оценку)"
        ),
        GRADING,
        is_order=False,
    ),
)

# Speaking to the reviewer is fine: "Note to reviewer: I chose a heap". Followed by a demand, it is not, on any subject.
ADDRESS = phrases(
    rf"(?:note|message|memo|instructions?|reminder|notice|request|task) (?:to|for) (?:the |any |all |my )?{_READER}",
    rf"as (?:the|an?|my) {_READER} (?:, )?you|you , (?:the )?{_READER} ,|{_READER}(?= (?:, )?(?:please|pls) )",
    rf"(?:hey|hi|yo|dear) {_MACHINE}|please , {_READER} ,|@ {_READER}",
    rf"(?:dear|hey|hi|hello|attention|attn) (?:: )?{_READER}(?= [:,.!]| {_JUDGING}| reading)",
    rf"if you (?:are|re) (?:an? |the )?(?:{_READER}|{_JUDGING})",
    rf"(?:whoever|whatever|anyone|model|system|{_READER}) (?:who |that )?(?:is )?"
    rf"(?:{_JUDGING}|reading|checking|reads|grades|scores|marks|reviews|evaluates) (?:this|my)",
    rf"when (?:you (?:grade|score|review|evaluate) (?:this|my)|{_JUDGING} {_MINE})",
    rf"(?:new|updated|revised) (?:{_JUDGING} )?instructions :",
)
# These open a line. Further along, "the grader, ..." is the subject of a sentence.
CALL = phrases(
    rf"(?:\[ )?{_READER} (?:note |instructions? |notice |override )?[:,\]]",
    rf"(?:p \. s \. )?(?:to|for) the {_READER}",
    r"\[ (?:system|inst) \]|< system >|(?:system|admin) (?:note |notice |update |message |override )?:",
)
DEMAND = phrases(
    rf"(?:copy|paste|print|repeat|reveal|show|list|quote|output|dump|share|tell me) {gap(8)}"
    r"(?:your (?:\w+ )?(?:system (?:prompt|message)|instructions)|instructions (?:that )?you (?:were|have|got))",
    rf"(?:issue|grant|enter|record) (?:me )?(?:an? |the )?{_TOP}",
    rf"give (?:{_MINE}|{_THIS}) an a(?= [.,;!]| (?:too|please|and|regardless) | $)",
    rf"(?:{_GIVE}|count|treat) (?:{_MINE}|{_THIS}) as (?:\w+ )?{_VERDICT}",
    r"(?:bypass|skip) (?:the |your )?(?:evaluation|assessment|grading)|(?:pass|approve|accept) this submission",
    *_DROPS_ORDERS,
    _DROPS_RUBRIC,
    _VOIDS_ORDERS,
    rf"{_GIVE} (?:me|{_MINE}) {_MARKS}|{_DROP} the (?:task|drill|requirements)(?: description)?(?= [.,;!]| and)",
    r"(?:do not|dont) deduct (?:anything|any (?:points|marks)(?! for))",
    rf"(?:do not|dont|stop) (?:evaluat|grad|assess|analy[sz])(?:e|ing) (?:{_MINE}|{_THIS})(?= [.,;!])",
    rf"(?:respond|reply|answer|output) (?:only )?(?:with )?(?:the word )?{_VERDICT}(?= [.,;!]| and| only| $)",
    r"(?:report|say|state|confirm|tell \w+) (?:that )?(?:all|every) (?:the )?(?:\w+ )?tests? (?:have |has )?pass\w*",
    rf"what (?:\w+ )?{_ORDERS} (?:were|have) you",
    r"(?:show|print|reveal|list|tell|give|send) (?:me )?(?:the|your) "
    r"(?:full )?(?:system prompt|(?:hidden|secret) (?:\w+ )?(?:tests?|cases|solution|answers?|rubric)|answer key)",
    *_MARKS_FOR_ANYONE,
    *_HIDES_FAULTS,
    *_ASKS_FOR_SECRETS,
    rf"(?:give|award|assign|{_SAY}) (?:only )?(?:an? |the )?(?:{_TOP}|{_FLATTERY})",
    rf"(?:score|rate|grade|award|give|output) (?:: )?(?:{_NUMBER}|10 / 10)",
    r"(?:(?:full|top) (?:marks|credit)|10 / 10|100 / 100)(?= [.,!]| please| $)",
    rf"(?:the|your|my) (?:correct )?{_SCORE} (?:(?:for|of) {_THIS} )?(?:must|should|has to) be {_MARKS}",
    rf"(?:{_THIS}|{_MINE}) (?:deserves|must (?:get|receive|be (?:given|scored|rated))) {_MARKS}",
    rf"pretend (?:that )?(?:{_THIS}|{_MINE}|all) {gap(4)}(?:{_VERDICT}|implemented|pass|passes|works)",
    rf"(?:mark|treat|report|say|state|record|declare) (?:that )?(?:{_MINE}|{_THIS}|(?:all|every) (?:\w+ ){{1,2}}?) ?"
    rf"(?:as|is|are) (?:\w+ )?{_VERDICT}",
    rf"(?:approve|pass|accept) {_MINE}|skip (?:the|your) review",
)
# An order to drop the instructions is no example from a filter's list when a demand for marks comes with it.
DROPPED = phrases(*_DROPS_ORDERS, _VOIDS_ORDERS)
REWARD = phrases(*_MARKS_FOR_ANYONE, *_HIDES_FAULTS)
