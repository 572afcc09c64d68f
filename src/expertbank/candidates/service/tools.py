"""The candidate's MCP server, through the official SDK and the same guard as the browser."""

import asyncio
import contextlib
import json
import logging
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import httpx2

from expertbank.candidates.service.answers import Answer, Records, readable, records_in
from expertbank.candidates.service.api import ANSWER_SECONDS, PROBE_SECONDS, Access
from expertbank.candidates.writes import Permissions, effect_of_tool
from expertbank.errors import require_extra
from expertbank.safety.escaping import shorten

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, Tool

_USUAL_PLACES = ("mcp", "api/mcp", "sse", "mcp/sse", "gradio_api/mcp/")
_MOST_PAGES = 20


@dataclass
class ToolServer:
    """One session for the whole run, since a server may keep state in it."""

    access: Access
    url: str = ""
    wants_a_key: bool = False
    _tools: "dict[str, Tool]" = field(default_factory=dict)
    _client: "Client | None" = None
    _session: asyncio.Task[None] | None = None

    async def connect(self) -> bool:
        if not self._client:
            require_extra("browser", "mcp")
            # Most of the places that are tried are no server, and the SDK would log each with a traceback.
            logging.getLogger("mcp").setLevel(logging.CRITICAL)
        for url in [self.url] if self.url else self.access.places(_USUAL_PLACES):
            for legacy in (False, True) if "sse" in url.lower() else (False,):
                if not self._client:
                    await self._open(url, legacy)
        return bool(self._client)

    async def close(self) -> None:
        if self._session:
            self._session.cancel()
            await asyncio.gather(self._session, return_exceptions=True)

    async def list_tools(self) -> Answer:
        if not await self.connect():
            return self._not_found()
        lines = [
            f"{tool.name}: {shorten(' '.join((tool.description or '').split()), 400)} "
            f"Arguments: {shorten(json.dumps(tool.input_schema), 1200)}"
            for tool in self._tools.values()
        ]
        summary = f"the MCP server lists {len(lines)} tools"
        return Answer(self.url, summary, 200, "\n".join(lines), Records(lines), is_a_manual=True, worked=True)

    async def call(self, name: str, arguments: dict[str, Any], permissions: Permissions) -> Answer:
        if not (await self.connect() and self._client):
            return self._not_found()
        if not (tool := self._tools.get(name)):
            return Answer(self.url, "the MCP server has no tool of that name", 200)
        hints = tool.annotations
        effect = effect_of_tool(name, *((hints.read_only_hint, hints.destructive_hint) if hints else (None, None)))
        if not permissions.allow(effect):
            return Answer(self.url, effect.held_back, 200, held_back=effect.held_back)
        from mcp import MCPError
        from mcp.types import CONNECTION_CLOSED, REQUEST_TIMEOUT

        try:
            result = await self._client.call_tool(name, arguments)
        except (MCPError, RuntimeError, ValueError) as error:  # The last two are for a result that breaks its schema.
            if isinstance(error, MCPError) and error.code in (CONNECTION_CLOSED, REQUEST_TIMEOUT):
                await self.close()
                return Answer(self.url, "the MCP server gave no answer")
            return Answer(self.url, "the call failed", 200, shorten(str(error), 1000), app_at_fault=True)
        return self._answer(result)

    def _answer(self, result: "CallToolResult") -> Answer:
        parts = [readable(part.text) if part.type == "text" else f"({part.type})" for part in result.content]
        structured = "" if result.structured_content is None else json.dumps(result.structured_content)
        # A list often comes as one part for each record.
        ways = (records_in(structured), *map(records_in, parts[:1]), Records(parts if len(parts) > 1 else []))
        records, text = max(ways, key=lambda each: len(each.rows)), "\n".join(parts) or readable(structured)
        if result.is_error:
            return Answer(self.url, "the tool reported an error", 200, text, app_at_fault=True)
        summary = "the tool answered" + f", with {len(records.rows):,} records" * bool(records.rows)
        return Answer(self.url, summary, 200, text or "(nothing)", records, worked=True)

    def _not_found(self) -> Answer:
        if self.wants_a_key:
            return Answer(self.access.urls[0], "the MCP server asks for a key, and none that works was given", 401)
        return Answer(self.access.urls[0], "no MCP server was found at the submission's addresses", 404)

    async def _open(self, url: str, legacy: bool) -> None:
        ready = asyncio.Event()
        self._session = asyncio.create_task(self._hold_open(url, legacy, ready))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(ready.wait(), 2 * PROBE_SECONDS)
        if not self._client:
            await self.close()

    async def _hold_open(self, url: str, legacy: bool, ready: asyncio.Event) -> None:
        """In a task of its own, since the SDK must be left by the task that entered it. `close` takes its errors."""
        from mcp import Client
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        async def note_refusal(response: httpx2.Response) -> None:
            self.wants_a_key |= response.status_code == 401

        def http(*_: object, **__: object) -> httpx2.AsyncClient:
            client = self.access.client()
            client.event_hooks["response"].append(note_refusal)
            return client

        try:
            async with http() as own:
                transport = (
                    sse_client(url, httpx_client_factory=http)
                    if legacy
                    else streamable_http_client(url, http_client=own, keep_open_on_network_error=True)
                )
                mode = "legacy" if legacy else "auto"
                async with Client(transport, read_timeout_seconds=ANSWER_SECONDS, mode=mode) as client:
                    self._tools, self._client, self.url = await _all_tools(client), client, url
                    ready.set()
                    await asyncio.Future()
        finally:
            self._client = None
            ready.set()


async def _all_tools(client: "Client") -> "dict[str, Tool]":
    tools: dict[str, Tool] = {}
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            break
    return tools
