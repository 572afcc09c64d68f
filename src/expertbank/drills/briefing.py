"""How a position and a drill are shown to a model."""

from expertbank.drills.drill import Drill, Position
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import fence
from expertbank.safety.guardrails import refuse_injection

_MOST_NAME_CHARACTERS = 200


def check_position(position: Position) -> None:
    refuse_injection(position.company_name, "The company")
    refuse_injection(position.role, "The role")


def describe_position(position: Position) -> str:
    company, role = (shorten(name, _MOST_NAME_CHARACTERS) for name in (position.company_name, position.role))
    return "The job that the person is practising for:\n" + fence("position", f"Company: {company}\nRole: {role}")


def describe_drill(drill: Drill) -> str:
    requirements = "\n".join(f"{number}. {text}" for number, text in enumerate(drill.requirements, 1))
    parts = [f"Title: {drill.title}\nType: {drill.type}", drill.description, f"Requirements:\n{requirements}"]
    if drill.starter_code.strip():
        parts.append(f"Starter code:\n{drill.starter_code}")
    return "The drill:\n" + fence("drill", "\n\n".join(parts))
