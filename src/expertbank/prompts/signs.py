"""Telling words that are written for a model from those that are written for a person or a program."""

import re

# What a model is told that it is. A person is hardly ever told so.
_PERSONA = re.compile(
    r"(?i)(^|[.!:>\"'`*]\s*|\n\W*)(you are|you['\u2019]re|act as|you (will|should) act as) "
    r"((an?|the|my|our|\w+,) [^.!?\n]{0,100}?)?\b(assistant|AI|agent|expert|(chat)?bot|model|LLM|specialist|analyst"
    r"|engineer|developer|programmer|reviewer|writer|editor|translator|classifier|summari[sz]er|judge|grader|evaluator"
    r"|researcher|planner|tutor|teacher|coach|advis[eo]r|consultant|architect|generator|extractor|helpful|tasked"
    r"|Claude|ChatGPT|\w+GPT)\b(?!')"
    r"|你是一[个位名][^。\n]{0,40}(助手|专家|助理|机器人|模型)|あなたは[^。\n]{0,60}(アシスタント|専門家|エージェント|AI)"
    r"|\b(eres un|du bist ein|tu es un|você é um)\w* [^.\n]{0,40}\b(assist|asist|expert)"
)
# Any other role counts at the very start, but for those that a screen tells a person about.
_ROLE = re.compile(
    r"\W*You are (an?|the) (?![^.]{0,30}\b(owner|member|admin\w*|user|guest|only|last|first|winner|subscriber)\b)\w"
)
_ORDERS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(^|[.:\n]\s*)you are (an?|the) \w",
        r"\byour (task|job|goal|role|objective|mission) is\b",
        r"\byou (will be|are|have been) (given|provided|shown|presented)\b|\byou will receive\b",
        r"\b(respond|reply|answer|output|return)\b[^.\n]{0,20}\b(only|in json|valid json|exactly|following format)\b",
        r"\b(only|just) (respond|reply|answer|output|return)\b|\bnothing else\b",
        r"\b(summari[sz]e|translate|rewrite|rephrase|classify|extract|analy[sz]e|evaluate|answer|given|based on|using)"
        r"\b[^.\n]{0,40}\bthe (following|above|provided|given|user's)\b",
        r"\b(do not|don't|never) (make up|invent|hallucinate|(include|add) any|explain|mention|reveal|apologi)\w*\b",
        r"\bstep[- ]by[- ]step\b|\bthink (carefully|about|through)\b",
        r"\byour (response|answer|output|reply|summary|final answer)s?\b",
        r"\b(the|a) user(['\u2019]s)? (asks|question|query|request|message|says|wants|intent)\b|\bask the user\b",
        r"(^|\n)\W*(question|context|answer|query|text|conversation)\W{0,3}:\s*\{",
        r"(?-i:\b(MUST|NEVER|ALWAYS|DO NOT)\b)",
    )
]
_FOR_A_PERSON = re.compile(
    r"(?i)^\W*((please )?(enter|select|choose|pick|press|type|confirm|paste)\b|(do|would) you (want|like|wish)"
    r"|are you sure|usage:|error\b|warning\b|failed\b|could not|cannot\b|unable to|invalid\b)|[\[(]y(es)?/no?[\])]"
)
_FOR_A_PROGRAM = re.compile(
    r"\s*((SELECT|INSERT INTO|UPDATE|DELETE FROM|CREATE|ALTER|WITH)\s[^.]*\b(FROM|VALUES|SET|TABLE|INDEX|AS)\b"
    r"|(?i:<(!doctype|html|div|span|svg|p|a|style|script|table|body|head|h[1-6]|\?xml)[\s>])|#!/|https?://\S+\s*$)"
)
_WORD = re.compile(r"(?<!\S)[(\"'*]*[^\W\d_][^\W\d_]*(?:['\u2019-][^\W\d_]+)*[)\"'*.,:;!?]*(?!\S)")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_MODELS = re.compile(
    r"openai|anthropic|langchain|llama|llm|gemini|genai|claude|gpt|bedrock|mistral|cohere\b|groq|ai-sdk|['\"]ai['\"]"
    r"|system_?prompt|system_?message|crewai|pydantic_ai"
)
_HINTS = (
    *(
        "prompt",
        "instruction",
        "persona",
        "backstory",
        "expected_output",
        "completion",
        "the following",
        "你是",
        "あなたは",
    ),
    *("you are", "you're", "act as", "your task", "your job", "your answer", "your response"),
)
_ROLE_KEY = re.compile(r"""system(['"]|\w* ?[=:])|role(['"]| ?[:=] ?['"])""")
_SAMPLE = 20_000


def word_count(text: str) -> int:
    return len(_WORD.findall(text[:_SAMPLE])) + len(_UNSPACED.findall(text[:_SAMPLE])) // 2


def has_persona(text: str) -> bool:
    return bool(_PERSONA.search(text))


def opens_with_a_role(text: str) -> bool:
    return bool(_ROLE.match(text[:200]))


def orders_in(text: str) -> int:
    """How many kinds of phrase it has that are usual in an instruction to a model."""
    return sum(bool(pattern.search(text[:_SAMPLE])) for pattern in _ORDERS)


def is_for_others(text: str) -> bool:
    """SQL, markup, an error or a question at a terminal."""
    return bool(_FOR_A_PROGRAM.match(text[:2000]) or (len(text) < 300 and _FOR_A_PERSON.search(text)))


def mentions_models(source: str) -> bool:
    return bool(_MODELS.search(source.lower()))


def may_hold_prompts(source: str) -> bool:
    """Far cheaper than parsing. A file with a prompt in it nearly always has one of these words somewhere."""
    lower = source.lower()
    return any(word in lower for word in _HINTS) or bool(_MODELS.search(lower) or _ROLE_KEY.search(lower))
