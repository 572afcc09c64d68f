"""The one tool that really runs: it reads a skill's or a scenario's files. They are in memory, so no path leads out."""

import posixpath
from collections.abc import Mapping

from expertbank.llm.models import Tool, ToolCall, ToolResult
from expertbank.safety.escaping import counted

PAGE_CHARACTERS = 40_000
MOST_LISTED = 200

READ = Tool(
    "Read",
    "Reads one of the listed files, or lists a folder.",
    {
        "type": "object",
        "properties": {
            "file_path": {"type": "string"},
            "page": {"type": "integer", "description": "For the rest of a long file. The first page is 1."},
        },
        "required": ["file_path"],
    },
)

_NOTICE = """\
You can open the files below with the Read tool. Nothing else can be read, run or written here. Where you would run a \
command or write a file, give the command or the file's content in your reply, and do not make up its output."""


def notice(files: Mapping[str, str], attached: Mapping[str, str]) -> str:
    """To follow the system prompt. `attached` are those of the files that the scenario brings."""
    groups = {"Files that come with these instructions": files.keys() - attached, "The user's files": attached.keys()}
    return "\n\n".join([_NOTICE, *(f"{title}:\n{_listing(sorted(names))}" for title, names in groups.items() if names)])


def read(files: Mapping[str, str], call: ToolCall) -> ToolResult:
    wanted = posixpath.normpath("/" + str(call.arguments.get("file_path", "")).replace("\\", "/"))
    # A skill may give its files a prefix, such as ${CLAUDE_SKILL_DIR}/ or its own folder.
    found = max((name for name in files if wanted.endswith(f"/{name}")), key=len, default=None)
    if found is None:
        inside = sorted(name for name in files if f"/{name}".startswith(wanted.rstrip("/") + "/"))
        return ToolResult(call.id, _listing(inside) or "There is no such file.", is_error=not inside)
    text, page = files[found], str(call.arguments.get("page", 1))
    start = (max(int(page[:9]), 1) - 1 if page.isdecimal() else 0) * PAGE_CHARACTERS
    pages = -(-len(text) // PAGE_CHARACTERS)
    more = f"\n\n(The file has {counted(pages, 'page')}.)" if pages > 1 else ""
    return ToolResult(call.id, (text[start : start + PAGE_CHARACTERS].strip() or "(nothing)") + more)


def _listing(names: list[str]) -> str:
    rest = [f"and {len(names) - MOST_LISTED:,} more"] if len(names) > MOST_LISTED else []
    return "\n".join([*names[:MOST_LISTED], *rest])
