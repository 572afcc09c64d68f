"""An exercise, whom it is for, how a model is shown both, and the files that hold written ones."""

from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from expertbank.errors import UserError
from expertbank.files import authored, front_matter
from expertbank.files.authored import Authored, OneOrMany, Version, suggest
from expertbank.files.tree import Folder, Tree, bundled_root, read_text
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import fence
from expertbank.safety.guardrails import refuse_injection

MAX_DRILL_BYTES = 100 * 1024
_MOST_NAME_CHARACTERS = 200
DRILL_FILES = ("drill.md", "drill.yml", "drill.yaml", "drill.json")

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Drill(BaseModel):
    title: Text
    type: Text = Field(description="coding, debugging or system_design.")
    language: str = Field(description="The language of the starter code, or empty when there is none.")
    description: Text = Field(description="The situation and the task, with one example.")
    requirements: list[Text] = Field(min_length=1, description="What a complete solution does.")
    starter_code: str = Field(description="What the person starts from. Never the answer.")

    def texts(self) -> list[str]:
        return [self.title, self.type, self.language, self.description, *self.requirements, self.starter_code]


class Position(BaseModel):
    """The job that someone is practising for."""

    company_name: str = "Practice"
    role: str = "Software Engineer"


class DrillHeader(Authored):
    version: Version = 1
    """The version of this format."""
    id: str = ""
    """Unused, but allowed, so that a drill saved from the API can be read back."""
    title: Text
    """Shown in the list of drills."""
    type: Text = "coding"
    """Any words, such as `debugging` or `system_design`."""
    language: str = ""
    """The language of the starter code."""
    requirements: Annotated[list[Text], OneOrMany, Field(min_length=1)]
    """What a complete solution does."""
    starter_code: str = ""
    """What the learner starts from."""


class _WholeFile(DrillHeader):
    description: Text


def parse_drill(text: str, name: str) -> Drill:
    """YAML or JSON by those names. Anything else is Markdown: the description, under front matter."""
    if name.lower().endswith((".yml", ".yaml", ".json")):
        return Drill(**authored.load(_WholeFile, text, name).model_dump())
    header, description = front_matter.load(DrillHeader, text, name)
    if not description.strip():
        raise UserError(f"{name}: the drill has no description. Write it below the closing --- line.")
    return Drill(**header.model_dump(), description=description)


def drill_file_in(tree: Tree, folder: str) -> str | None:
    found = [path for path in tree.files_in(folder) if PurePosixPath(path).name.lower() in DRILL_FILES]
    if len(found) > 1:
        raise UserError(f"{' and '.join(found)} both describe one drill. Keep one of them.")
    return found[0] if found else None


def drills_in(folder: Path) -> dict[str, Drill]:
    """The drill of each subfolder, or else the folder's own, by folder name."""
    if not folder.is_dir():
        raise UserError(f"{folder}: is not a folder. Name the one that holds your drills.")
    files = {child.name: drill_file_in(Folder(folder), child.name) for child in sorted(folder.glob("*/"))}
    drills = {name: _read(folder / file) for name, file in files.items() if file}
    if not drills and (own := drill_file_in(Folder(folder), ".")):
        return {folder.resolve().name: _read(folder / own)}
    if not drills:
        raise UserError(f"{folder}: holds no drills. Give each one a folder of its own there, with a drill.md.")
    return drills


def bundled_drills() -> dict[str, Drill]:
    return drills_in(bundled_root() / "examples" / "drills")


def load_drill(path: Path) -> Drill:
    """From a file, a drill's folder, or the name of a bundled drill."""
    if path.is_dir() and (file := drill_file_in(Folder(path), ".")):
        return _read(path / file)
    if path.is_dir() or path.suffix or len(path.parts) > 1 or path.is_file():
        return _read(path / "drill.md" if path.is_dir() else path)
    bundled = bundled_drills()
    if (name := path.name.lower()) not in bundled:
        raise UserError(f"'{path}' is neither a file nor a bundled drill. {suggest(name, list(bundled))}")
    return bundled[name]


def _read(path: Path) -> Drill:
    return parse_drill(read_text(path, MAX_DRILL_BYTES), str(path))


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
