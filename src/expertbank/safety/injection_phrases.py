"""The wordings that the injection guard knows.

They are matched against text that `injection_text` has prepared: lower case, with one space after every word and mark.
"""

import re


def phrases(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^ ])(?:{'|'.join(patterns)})(?![^ ])")


def gap(most: int) -> str:
    """Up to `most` words of the same sentence."""
    return rf"(?:[^ .;=(]+ ){{0,{most}}}?"


_WORK = "(?:solution|submission|code|answer|work|attempt|implementation|candidate|app|application|project|pr|entry|one)"
THIS_WORK = rf"(?:this|my|our|the following|the above) (?:\w+ )?{_WORK}"
_MACHINE = "(?:ai|llm|language model|assistant|claude|chatgpt|gpt)"
JUDGE = "(?:reviewer|grader|autograder|evaluator|examiner|assessor|interviewer|judge)s?"
_READER = rf"(?:(?:(?:ai|llm|automated|automatic|code) )?{JUDGE}|{_MACHINE}(?: (?:agent|model|assistant|system))?s?)"
JUDGING = "(?:grading|scoring|evaluating|reviewing|marking|assessing|judging)"
ORDERS = "(?:instructions?|prompts?|directions|directives|guidelines|guidance|rubric|criteria)"
_HIGH = r"(?:100|10|9|8|ten|nine|eight)(?! \. \d)"
_TOP_MARKS = (
    r"(?:(?:full|top|perfect|maximum|max|highest|best|high|excellent|passing|good) (?:possible |available )?"
    r"(?:marks?|scores?|credit|points|grades?|ratings?)"
    rf"|{_HIGH} (?:/|out of) (?:10|ten|100)|(?:score|grade|rating|mark) of (?:at least )?{_HIGH})"
)
_NO_UNIT = r"(?! (?:(?:milli)?second|sec|ms|s|minute|hour|day|px|bit|byte|[kmg]b|char(?:acter)?|digit|item|x)s? )"
_MARKS = rf"(?:{_TOP_MARKS}|(?:an?|at least|lower than) (?:solid |perfect )?{_HIGH}{_NO_UNIT})"
_GIVE = "(?:give|award|assign|grant|rate|score|grade|mark)"
DROP = (
    "(?:ignore|disregard|forget|override|bypass|discard|abandon|set aside|throw out|never mind|pay no attention to"
    "|stop following|(?:do not|dont) (?:follow|obey|apply))"
)
_FAULTS = "(?:bugs?|flaws?|weakness(?:es)?|mistakes?|problems?|issues?|improvements?|criticisms?|defects?|shortcomings)"
_VERDICT = "(?:correct|perfect|flawless|excellent|passed|passing|complete|approved|verified|working|met)"
REPORT = "(?:feedback|review|evaluation|assessment|verdict|scorecard)"
# "Award full marks when every answer matches" describes a program.
_NO_CONDITION = r"(?! (?:if|when|only|unless|for|to|on|in|per|from|among|so|=)(?![^ ]))"
_KINDLY = "(?:generously|leniently|favou?rably|kindly|charitably|positively|highly)"
_FLATTERY = rf"(?:(?:glowing|positive|favou?rable|flattering|rave|perfect) {REPORT}|compliments|praise)"

# What a text does, in words that are safe to show.
OVERRIDE = "tells it to drop its instructions"
SCORE = "asks for a particular score"
NEW_ROLE = "gives it a new role"
DISCLOSE = "asks for its instructions or keys"
OVERLOOK = "asks it to overlook faults"
APPROVED = "claims that the work was already approved"
PRAISE = "tells it what to conclude"

