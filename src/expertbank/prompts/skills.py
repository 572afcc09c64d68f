"""The files that a skill keeps beside its SKILL.md."""

import posixpath
import re

from expertbank.errors import UserError
from expertbank.files import front_matter
from expertbank.files.tree import Tree, text_at
from expertbank.prompts.locations import SOURCE_SUFFIXES, ancestors
from expertbank.prompts.reading import MAX_PROMPT_BYTES, Neighbours

_NOT_LOADED = re.compile(r"(?i)(^|/)(skill|agents|claude|gemini|changelog|license|contributing)\.md$")
# What is in these is a prompt of its own, which a skill hands to another model.
_APART = re.compile(r"(?i)(^|/)(agents|commands|prompts?|\.[\w-]+)/|(^|/)readme\.md$")
# Its evals hold the answers.
_NOT_READ = re.compile(
    r"(?i)(^|/)(\.|(evals?|tests?|node_modules|__pycache__)/|licen[sc]e)|^(tasks|fixtures|graders)/"
    r"|^[\w-]*(eval|trigger)[\w-]*\.(json|ya?ml)$"
    r"|\.(png|jpe?g|gif|webp|ico|pdf|[ot]tf|woff2?|zip|gz|jar|mp[34]|wav|docx|xlsx|pptx|pyc|lock)$"
)
_USUAL = re.compile(r"(?i)(references?|assets|scripts|templates)/")


def skill_above(tree: Tree, path: str) -> str | None:
    files = tree.all_files().paths
    above = (posixpath.join(folder, name) for folder in ancestors(path) for name in ("SKILL.md", "skill.md"))
    return next((each for each in above if each in files), None)


def skill_of(tree: Tree, path: str) -> str | None:
    """The SKILL.md that loads this file."""
    if not path.lower().endswith(".md") or _NOT_LOADED.search(path) or not (skill := skill_above(tree, path)):
        return None
    inside = path[len(skill) - len("SKILL.md") :]
    if inside.lower().startswith(("references/", "reference/")):
        return skill
    if _APART.search(inside):
        return None
    try:
        text = text_at(tree, skill, MAX_PROMPT_BYTES) or ""
    except UserError:
        return skill  # The review will say what is wrong with it.
    folder = posixpath.dirname(inside)
    return skill if posixpath.basename(inside) in text or (folder and f"{folder}/" in text and "/" in skill) else None


def body_above(path: str, neighbours: Neighbours) -> str:
    """What a model has read by the time that it loads this file. Empty if no skill does."""
    skill = skill_of(neighbours.tree, path) if neighbours.tree else None
    if skill is None or (text := neighbours.text(skill)) is None:
        return ""
    return f"{front_matter.split(text).body.rstrip()}\n\n"


def is_skill(path: str) -> bool:
    return posixpath.basename(path).lower() == "skill.md"


def files_of(tree: Tree, skill: str, text: str) -> dict[str, str]:
    """The paths of the files that come with a skill, by their names inside it. Those that `text` names come first."""
    folder = skill[: -len("SKILL.md")]
    inside = {path[len(folder) :]: path for path in tree.all_files().paths if path.startswith(folder) and path != skill}
    others = tuple(name[: -len("SKILL.md")] for name in inside if is_skill(name) and "/" in name)
    # A skill at the top of a repository does not own all of it.
    names = [
        name
        for name in inside
        if is_readable(name) and not name.startswith(others) and (folder or name in text or _USUAL.match(name))
    ]
    return {name: inside[name] for name in sorted(names, key=lambda it: (it not in text, not it.endswith(".md"), it))}


def is_readable(name: str) -> bool:
    return not _NOT_READ.search(name)


def is_resource(name: str) -> bool:
    """In one of the folders that the format of a skill sets aside for what it uses."""
    return is_readable(name) and bool(_USUAL.match(name))


def is_script(name: str) -> bool:
    return name.lower().startswith("scripts/") or ("/" not in name and name.lower().endswith(SOURCE_SUFFIXES))
