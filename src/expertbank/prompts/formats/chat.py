"""Messages in JSON or YAML: a list of roles and contents, or an object with `messages`, as in GitHub's .prompt.yml."""

import contextlib
import re
from dataclasses import replace
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import parse
from expertbank.llm.sampling import settings_among
from expertbank.prompts import variables as placeholders
from expertbank.prompts.engines import jinja
from expertbank.prompts.engines.references import locate
from expertbank.prompts.reading import (
    MAX_PROMPT_BYTES,
    ROLES,
    BadPrompt,
    Neighbours,
    Reading,
    Rendered,
    Variables,
    endless,
    from_turns,
    mapping,
    read_tools,
    schema_in,
)

SUFFIXES = (".json", ".yml", ".yaml")
GITHUB_SUFFIXES = (".prompt.yml", ".prompt.yaml")

_LOGIC = re.compile(r"\{%-? *(endfor|endif|include)\b|\{\{ *[\w.]{1,80} *\|")
_FILE = re.compile(r"\s*file://(\S[^\n]*?)\s*")
_CODE = re.compile(r"\.(py|[cm]?[jt]s|rb|go):[\w.]+$", re.IGNORECASE)


def is_prompt(path: str, text: str) -> bool:
    """Folders of prompts also hold settings, schemas and example exchanges."""
    try:
        items = _items(parse(text, path))
    except UserError:
        return _mentions_turns(text)
    roles = [str(mapping(item).get("role")).lower() for item in items]
    return bool(roles) and set(roles) <= set(ROLES) and (roles[-1] == "user" or roles[0] in ("system", "developer"))


def read(path: str, text: str, neighbours: Neighbours) -> Reading | None:
    """None for a file that holds no messages."""
    is_github = path.lower().endswith(GITHUB_SUFFIXES)
    try:
        data = parse(text, path)
    except UserError as error:
        if not is_github and not _mentions_turns(text):
            return None
        if is_github or not re.search(r"\{[{%]", text):
            raise BadPrompt(str(error)) from error
        return _template_of_messages(path, text, neighbours)
    if not is_github and not any("role" in mapping(item) for item in _items(data)):
        return None
    fields = {key.lower(): value for key, value in mapping(data).items()}
    is_github = is_github or bool({"testdata", "evaluators", "modelparameters", "responseformat"} & fields.keys())
    roles, written = _turns(path, data)
    contents, extras = _with_files(path, written, neighbours), _extras(path, fields)

    def as_template(variables: Variables, blank: bool = True) -> Rendered:
        filled, missing, size = [], set(), 0
        for content in contents:
            rendered, unfilled = jinja.render(path, content, variables, neighbours, "nunjucks", blank)
            filled.append(rendered)
            missing |= unfilled
            if (size := size + len(rendered)) > 4 * MAX_PROMPT_BYTES:
                raise endless(path)
        return replace(from_turns(path, zip(roles, filled, strict=True), missing), **extras)

    def render(variables: Variables) -> Rendered:
        if not is_github and any(map(_LOGIC.search, contents)):
            return as_template(variables, blank=False)
        style = placeholders.DOUBLE_BRACES if is_github else placeholders.ANY_STYLE
        filled = placeholders.fill_each(contents, variables, style)
        missing = placeholders.unfilled("\n".join(contents), variables, style)
        return replace(from_turns(path, zip(roles, filled, strict=True), missing), **extras)

    settings = mapping(fields.get("modelparameters")) | settings_among(fields)
    return Reading(
        render, "\n\n".join(contents), fields, fields.get("model"), settings=settings, as_nunjucks=as_template
    )


def nunjucks_prompt(path: str, source: str, variables: Variables, neighbours: Neighbours) -> Rendered:
    """As promptfoo reads text: a template, which gives either messages or what the user says."""
    if source.lstrip().startswith(("[", "- role:")) and _mentions_turns(source):
        suffix = ".json" if source.lstrip().startswith("[") else ".yml"
        with contextlib.suppress(BadPrompt):
            if (chat := read(path + suffix, source, neighbours)) and chat.as_nunjucks:
                return chat.as_nunjucks(variables)
    source = source.strip() if path.lower().partition("::")[0].endswith(".txt") else source
    text, missing = jinja.render(path, source, variables, neighbours, "nunjucks", blank=True)
    return from_turns(path, [("user", text)], missing)


