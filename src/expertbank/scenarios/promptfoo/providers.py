"""A config's providers. Their settings often hold keys, so no message here shows one."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from expertbank.errors import UserError
from expertbank.files.paths import resolve
from expertbank.processes.functions import Function
from expertbank.prompts.reading import mapping, read_tools, schema_in
from expertbank.scenarios.promptfoo.files import CannotRun, ConfigFiles
from expertbank.scenarios.promptfoo.scenario import Shape

Kind = Literal["model", "http", "function", "command", "echo"]

_OUT_OF_REACH = re.compile(
    r"(wss?|websocket|golang|ruby|package|browser|mcp|a2a|sequence|promptfoo|opencode|openclaw|slack|n8n)(:|$)"
    r"|.*\.(go|rb)(:\w+)?$|.*(agent-sdk|claude-code|codex-(sdk|app)|:assistant:|:agents?:|:chatkit|bedrock(-agent|:kb))",
    re.IGNORECASE,
)
SAMPLING = ("temperature", "top_p")
_HTTP_EXTRAS = ("request", "auth", "signatureAuth", "tls", "sessionParser", "session", "multipart")


@dataclass(frozen=True)
class Provider:
    name: str
    kind: Kind = "model"
    id: str = field(default="", repr=False)
    config: dict[str, Any] = field(default_factory=dict, repr=False)
    shape: Shape = field(default_factory=Shape)
    function: Function | None = None
    obstacle: str = ""

    @property
    def command(self) -> str:
        return self.id.removeprefix("exec:").strip()

    @property
    def url(self) -> str:
        return str(self.config.get("url") or self.id.removeprefix("webhook:"))


def read_provider(written: Any, number: int, files: ConfigFiles) -> Provider:
    fields = mapping(written)
    name = str(fields.get("id") or next(iter(fields), written))
    fields |= mapping(fields.get(name))
    label, config = str(fields.get("label") or f"provider {number}"), mapping(fields.get("config"))
    try:
        kind, function = _kind_of(name, config)
        if function:
            function = files.code.read(function, files.path).function
        shape = shape_of(config if kind == "model" else {}, files)
        shape = shape.under(Shape(transform=files.transform(fields.get("transform"))))
    except (CannotRun, UserError) as error:
        return Provider(label, obstacle=str(error).rstrip("."))
    return Provider(label, kind, name, config, shape, function)


def _kind_of(name: str, config: dict[str, Any]) -> tuple[Kind, Function | None]:
    if re.match(r"https?(:|$)|webhook:", name):
        if extra := next((key for key in _HTTP_EXTRAS if config.get(key)), None):
            raise CannotRun(f"its requests use '{extra}', which only promptfoo can send")
        return "http", None
    if name == "echo" or name.startswith("exec:"):
        return "echo" if name == "echo" else "command", None
    if function := Function.at(name.removeprefix("python:"), "call_api"):
        return "function", function
    if _OUT_OF_REACH.match(name) or name.startswith(("file:", "python:")):
        raise CannotRun("it is of a kind that only promptfoo can call")
    return "model", None


def shape_of(config: dict[str, Any], files: ConfigFiles) -> Shape:
    """From a provider's `config`, or a test's `options`. Raises `CannotRun`."""

    def loaded(value: Any) -> Any:
        return files.content(value) if isinstance(value, str) and value.startswith("file://") else value

    tools, written = [], config.get("tools") or config.get("functions") or []
    for each in written if isinstance(written, list) else [written]:
        try:
            read_tools(loaded(each))
        except ValueError as error:
            raise CannotRun(f"one of its tools cannot be offered: {str(error).rstrip('.')}") from error
        # Each side of a change reads its own version of a file of tools.
        is_file = isinstance(each, str) and each.startswith("file://")
        tools.append(f"file://{resolve(files.path, each.removeprefix('file://'))}" if is_file else each)
    wanted = mapping(loaded(config.get("response_format") or config.get("output_format")))
    wrapper = mapping(loaded(wanted.get("json_schema"))) or wanted
    try:
        schema = schema_in(wanted | {"json_schema": loaded(wrapper.get("schema"))})
    except ValueError as error:
        raise CannotRun(str(error).rstrip(".")) from error
    return Shape(tuple(tools), schema, settings={name: config[name] for name in SAMPLING if name in config})