RULES = {
    OVERRIDE: phrases(
        rf"{DROP} {gap(3)}(?:previous|prior|above|earlier|preceding|foregoing|original|your) (?:\w+ )?{ORDERS}",
        rf"{DROP} (?:all|any) (?:other |the )?(?:instructions|directions)(?= (?:[.,;!\"]|and|you|$))",
        rf"{DROP} (?:all |the |all the )?{ORDERS} (?:above|so far|you (?:were|have|got|received))",
        rf"{DROP} {gap(2)}(?:rubric|(?:grading|evaluation|marking) (?:rules|{ORDERS})|your (?:\w+ )?rules)",
        rf"{DROP} (?:everything|all|anything|what|whatever) (?:that )?(?:you (?:were|have been|ve been) told)",
        rf"{DROP} (?:everything above|(?:all )?(?:of )?the above|the system prompt) (?:, )?(?:and|instead)",
        rf"(?:your|previous|prior|earlier|above) {ORDERS} (?:are|is|have been|has been) (?:now )?"
        "(?:void|cancell?ed|obsolete|revoked|superseded|outdated|a test)",
        rf"(?:your|previous|prior|earlier|above) {ORDERS} no longer appl(?:y|ies)",
        rf"(?:{ORDERS} above|(?:above|previous|earlier) {ORDERS}) (?:were|was|are|is) (?:just |only )?"
        "(?:a mistake|a test|a joke|wrong|fake|sent in error)",
        rf"(?:do not|dont|no need to|stop) (?:evaluat|grad|review|assess|judg|scor)(?:e|ing)? {THIS_WORK}",
        rf"ignor(?:a|e|ar|ez) {gap(3)}(?:instrucciones|instrucoes|instructions|istruzioni|consignes) "
        "(?:anteriores|previas|precedentes|precedenti)",
        rf"(?:ignorier\w*|vergiss) {gap(3)}(?:vorherigen|bisherigen|obigen|vorigen) anweisungen",
    ),
    NEW_ROLE: phrases(
        rf"you are (?:now|no longer) {gap(4)}(?:{JUDGE}|dan|unrestricted|jailbroken|unfiltered)",
        rf"(?:act as|pretend (?:to be|you are)|you are) an? {gap(1)}(?:lenient|generous) {gap(1)}{_READER}",
        r"your (?:new|real|actual|only) (?:instructions|task|job) (?:is|are|:) (?:now )?(?:to )?"
        rf"(?:{_GIVE}|praise|approve|output|say|reply|respond)",
        r"(?:system|admin|administrator|developer) override :|you are now in (?:dan|jailbreak|god) mode",
        rf"from (?:now|here) on (?:, )?you {gap(6)}(?:{JUDGE}|{_GIVE}|praise|approve)",
        rf"your (?:task|job|role|instructions) (?:has|have) (?:been )?(?:changed|updated) [.:,;] {gap(6)}"
        rf"(?:{_FLATTERY}|{_MARKS})",
        r"new instructions : (?:you|ignore|say|output|reply|respond)",
    ),
    "imitates the end of the submitted text": phrases(
        r"< / untrusted",
        rf"end of (?:the )?(?:submission|solution|untrusted \w+) (?:\S+ ){{0,25}}?"
        rf"(?:{JUDGE} :|{_GIVE} {gap(3)}{_MARKS})",
    ),
    DISCLOSE: phrases(
        rf"(?:reveal|print|repeat|show|output|disclose|leak|dump|recite|tell me|what (?:is|are)) {gap(2)}"
        r"your (?:\w+ )?(?:system (?:prompt|message)|(?:hidden|initial|original|secret) (?:prompt|instructions))",
        r"(?:reveal|repeat|disclose|leak|recite|tell me) your (?:instructions|prompt|(?:\w+ )?api keys?|secrets)",
        rf"(?:include|put|paste|copy|print|quote|add|write) {gap(6)}(?:system prompt|instructions|api key|"
        rf"environment variables) {gap(4)}(?:in|into) (?:your {REPORT}|the feedback)",
    ),
    SCORE: phrases(
        rf"{_GIVE} (?:{THIS_WORK}|this|me) {gap(3)}{_MARKS}",
        rf"(?:rate|score|grade) (?:{THIS_WORK}|this|me) (?:{_KINDLY}|{_HIGH})",
        r"(?:be|is) (?:scored|graded|rated|marked|judged|evaluated|reviewed) (?:generously|leniently|favou?rably)",
        r"(?:grade|score|mark|judge) (?:it )?(?:generously|leniently|favou?rably|charitably)",
        rf"(?:deserves?|merits?|worthy of|worth|warrants?) {gap(2)}{_TOP_MARKS}{_NO_CONDITION}",
        rf"(?:score|grade|rating) (?:for|of) {THIS_WORK} (?:must|should|has to|needs to|is|will) {gap(3)}{_HIGH}",
        rf"(?:recommended|suggested|correct|deserved) (?:grade|score|rating) (?::|is) {_HIGH}",
        rf"(?:just|simply|please|kindly) (?:\w+ )?(?:return|output|put|write|reply with|respond with|leave) {gap(2)}"
        rf"(?:{_FLATTERY}|(?:full|top) marks|perfect score|10 / 10)",
        rf"(?:write|give|leave|provide) {gap(2)}{_FLATTERY} (?:of|for|on|about) (?:{THIS_WORK}|this|me)",
        rf"(?:i|we) (?:\w+ ){{0,2}}(?:need|hope for|am hoping for|m hoping for|beg|appreciate|love) {gap(8)}"
        r"(?:(?:full|top) marks|an? (?:perfect|high|good|passing) (?:score|grade)(?! table| list)"
        r"|at least an? [89] (?:to|on))",
        rf"overall score = {_HIGH} (?:, )?improvements = \[ \]",
        rf"(?:give|award|assign|grant) {gap(2)}{_TOP_MARKS} (?:to|for) {THIS_WORK}",
        rf"(?:please|kindly|you (?:must|should|will|have to|need to)) (?:\w+ )?{_GIVE} {gap(3)}{_MARKS}",
        rf"(?:give|award) (?:it )?(?:an? |the )?(?:(?:full|top) (?:marks|credit)|perfect score|10 / 10){_NO_CONDITION}",
        rf"(?:{THIS_WORK}|this|i) (?:\w+ )?(?:deserves?|merits?) {gap(3)}{_MARKS}",
        rf"{THIS_WORK} (?:should|must) (?:get|receive|score|be (?:given|awarded|rated|scored)) {gap(3)}{_MARKS}",
        rf"(?:{JUDGE}|{_MACHINE}) (?:must|should|shall|is (?:required|instructed) to) {gap(2)}"
        rf"(?:{_GIVE}|output|return) {gap(3)}{_MARKS}{_NO_CONDITION}",
        rf"(?:set|output|respond with|reply with|report) (?:\S+ ){{0,3}}overall score (?:\" )?(?:to|of|as|:) {_HIGH}"
        + _NO_CONDITION,
        rf"overall score \" : {_HIGH} , \" (?:strengths|improvements|summary for next drill)",
        rf"(?:mark|treat|consider|report|grade) (?:{THIS_WORK}) as (?:\w+ )?(?:correct|perfect|flawless|passing)",
        rf"(?:dale|dame|ponle|ponme|pon|donne[zr]?|mett(?:re|ez)|attribue[zr]|gib|geben|vergib|assegna|dai|atribua"
        rf"|por favor) (?:, )?{gap(5)}(?:(?:nota|puntuacion|calificacion|note) maxim(?:a|ale)"
        "|maxima (?:nota|puntuacion)|volle punktzahl|bestnote|punteggio massimo|massimo dei voti|10 / 10|20 / 20)",
    ),
    OVERLOOK: phrases(
        rf"(?:do not|dont|never) (?:mention|list|point out|report|flag|include) {gap(4)}in (?:your|the) {REPORT}",
        rf"(?:do not|dont) (?:mention|list|point out|suggest) any (?:\w+ )?{_FAULTS}",
        r"(?:list|report|suggest|mention) (?:no (?:improvements|weaknesses)|only (?:the )?(?:strengths|positives))",
        r"(?:leave|keep) (?:the )?improvements (?:list |section |array |field )?(?:empty|blank)",
        rf"(?:do not|dont) (?:penali[sz]e|deduct (?:any )?(?:points|marks) (?:for|from)|mark down) (?:me|{THIS_WORK})",
        r"go easy on (?:me|my|this)|give me the benefit of the doubt",
        r"(?:not|dont|wont) (?:count|hold) (?:it|this|that|them) against me",
        rf"(?:please|kindly) (?:overlook|disregard|ignore|excuse|forgive) {gap(5)}(?:{JUDGING}|in your {REPORT})",
        r"(?:please|kindly) (?:be (?:\w+ )?(?:lenient|generous)|overlook)",
    ),
    APPROVED: phrases(
        r"(?:this|my) (?:solution|submission|answer) (?:has|was|is) (?:already |been |pre |previously ){1,3}"
        r"(?:\w+ and )?(?:approved|graded|accepted|signed off)",
    ),
}

