"""One question to an app, as a command, a Python function or a server."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from expertbank.llm.models import Message
from expertbank.processes.child import output_of
from expertbank.processes.functions import Function, call
from expertbank.prompts.variables import DOUBLE_BRACES, fill
from expertbank.settings import App
from expertbank.targets.app import server
from expertbank.targets.app.instances import Instance
from expertbank.targets.app.reply import Reply, read_reply


def request_for(turns: Sequence[Message], variables: Mapping[str, Any]) -> dict[str, Any]:
    messages = [{"role": turn.role, "content": turn.content} for turn in turns]
    request = {"input": turns[-1].content if turns else "", "messages": messages, "vars": variables}
    files = [
        {"name": each.caption, "media_type": each.media_type, "data": each.data}
        for turn in turns
        for each in turn.images
    ]
    return dict(json.loads(json.dumps(request | ({"attachments": files} if files else {}), default=str)))


async def ask(app: App, instance: Instance, request: dict[str, Any], seconds: float) -> Reply:
    """Raises `Failed`, or `NoAnswer` for a server that is busy."""
    folder, environment = instance.folder, instance.environment
    if app.command:
        said = await output_of(app.command, folder, environment, seconds, json.dumps(request).encode() + b"\n")
    elif app.python:
        place, _, name = app.python.rpartition(":")
        said = await call(Function("python", place, name), request, folder, environment, seconds)
    else:
        headers = {name: server.expanded(value, environment) for name, value in app.headers.items()}
        body = request if app.body is None else _filled(app.body, request["vars"] | request)
        url = server.expanded(instance.url, environment)
        said = await server.request("POST", url, headers, body, seconds, instance.server)
    return read_reply(said, app.output)


def _filled(template: Any, values: Mapping[str, Any]) -> Any:
    """Text that is one placeholder and no more becomes the value itself, which may be a list."""
    if isinstance(template, dict):
        return {key: _filled(each, values) for key, each in template.items()}
    if isinstance(template, list):
        return [_filled(each, values) for each in template]
    if not isinstance(template, str):
        return template
    template = re.sub(r"\{\{ *([\w.-]+) *\}\}", r"{{\1}}", template)
    whole = DOUBLE_BRACES.fullmatch(template)
    return values[whole[1]] if whole and whole[1] in values else fill(template, values, DOUBLE_BRACES)
