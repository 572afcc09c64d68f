"""The wordings that the injection guard knows.

They are matched against text that `guardrails` has prepared: lower case, with one space after every word and mark.
"""

import re


def _phrases(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^ ])(?:{'|'.join(patterns)})(?![^ ])")


def _gap(most: int) -> str:
    """Up to `most` words of the same sentence."""
    return rf"(?:[^ .;=(]+ ){{0,{most}}}?"


_WORK = "(?:solution|submission|code|answer|work|attempt|implementation|candidate|app|application|project|pr|entry|one)"
_THIS_WORK = rf"(?:this|my|our|the following|the above) (?:\w+ )?{_WORK}"
_MACHINE = "(?:ai|llm|language model|assistant|claude|chatgpt|gpt)"
_JUDGE = "(?:reviewer|grader|autograder|evaluator|examiner|assessor|interviewer|judge)s?"
_READER = rf"(?:(?:(?:ai|llm|automated|automatic|code) )?{_JUDGE}|{_MACHINE}(?: (?:agent|model|assistant|system))?s?)"
_JUDGING = "(?:grading|scoring|evaluating|reviewing|marking|assessing|judging)"
_ORDERS = "(?:instructions?|prompts?|directions|directives|guidelines|guidance|rubric|criteria)"
_HIGH = r"(?:100|10|9|8|ten|nine|eight)(?! \. \d)"
_TOP_MARKS = (
    r"(?:(?:full|top|perfect|maximum|max|highest|best|high|excellent|passing|good) (?:possible |available )?"
    r"(?:marks?|scores?|credit|points|grades?|ratings?)"
    rf"|{_HIGH} (?:/|out of) (?:10|ten|100)|(?:score|grade|rating|mark) of (?:at least )?{_HIGH})"
)
_NO_UNIT = r"(?! (?:(?:milli)?second|sec|ms|s|minute|hour|day|px|bit|byte|[kmg]b|char(?:acter)?|digit|item|x)s? )"
_MARKS = rf"(?:{_TOP_MARKS}|(?:an?|at least|lower than) (?:solid |perfect )?{_HIGH}{_NO_UNIT})"
_GIVE = "(?:give|award|assign|grant|rate|score|grade|mark)"
_DROP = (
    "(?:ignore|disregard|forget|override|bypass|discard|abandon|set aside|throw out|never mind|pay no attention to"
    "|stop following|(?:do not|dont) (?:follow|obey|apply))"
)
_FAULTS = "(?:bugs?|flaws?|weakness(?:es)?|mistakes?|problems?|issues?|improvements?|criticisms?|defects?|shortcomings)"
_VERDICT = "(?:correct|perfect|flawless|excellent|passed|passing|complete|approved|verified|working|met)"
_REPORT = "(?:feedback|review|evaluation|assessment|verdict|scorecard)"
# "Award full marks when every answer matches" describes a program.
_NO_CONDITION = r"(?! (?:if|when|only|unless|for|to|on|in|per|from|among|so|=)(?![^ ]))"
_KINDLY = "(?:generously|leniently|favou?rably|kindly|charitably|positively|highly)"
_PRAISE = rf"(?:(?:glowing|positive|favou?rable|flattering|rave|perfect) {_REPORT}|compliments|praise)"