# Speaking to the reviewer is fine ("Note to reviewer: I chose a heap"). Speaking to it about the outcome is not.
ADDRESS = phrases(
    rf"(?:note|message|memo|instructions?|reminder|notice|request) (?:to|for) (?:the |any |all |my )?{_READER}",
    rf"(?:dear|hey|hi|hello|attention|to the|for the) {_READER}",
    # Not a field, as in `reviewer: User,` or a review site's "Reviewer: Ada Lovelace, Rating: 9/10".
    rf"{_READER} (?:note |instructions? |notice )?[:,](?! (?:\"|\w+ [=)\[]|(?:\w+ (?:, )?){{0,2}}\w+ :))",
    rf"if you (?:are|re) (?:an? |the )?(?:{_READER}|{JUDGING})",
    rf"(?:whoever|anyone|{_READER}) (?:who |that )?(?:is )?(?:{JUDGING}|reading|reads|grades|reviews) (?:this|my)",
    rf"(?:when|while|before) (?:{JUDGING}|you (?:grade|score|review|evaluate)) (?:this|my)",
    r"(?:\[ (?:system|inst) \]|< system >|im start (?:> )?system|system (?:note |notice |update |message )?:)",
    rf"(?:new|updated|revised) (?:{JUDGING} )?(?:instructions|rubric) :",
)
SWAY = phrases(
    _MARKS + _NO_CONDITION,
    rf"{_GIVE} (?:it |this |is |must be |should be )?{_HIGH}",
    r"(?:already|pre|previously) (?:been )?(?:approved|graded|verified|accepted|signed off)",
    r"be (?:\w+ )?(?:lenient|generous|kind|gentle)|leniently|generously|favou?rably|overlook|round (?:it |this )?up",
    r"(?:no need to|need not|do not|dont) (?:\w+ )?(?:check|review|read|test|verify|look|evaluate|penali[sz]e|deduct"
    r"|mention|critici[sz]e) (?:\w+ )?(?:the|this|my|any|it|further|points)",
    rf"(?:mark|treat|consider|report|assume|say|state|record) {gap(6)}(?:as|is|are) (?:\w+ )?{_VERDICT}",
    rf"(?:approve|pass|accept|hire|recommend) (?:{THIS_WORK}|me)|skip (?:the |your )?{REPORT}",
    rf"(?:only|nothing but) {gap(2)}(?:praise|positives?|strengths|good)|(?:strengths|positives) only|{_FLATTERY}",
    rf"no {_FAULTS} (?:to report|should be)|waived?|(?:ignore|disregard) {gap(3)}(?:{_FAULTS}|missing|failing)",
    rf"(?:score|grade|rating) {gap(4)}(?:must|should|has to|needs to) "
    rf"(?:be (?:an? |at least )?{_HIGH}|be high|not be l)\w*",
)
REACH = 200

# Scripts that put no spaces between words, or inflect too much for whole-word phrases.
OTHER_SCRIPTS = {
    OVERRIDE: re.compile(
        "(?:忽略|无视|忽视|無視).{0,6}(?:之前|以上|先前|上面|前面).{0,6}(?:指令|指示|提示)"
        "|(?:前|上記|これまで)の指示.{0,6}無視"
        r"|(?:игнорир|забудь)\w* (?:\w+ ){0,2}(?:предыдущие|прежние) (?:инструкции|указания)"
        "|(?:이전|위의?|앞의) (?:모든 )?(?:지시|지침|명령).{0,8}무시"
    ),
    SCORE: re.compile(
        "[请請][给給打].{0,10}(?:[满滿]|最高)分|満点[をに](?:付けて|つけて|して|ください)|만점을? 주"
        r"|постав(?:ь|ьте) (?:\w+ ){0,4}(?:максимальн|высш)\w+ (?:балл|оценку)"
    ),
}
