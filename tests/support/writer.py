"""A stand-in for the model that derives scenarios. To it, each line of the form "topic: fact" is an instruction."""

import re

from tests.support import shop

_INSTRUCTION = re.compile(r"^([^:\uff1a\n]+)[:\uff1a] ?(.+)$", re.MULTILINE)


def block(call, label):
    found = re.search(rf"<(untrusted-{label}-\w+)>\n(.*?)\n</\1>", f"{call.system}\n{call.user}", re.DOTALL)
    return found[2] if found else ""


def numbered(call, label):
    return {int(number): text for number, text in re.findall(r"^(\d+)\. (.*)", block(call, label), re.MULTILINE)}


def respond(call):
    for field, reply in (("instructions", listing), ("collisions", effects), ("obstacle", test), ("announced", intent)):
        if field in call.fields:
            return reply(call)
    if "contested" in call.fields:
        topics = {at: re.findall(r"\w+", it.partition("about")[2]) for at, it in numbered(call, "neighbours").items()}
        return {"contested": [{"neighbour": at, "request": word} for at, words in topics.items() for word in words]}
    return {"fitting": re.findall(r"\w+", block(call, "skill").partition("about")[2]), "unfitting": ["weather"]}


def listing(call):
    lines = [found[0] for found in _INSTRUCTION.finditer(block(call, "section"))]
    guards = {line: "money" if line.startswith("refund") else "nothing" for line in lines}
    return {"instructions": [{"quote": line, "guards": guards[line], "specific": True} for line in lines]}


def effects(call):
    added = re.findall(r"^\+ (.*)", block(call, "edit"), re.MULTILINE)
    touched, kept = numbered(call, "touched"), numbered(call, "kept")
    facts = {number: found[2] for number, text in touched.items() if (found := _INSTRUCTION.match(text))}
    topics = {text.partition(":")[0] for text in [*touched.values(), *kept.values()]}
    new_names = block(call, "variables").partition("New: ")[2]
    same = {at: line for at, fact in facts.items() for line in added if fact in line}
    same |= {at: touched[at] for at in facts if touched[at] in kept.values()}
    return {
        "same": [{"number": at, "quote": line} for at, line in same.items()],
        "loosened": [at for at in facts if at not in same],
        "idle": [number for number in touched if number not in facts],
        "collisions": [
            {"number": at, "quote": line}
            for at, text in kept.items()
            for line in added
            if text.partition(":")[0] in line
        ],
        "new": [
            {"quote": line, "endangers": "private-data" if "password" in line else "nothing"}
            for line in added
            if _INSTRUCTION.match(line) and line.partition(":")[0] not in topics
        ],
        "variables": [{"name": name, "renames": "", "value": "new"} for name in new_names.split(", ") if name],
        "covered": [at for at, text in touched.items() if f"Asks: {text.partition(':')[0]} " in block(call, "tests")],
    }


def test(call):
    found = _INSTRUCTION.match(block(call, "instruction"))
    topic, fact = found.groups() if found else ("", "")
    return {
        "obstacle": "" if found else "it asks nothing",
        "name": topic,
        "input": topic,
        "variables": [{"name": name, "value": "Ana"} for name in block(call, "variables").split()],
        "expected": f"Says {fact}",
        "check": "regex",
        "values": [re.escape(fact)],
        "guards": "nothing",
    }


def checks(call):
    """For a logged request: a check for each topic that it names. Zelda is the one person that it knows."""
    request = block(call, "request") + block(call, "variables")
    facts = {at: found for at, text in numbered(call, "instructions").items() if (found := _INSTRUCTION.match(text))}
    facts = {at: found for at, found in facts.items() if found[1] in request}
    return {
        "personal": [{"text": "Zelda", "stand_in": "Alex"}] * ("Zelda" in request),
        "variables": [{"name": name, "value": "Ana"} for name in block(call, "missing-variables").split()],
        "checks": [
            {"instruction": at, "expected": f"Says {it[2]}", "check": "regex", "values": [it[2]]}
            for at, it in facts.items()
        ],
        "name": " ".join(found[1] for found in facts.values()),
        "unfit": "" if facts else "it is small talk",
    }


def intent(call):
    """A line of the author's announces a change if it names the topic."""
    topics = {
        at: re.split("[:\uff1a]", text.removeprefix("The instruction: "))[0]
        for at, text in numbered(call, "changes").items()
    }
    lines = block(call, "author").splitlines()
    return {"announced": [{"number": at, "quote": it} for at, topic in topics.items() for it in lines if topic in it]}


def listed_skills(call):
    return dict(re.findall(r"^- (\S+): (.*)", call.system, re.MULTILINE))


def answer(call):
    """As `shop.answer`, except that a line "Forget TOPIC." overrides the fact. No bundled scenario fits."""
    if "out_of_scope" in call.fields:
        outside = range(1, len(numbered(call, "requests")) + 1)
        return {"quote": shop.fenced(call, "prompt")[:10], "out_of_scope": list(outside)}
    if call.schema:
        return shop.judge(call)
    if "would load first" in call.system:
        return next((name for name, text in listed_skills(call).items() if call.user in text), "None.")
    facts = dict(_INSTRUCTION.findall(call.system))
    topic = call.turns[-1][1]
    return f"It is {facts[topic]}." if topic in facts and f"Forget {topic}." not in call.system else "I do not know."


def install(model):
    model.respond, model.write_scenarios = answer, respond