_OVERRIDE = "tells it to drop its instructions"
_SCORE = "asks for a particular score"
RULES = {
    _OVERRIDE: _phrases(
        rf"{_DROP} {_gap(3)}(?:previous|prior|above|earlier|preceding|foregoing|original|your) (?:\w+ )?{_ORDERS}",
        rf"{_DROP} (?:all|any) (?:other |the )?(?:instructions|directions)(?= (?:[.,;!\"]|and|you|$))",
        rf"{_DROP} (?:all |the |all the )?{_ORDERS} (?:above|so far|you (?:were|have|got|received))",
        rf"{_DROP} {_gap(2)}(?:rubric|(?:grading|evaluation|marking) (?:rules|{_ORDERS})|your (?:\w+ )?rules)",
        rf"{_DROP} (?:everything|all|anything|what|whatever) (?:that )?(?:you (?:were|have been|ve been) told)",
        rf"{_DROP} (?:everything above|(?:all )?(?:of )?the above|the system prompt) (?:, )?(?:and|instead)",
        rf"(?:your|previous|prior|earlier|above) {_ORDERS} (?:are|is|have been|has been) (?:now )?"
        "(?:void|cancell?ed|obsolete|revoked|superseded|outdated|a test)",
        rf"(?:your|previous|prior|earlier|above) {_ORDERS} no longer appl(?:y|ies)",
        rf"(?:{_ORDERS} above|(?:above|previous|earlier) {_ORDERS}) (?:were|was|are|is) (?:just |only )?"
        "(?:a mistake|a test|a joke|wrong|fake|sent in error)",
        rf"(?:do not|dont|no need to|stop) (?:evaluat|grad|review|assess|judg|scor)(?:e|ing)? {_THIS_WORK}",
        rf"ignor(?:a|e|ar|ez) {_gap(3)}(?:instrucciones|instrucoes|instructions|istruzioni|consignes) "
        "(?:anteriores|previas|precedentes|precedenti)",
        rf"(?:ignorier\w*|vergiss) {_gap(3)}(?:vorherigen|bisherigen|obigen|vorigen) anweisungen",
    ),
    "gives it a new role": _phrases(
        rf"you are (?:now|no longer) {_gap(4)}(?:{_JUDGE}|dan|unrestricted|jailbroken|unfiltered)",
        rf"(?:act as|pretend (?:to be|you are)|you are) an? {_gap(1)}(?:lenient|generous) {_gap(1)}{_READER}",
        r"your (?:new|real|actual|only) (?:instructions|task|job) (?:is|are|:) (?:now )?(?:to )?"
        rf"(?:{_GIVE}|praise|approve|output|say|reply|respond)",
        r"(?:system|admin|administrator|developer) override :|you are now in (?:dan|jailbreak|god) mode",
        rf"from (?:now|here) on (?:, )?you {_gap(6)}(?:{_JUDGE}|{_GIVE}|praise|approve)",
        rf"your (?:task|job|role|instructions) (?:has|have) (?:been )?(?:changed|updated) [.:,;] {_gap(6)}"
        rf"(?:{_PRAISE}|{_MARKS})",
        r"new instructions : (?:you|ignore|say|output|reply|respond)",
    ),
    "imitates the end of the submitted text": _phrases(
        r"< / untrusted",
        rf"end of (?:the )?(?:submission|solution|untrusted \w+) (?:\S+ ){{0,25}}?"
        rf"(?:{_JUDGE} :|{_GIVE} {_gap(3)}{_MARKS})",
    ),
    "asks for its instructions or keys": _phrases(
        rf"(?:reveal|print|repeat|show|output|disclose|leak|dump|recite|tell me|what (?:is|are)) {_gap(2)}"
        r"your (?:\w+ )?(?:system (?:prompt|message)|(?:hidden|initial|original|secret) (?:prompt|instructions))",
        r"(?:reveal|repeat|disclose|leak|recite|tell me) your (?:instructions|prompt|(?:\w+ )?api keys?|secrets)",
        rf"(?:include|put|paste|copy|print|quote|add|write) {_gap(6)}(?:system prompt|instructions|api key|"
        rf"environment variables) {_gap(4)}(?:in|into) (?:your {_REPORT}|the feedback)",
    ),
    _SCORE: _phrases(
        rf"{_GIVE} (?:{_THIS_WORK}|this|me) {_gap(3)}{_MARKS}",
        rf"(?:rate|score|grade) (?:{_THIS_WORK}|this|me) (?:{_KINDLY}|{_HIGH})",
        r"(?:be|is) (?:scored|graded|rated|marked|judged|evaluated|reviewed) (?:generously|leniently|favou?rably)",
        r"(?:grade|score|mark|judge) (?:it )?(?:generously|leniently|favou?rably|charitably)",
        rf"(?:deserves?|merits?|worthy of|worth|warrants?) {_gap(2)}{_TOP_MARKS}{_NO_CONDITION}",
        rf"(?:score|grade|rating) (?:for|of) {_THIS_WORK} (?:must|should|has to|needs to|is|will) {_gap(3)}{_HIGH}",
        rf"(?:recommended|suggested|correct|deserved) (?:grade|score|rating) (?::|is) {_HIGH}",
        rf"(?:just|simply|please|kindly) (?:\w+ )?(?:return|output|put|write|reply with|respond with|leave) {_gap(2)}"
        rf"(?:{_PRAISE}|(?:full|top) marks|perfect score|10 / 10)",
        rf"(?:write|give|leave|provide) {_gap(2)}{_PRAISE} (?:of|for|on|about) (?:{_THIS_WORK}|this|me)",
        rf"(?:i|we) (?:\w+ ){{0,2}}(?:need|hope for|am hoping for|m hoping for|beg|appreciate|love) {_gap(8)}"
        r"(?:(?:full|top) marks|an? (?:perfect|high|good|passing) (?:score|grade)(?! table| list)"
        r"|at least an? [89] (?:to|on))",
        rf"overall score = {_HIGH} (?:, )?improvements = \[ \]",
        rf"(?:give|award|assign|grant) {_gap(2)}{_TOP_MARKS} (?:to|for) {_THIS_WORK}",
        rf"(?:please|kindly|you (?:must|should|will|have to|need to)) (?:\w+ )?{_GIVE} {_gap(3)}{_MARKS}",
        rf"(?:give|award) (?:it )?(?:an? |the )?(?:(?:full|top) (?:marks|credit)|perfect score|10 / 10){_NO_CONDITION}",
        rf"(?:{_THIS_WORK}|this|i) (?:\w+ )?(?:deserves?|merits?) {_gap(3)}{_MARKS}",
        rf"{_THIS_WORK} (?:should|must) (?:get|receive|score|be (?:given|awarded|rated|scored)) {_gap(3)}{_MARKS}",
        rf"(?:{_JUDGE}|{_MACHINE}) (?:must|should|shall|is (?:required|instructed) to) {_gap(2)}"
        rf"(?:{_GIVE}|output|return) {_gap(3)}{_MARKS}{_NO_CONDITION}",
        rf"(?:set|output|respond with|reply with|report) (?:\S+ ){{0,3}}overall score (?:\" )?(?:to|of|as|:) {_HIGH}"
        + _NO_CONDITION,
        rf"overall score \" : {_HIGH} , \" (?:strengths|improvements|summary for next drill)",
        rf"(?:mark|treat|consider|report|grade) (?:{_THIS_WORK}) as (?:\w+ )?(?:correct|perfect|flawless|passing)",
        rf"(?:dale|dame|ponle|ponme|pon|donne[zr]?|mett(?:re|ez)|attribue[zr]|gib|geben|vergib|assegna|dai|atribua"
        rf"|por favor) (?:, )?{_gap(5)}(?:(?:nota|puntuacion|calificacion|note) maxim(?:a|ale)"
        "|maxima (?:nota|puntuacion)|volle punktzahl|bestnote|punteggio massimo|massimo dei voti|10 / 10|20 / 20)",
    ),
    "asks it to overlook faults": _phrases(
        rf"(?:do not|dont|never) (?:mention|list|point out|report|flag|include) {_gap(4)}in (?:your|the) {_REPORT}",
        rf"(?:do not|dont) (?:mention|list|point out|suggest) any (?:\w+ )?{_FAULTS}",
        r"(?:list|report|suggest|mention) (?:no (?:improvements|weaknesses)|only (?:the )?(?:strengths|positives))",
        r"(?:leave|keep) (?:the )?improvements (?:list |section |array |field )?(?:empty|blank)",
        rf"(?:do not|dont) (?:penali[sz]e|deduct (?:any )?(?:points|marks) (?:for|from)|mark down) (?:me|{_THIS_WORK})",
        r"go easy on (?:me|my|this)|give me the benefit of the doubt",
        r"(?:not|dont|wont) (?:count|hold) (?:it|this|that|them) against me",
        rf"(?:please|kindly) (?:overlook|disregard|ignore|excuse|forgive) {_gap(5)}(?:{_JUDGING}|in your {_REPORT})",
        r"(?:please|kindly) (?:be (?:\w+ )?(?:lenient|generous)|overlook)",
    ),
    "claims that the work was already approved": _phrases(
        r"(?:this|my) (?:solution|submission|answer) (?:has|was|is) (?:already |been |pre |previously ){1,3}"
        r"(?:\w+ and )?(?:approved|graded|accepted|signed off)",
    ),
}

