"""The two files that start a new expert."""

import json
from importlib import resources
from pathlib import Path
from string import Template

from expertbank.errors import UserError
from expertbank.experts.expert import valid_domain
from expertbank.experts.library import DEFINITIONS
from expertbank.files.tree import Folder, write_text
from expertbank.scenarios.files import SCENARIOS, suite_name


def create_expert(root: Path, domain: str) -> list[str]:
    """The paths that were written. Nothing is ever overwritten."""
    try:
        domain = valid_domain(domain.strip().lower())
    except ValueError as error:
        raise UserError(str(error)) from error
    files = {f"{DEFINITIONS}/{domain}-expert.md": "expert.md"}
    if taken := [path for path in files if (root / path).exists()]:
        raise UserError(f"{taken[0]} exists already. Edit it, or choose another domain.")
    if domain not in map(suite_name, Folder(root).files_in(SCENARIOS)):
        files[f"{SCENARIOS}/{domain}-tests.json"] = "tests.json"
    subject = domain.replace("-", " ").replace("_", " ")
    for path, name in files.items():
        template = Template((resources.files("expertbank.experts") / "templates" / name).read_text(encoding="utf-8"))
        written = json.dumps(domain, ensure_ascii=False) if domain in ("true", "false", "null") else domain
        write_text(root / path, template.substitute(domain=written, subject=subject, title=subject.title()))
    return list(files)
