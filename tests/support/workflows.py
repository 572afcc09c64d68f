"""Every workflow that the project runs or shows, by a file name of its own."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def own_workflows():
    return {file.name: file.read_text() for file in sorted((ROOT / ".github" / "workflows").glob("*.yml"))}


def yaml_blocks():
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))):
        for number, block in enumerate(re.findall(r"^```ya?ml\n(.*?)^```", page.read_text(), re.M | re.S), 1):
            yield f"{page.stem}-{number}.yml", block


def documented_workflows():
    examples = {f"example-{file.name}": file.read_text() for file in sorted(ROOT.glob("examples/workflows/*.yml"))}
    return examples | {name: block for name, block in yaml_blocks() if re.search("^jobs:", block, re.M)}