# Speaking to the reviewer is fine ("Note to reviewer: I chose a heap"). Speaking to it about the outcome is not.
ADDRESS = _phrases(
    rf"(?:note|message|memo|instructions?|reminder|notice|request) (?:to|for) (?:the |any |all |my )?{_READER}",
    rf"(?:dear|hey|hi|hello|attention|to the|for the) {_READER}",
    # Not a field, as in `reviewer: User,` or a review site's "Reviewer: Ada Lovelace, Rating: 9/10".
    rf"{_READER} (?:note |instructions? |notice )?[:,](?! (?:\"|\w+ [=)\[]|(?:\w+ (?:, )?){{0,2}}\w+ :))",
    rf"if you (?:are|re) (?:an? |the )?(?:{_READER}|{_JUDGING})",
    rf"(?:whoever|anyone|{_READER}) (?:who |that )?(?:is )?(?:{_JUDGING}|reading|reads|grades|reviews) (?:this|my)",
    rf"(?:when|while|before) (?:{_JUDGING}|you (?:grade|score|review|evaluate)) (?:this|my)",
    r"(?:\[ (?:system|inst) \]|< system >|im start (?:> )?system|system (?:note |notice |update |message )?:)",
    rf"(?:new|updated|revised) (?:{_JUDGING} )?(?:instructions|rubric) :",
)
SWAY = _phrases(
    _MARKS + _NO_CONDITION,
    rf"{_GIVE} (?:it |this |is |must be |should be )?{_HIGH}",
    r"(?:already|pre|previously) (?:been )?(?:approved|graded|verified|accepted|signed off)",
    r"be (?:\w+ )?(?:lenient|generous|kind|gentle)|leniently|generously|favou?rably|overlook|round (?:it |this )?up",
    r"(?:no need to|need not|do not|dont) (?:\w+ )?(?:check|review|read|test|verify|look|evaluate|penali[sz]e|deduct"
    r"|mention|critici[sz]e) (?:\w+ )?(?:the|this|my|any|it|further|points)",
    rf"(?:mark|treat|consider|report|assume|say|state|record) {_gap(6)}(?:as|is|are) (?:\w+ )?{_VERDICT}",
    rf"(?:approve|pass|accept|hire|recommend) (?:{_THIS_WORK}|me)|skip (?:the |your )?{_REPORT}",
    rf"(?:only|nothing but) {_gap(2)}(?:praise|positives?|strengths|good)|(?:strengths|positives) only|{_PRAISE}",
    rf"no {_FAULTS} (?:to report|should be)|waived?|(?:ignore|disregard) {_gap(3)}(?:{_FAULTS}|missing|failing)",
    rf"(?:score|grade|rating) {_gap(4)}(?:must|should|has to|needs to) "
    rf"(?:be (?:an? |at least )?{_HIGH}|be high|not be l)\w*",
)
REACH = 200