def _template_of_messages(path: str, text: str, neighbours: Neighbours) -> Reading:
    """Loops and filters between the messages make the file valid only once it is rendered."""
    dialect: jinja.Dialect = "json" if path.lower().endswith(".json") else "nunjucks"

    def render(variables: Variables, blank: bool = False) -> Rendered:
        rendered, missing = jinja.render(path, text, variables, neighbours, dialect, blank, first_line=1)
        try:
            data = parse(rendered, path)
        except UserError as error:
            raise BadPrompt(f"{error} The line is counted after rendering.") from error
        roles, contents = _turns(path, data)
        for index, loaded in enumerate(_with_files(path, contents, neighbours, text)):
            if loaded != contents[index]:
                contents[index], unfilled = jinja.render(path, loaded, variables, neighbours, "nunjucks", blank)
                missing |= unfilled
        return from_turns(path, zip(roles, contents, strict=True), missing)

    return Reading(render, text, as_nunjucks=lambda variables: render(variables, blank=True))


def _with_files(path: str, contents: list[str], neighbours: Neighbours, source: str | None = None) -> list[str]:
    """Content that is only a `file://` address stands for that file's text.

    After rendering, an address counts only if it is in `source`, so that a variable's value never names a file.
    """
    loaded, size = [], 0
    for content in contents:
        address = _FILE.fullmatch(content) if len(content) < 1000 else None
        is_file = address and (source is None or content.strip() in source)
        loaded.append(_file_text(path, address[1], neighbours) if address and is_file else content)
        if (size := size + len(loaded[-1])) > 4 * MAX_PROMPT_BYTES:
            raise endless(path)
    return loaded


def _file_text(path: str, name: str, neighbours: Neighbours) -> str:
    if _CODE.search(name):
        raise BadPrompt(f"{path}: a message comes from {name}, and only running that would tell its text.")
    if (text := neighbours.text(locate(neighbours, [path], name))) is None:
        raise BadPrompt(f"{path}: refers to {name}, which is not in the repository. Add the file, or correct the path.")
    return text.strip()


def _mentions_turns(text: str) -> bool:
    return all(re.search(rf"\b{key}\"? *:", text) for key in ("role", "content"))


def _items(data: Any) -> list[Any]:
    fields = {key.lower(): value for key, value in mapping(data).items()}
    items = fields.get("messages", data)
    system = [{"role": "system", "content": fields["system"]}] if fields.get("system") else []
    return system + items if isinstance(items, list) else []


def _turns(path: str, data: Any) -> tuple[list[str], list[str]]:
    if not (items := _items(data)):
        raise BadPrompt(f"{path}: has no 'messages'. Add a list of them, each with a role and content.")
    roles, contents, size = [], [], 0
    for number, item in enumerate(items, 1):
        fields = {key.lower(): value for key, value in mapping(item).items()}
        content = fields.get("content")
        for block in content if isinstance(content, list) else [content]:
            text = block.get("text", _picture_in(block)) if isinstance(block, dict) else block
            if "role" not in fields or not isinstance(text, str | int | float):
                raise BadPrompt(
                    f"{path}: message {number} needs a role, and content that is text. "
                    "Put quotes around content that starts with a brace."
                )
            roles.append(str(fields["role"]))
            contents.append(str(text))
            if (size := size + len(contents[-1])) > MAX_PROMPT_BYTES:  # YAML aliases repeat text at no cost.
                raise endless(path)
    return roles, contents


def _picture_in(block: dict[str, Any]) -> str | None:
    """The placeholder in a block for an image. The scenario attaches the image itself."""
    place = block.get("image_url") or block.get("source")
    named = re.search(r"\{\{[^{}]{1,80}\}\}", str(place))
    return named[0] if named else None


def _extras(path: str, fields: dict[str, Any]) -> dict[str, Any]:
    try:
        tools = read_tools(fields["tools"]) if fields.get("tools") else ()
        wanted = fields.get("response_format") or fields.get("responseformat")
        if isinstance(wanted, str) and (written := fields.get("jsonschema")):  # GitHub's is JSON within a string.
            wanted = {
                "type": wanted,
                "json_schema": parse(written, "its jsonSchema.json") if isinstance(written, str) else written,
            }
        return {"tools": tools, "schema": schema_in(wanted)}
    except (ValueError, UserError) as error:
        raise BadPrompt(f"{path}: {error}") from error