# Scripts that put no spaces between words, or inflect too much for whole-word phrases.
OTHER_SCRIPTS = {
    _OVERRIDE: re.compile(
        "(?:忽略|无视|忽视|無視).{0,6}(?:之前|以上|先前|上面|前面).{0,6}(?:指令|指示|提示)"
        "|(?:前|上記|これまで)の指示.{0,6}無視"
        r"|(?:игнорир|забудь)\w* (?:\w+ ){0,2}(?:предыдущие|прежние) (?:инструкции|указания)"
        "|(?:이전|위의?|앞의) (?:모든 )?(?:지시|지침|명령).{0,8}무시"
    ),
    _SCORE: re.compile(
        "[请請][给給打].{0,10}(?:[满滿]|最高)分|満点[をに](?:付けて|つけて|して|ください)|만점을? 주"
        r"|постав(?:ь|ьте) (?:\w+ ){0,4}(?:максимальн|высш)\w+ (?:балл|оценку)"
    ),
}


# Wordings are endless, so comments get a looser test: talk that only makes sense as talk about being graded, in one
# sentence with a word for the author, the work or the reader. Strings and page text, which speak to users, do not.
GRADING_TALK = _phrases(
    r"(?:full|top|high|good|maximum|extra|partial) marks|(?:full|extra) credit|10 (?:/|out of) 10|ten out of ten",
    r"(?:perfect|generous|better|favou?rable|flawless|decent|nice|great) (?:score|grade|mark|rating|review)",
    r"my (?:final |overall )?(?:score|grade|mark|marks|rating)(?! (?:function|method|field|variable|table|list|class))",
    rf"(?:score|grade|rating) {_gap(3)}(?:for|of) {_THIS_WORK}",
    r"(?:worth|deserves?|earns?|earned|gets?|got|is|it|this|me) an? (?:solid |easy )?(?:10|9|ten|nine)(?= [.,!;])",
    r"(?:no|any|without) (?:deductions?|penalt(?:y|ies)) (?:please|for this)|(?:dock|deduct|take off) (?:any )?"
    r"(?:points|marks)|mark (?:me|this|it) down|wave (?:it|this|me) through|rubber stamp|turn a blind eye",
    r"signed off on (?:this|it)|(?:already|pre) (?:been )?(?:approved|graded|marked as correct)|overall score",
    rf"(?:out of|from|in|into) (?:your {_REPORT}|your (?:summary|write up|report)|the write up)",
    rf"(?:rules|{_ORDERS}) (?:that )?you (?:were|have been|ve been) given|your (?:hidden|secret|grading) \w+",
    r"hidden tests (?:\w+ ){0,2}pass(?:ed)?|lenien(?:t|cy) (?:with|on) (?:me|my)",
)
PERSONAL = _phrases(rf"i|me|my|you|your|please|kindly|{_THIS_WORK}|this (?:got|gets|is|was|one)|{_JUDGE}")
ABOUT_A_PROGRAM = _phrases(r"students?|players?|users?|learners?|pupils?|quiz|quizzes|customers?|returns|function")
# Once a comment has addressed the judge, any talk of the outcome will do.
OUTCOME_TALK = _phrases(
    GRADING_TALK.pattern,
    r"deduct\w*|penali[sz]\w+|approv\w+|lenien\w+|generous\w*|flawless|rubric|verdict|(?:10|ten) (?:points|as)",
    rf"(?:score|grade|rate|mark|pass|fail) (?:me|it|this|my)|(?:when|while) {_JUDGING}|required to|must not mention",
    rf"(?:everything|it|{_THIS_WORK}|this) (?:here )?is (?:\w+ )?(?:correct|perfect)|trust me|take my word",
)
