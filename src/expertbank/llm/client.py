"""The one way in which jobs call a model: through the cache, the pacer and the budget."""

import asyncio
import contextlib
import json
import pkgutil
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, cast

from expertbank.errors import UserError, require_extra
from expertbank.llm.budget import Budget
from expertbank.llm.cache import ReplyCache, default_folder, key_of
from expertbank.llm.failures import (
    CUT_OFF,
    BudgetSpent,
    CutOff,
    NoAnswer,
    Outage,
    OutOfTime,
    Refused,
    Rejected,
    TryAgain,
    unfinished,
)
from expertbank.llm.first_call import FirstCall
from expertbank.llm.models import (
    PROVIDERS,
    Answer,
    Connection,
    ConnectionOptions,
    Endpoints,
    Message,
    Model,
    Reply,
    Request,
    Tokens,
    ToolCall,
    Usage,
)
from expertbank.llm.pacing import Pacer, PromptCacheWarmer
from expertbank.llm.reasoning import without_reasoning
from expertbank.llm.structured import Shape, read_object, schema_of
from expertbank.processes.resources import Resources
from expertbank.safety.redaction import redact


@dataclass(frozen=True)
class ClientOptions:
    concurrency: int = 100
    max_cost: float = 5.0
    timeout: float = 180.0
    """Seconds for one reply."""
    patience: float = 60.0
    """Seconds of nothing but errors before giving up."""
    cache_dir: Path | None = field(default_factory=default_folder)
    """None keeps nothing on disk."""
    fresh: bool = False
    """Draw every reply anew, and let it replace the cached one."""
    batch: bool = False
    """Send through Message Batches. `concurrency` is then the most calls that can wait in batches."""
    stoppable: bool = False
    """Cancelling a caller hangs up on its call. Otherwise the call goes on, for the cache and for other callers."""
    announce: Callable[[str], None] = lambda message: None
    """Told about slow steps, such as a model's download."""
    max_tokens: int | None = None
    """No call asks for more, not even the judge's."""
    minutes: float | None = None
    """After this long, every call that is not cached gives up."""


class ModelClient:
    """Use with `async with`. Calls raise `NoAnswer` when they cannot tell, and `UserError` for a bad key or model."""

    def __init__(self, endpoints: Endpoints, options: ClientOptions) -> None:
        self.endpoints = endpoints
        self.options = options
        self.usage = Usage()
        self.resources = Resources()
        """Whatever else a job starts for its samples ends with its calls."""
        self.replies = 0
        """`usage.requests` counts those that failed too."""
        self.caveats: set[str] = set()
        """Those of every answer so far, for a report."""
        self._cache = ReplyCache(options.cache_dir)
        self._budget = Budget(options.max_cost, self.usage, options.concurrency)
        self._warmer = PromptCacheWarmer()
        self._connections: dict[str, Connection] = {}
        self._pacers: dict[Model, Pacer] = {}
        self._deadline = time.monotonic() + 60 * options.minutes if options.minutes else None
        self._first_calls: dict[Model, FirstCall] = defaultdict(FirstCall)
        self._in_flight: dict[str, asyncio.Task[str]] = {}
        self._drawn: set[str] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        running = list(self._in_flight.values())
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await self.resources.close()
        for connection in self._connections.values():
            await connection.close()
        self._cache.close()

    @property
    def money_left(self) -> float:
        return self._budget.left

    @contextlib.asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        """Raises `OutOfTime` from work that is still waiting at the run's time limit."""
        try:
            async with asyncio.timeout(self._deadline and self._deadline - time.monotonic()) as limit:
                yield
        except TimeoutError:
            if not limit.expired():
                raise
            raise OutOfTime(f"the run reached its time limit of {self.options.minutes:g} min (time-limit)") from None

    async def complete(self, request: Request) -> str:
        return (await self.answer(request)).text

    async def answer(self, request: Request) -> Answer:
        """It is cached whole, so a later run sees the same tokens and seconds."""

        async def draw() -> str:
            try:
                reply = await self._reply(request)
            except (Refused, CutOff) as error:
                if not request.series:
                    raise
                # For a scenario this is a result. Were only the retry kept, a re-run would never know of it.
                return json.dumps({type(error).__name__: str(error)})
            kept = [reply.text, reply.calls, reply.tokens, reply.seconds]
            kept += [reply.verbatim, reply.caveats] if reply.verbatim or reply.caveats else []
            return json.dumps(kept, default=vars, ensure_ascii=False).encode(errors="replace").decode()

        if isinstance(kept := json.loads(await self._once(request, draw)), dict):
            [(kind, why)] = kept.items()
            raise (Refused if kind == Refused.__name__ else CutOff)(why)
        text, calls, tokens, *rest = kept
        # Some servers give a call no id, and its result needs one.
        ids = (f"c{len(request.messages):04}{index:04}" for index in range(len(calls)))
        made = tuple(ToolCall(**call | {"id": call.get("id") or own}) for call, own in zip(calls, ids, strict=True))
        answer = Answer(text, made, Tokens(**tokens), *rest[:2], *map(tuple, rest[2:]))
        self.caveats.update(answer.caveats)
        return answer

    async def structured(
        self,
        request: Request,
        shape: type[Shape],
        check: Callable[[Shape], object] | None = None,
        objection: Callable[[Shape], str | None] | None = None,
    ) -> Shape:
        """A reply of the given shape. `check` raises ValueError to reject one; the model then gets one more try.

        `objection` names a fault that the caller can work around. It too earns one more try, but that reply stands.
        """
        request = replace(request, schema=schema_of(shape), checked=True)
        shown = "\n".join(message.content for message in request.messages)

        def read(text: str) -> Shape:
            answer = read_object(text, shape, shown)
            if check:
                check(answer)
            return answer

        def problem_with(text: str) -> str | None:
            try:
                read(text)
            except ValueError as problem:
                return str(problem)
            return None

        async def ask(request: Request) -> str:
            text = await self._send(request)
            if problem := problem_with(text):
                text = await self._send(_with_correction(request, text, problem))
                if problem := problem_with(text):
                    raise NoAnswer(f"the reply from {request.model} could not be used, twice: {problem}")
            return text

        async def reply_to(request: Request) -> str:
            return await self._once(request, lambda: ask(request), usable=lambda text: not problem_with(text))

        text = await reply_to(request)
        if objection and (problem := objection(read(text))):
            text = await reply_to(_with_correction(request, text, problem))
        return read(text)

    def note(self, name: str, text: str) -> None:
        """Keeps a word about cached replies, for as long as they are kept."""
        self._cache.put(f"note {name}", text)

    def noted(self, name: str) -> str | None:
        return self._cache.get(f"note {name}")

    def require_budget(self) -> None:
        """Before a call that an app makes, and whose price only shows afterwards."""
        if self.usage.cost_usd and self.usage.cost_usd >= self.options.max_cost:
            raise BudgetSpent(f"the run has spent its budget of ${self.options.max_cost:g} (max-cost)")

    def charge(self, spender: str, tokens: Tokens, cost_usd: float | None) -> None:
        self.usage.requests += 1
        self.usage.input_tokens += tokens.input
        self.usage.output_tokens += tokens.output
        self.usage.cost_usd = round(self.usage.cost_usd + (cost_usd or 0), 9)
        if cost_usd is None and spender not in self.usage.unpriced_models:
            self.usage.unpriced_models.append(spender)

    def cached_reply(self, request: Request) -> str | None:
        return self._lookup(self._key(request))

    def _key(self, request: Request) -> str:
        return key_of(request, self.endpoints.server_of(request.model) or _file_version(request.model))

    def _lookup(self, key: str) -> str | None:
        return None if self.options.fresh and key not in self._drawn else self._cache.get(key)

    async def _once(
        self, request: Request, draw: Callable[[], Awaitable[str]], usable: Callable[[str], bool] = lambda text: True
    ) -> str:
        return await self.once(self._key(request), draw, usable)

    async def once(
        self, key: str, draw: Callable[[], Awaitable[str]], usable: Callable[[str], bool] = lambda text: True
    ) -> str:
        """The cached reply, or the one that is already on its way, or a new one."""

        async def draw_and_keep() -> str:
            try:
                text = await draw()
                self._cache.put(key, text)
                self._drawn.add(key)
                return text
            finally:
                self._in_flight.pop(key, None)

        if key in self._in_flight:
            text = await asyncio.shield(self._in_flight[key])
        elif (cached := self._lookup(key)) is not None and usable(cached):
            text = cached
        elif self.options.stoppable:
            return await draw_and_keep()
        else:
            self._in_flight[key] = asyncio.create_task(draw_and_keep())
            return await asyncio.shield(self._in_flight[key])
        self.usage.cached += 1
        return text

    async def _send(self, request: Request) -> str:
        return (await self._reply(request)).text.encode(errors="replace").decode()

    async def _reply(self, request: Request) -> Reply:
        sampling = dict(request.sampling)
        own_limit = sampling.pop("max_tokens", None)
        limit = min(filter(None, [own_limit, request.max_tokens, self.options.max_tokens]))
        request = replace(request, max_tokens=limit, sampling=sampling)
        try:
            async with self.in_time():
                with self._budget.expecting():
                    reply = await self._paced(request)
        except Rejected:
            await self._stop_if_all_are_rejected(request)
            raise
        if (text := without_reasoning(reply.text, request)) is None:
            raise unfinished(request.model, reply.unfinished or "never finished its reasoning")
        if reply.unfinished and not (reply.unfinished == CUT_OFF and limit == own_limit and text and not reply.calls):
            raise unfinished(request.model, reply.unfinished)
        return replace(reply, text=text)

    async def _stop_if_all_are_rejected(self, request: Request) -> None:
        """A greeting tells a fault of the account or the server from a fault of these requests."""
        first_call = self._first_calls[request.model]
        if self.options.batch or not first_call.doubts_every_call(request):
            return
        with contextlib.suppress(NoAnswer):
            try:
                await self._paced(Request(request.model, "", (Message("user", "Hi"),), request.max_tokens))
            except Rejected as rejection:
                advice = ". Lower max-tokens" if "tokens" in str(rejection) else ""
                first_call.stop(Outage(f"{rejection}, even for a greeting{advice}"))

    async def _paced(self, request: Request) -> Reply:
        connection, batched = self._connection(request.model), self.options.batch
        # The wait for a batch, or for a local model that answers one call at a time, says nothing about its health.
        timeout = None if batched or request.model.is_local else self.options.timeout

        async def attempt(whole: bool = False) -> Reply:
            first = contextlib.nullcontext() if batched else self._first_calls[request.model].ahead()
            async with first, self._budget.reserve(warmed, batched, whole) as sent:
                self.usage.requests += 1
                started = time.monotonic()
                try:
                    async with asyncio.timeout(timeout):
                        reply = await connection.send(sent)
                except TimeoutError as error:
                    raise TryAgain(f"no reply within {self.options.timeout:g} s") from error
                self._budget.charge(request.model, reply.tokens)
                self.replies += 1
            if sent.max_tokens < request.max_tokens and reply.unfinished == CUT_OFF:
                return await attempt(whole=True)  # The budget's shorter limit must not count against the prompt.
            return replace(reply, seconds=round(time.monotonic() - started, 3))

        try:
            async with contextlib.nullcontext(request) if batched else self._warmer.warmed(request) as warmed:
                return await self._pacer(request.model).run(attempt)
        except (NoAnswer, UserError) as error:
            # Some servers repeat the key in their error message.
            error.args = (redact(str(error), self.endpoints.secrets),)
            raise

    def _pacer(self, model: Model) -> Pacer:
        if model not in self._pacers:
            most = min(filter(None, [self.options.concurrency, PROVIDERS[model.provider].most_at_once]))
            self._pacers[model] = Pacer(most, self.options.patience, self.options.announce)
        return self._pacers[model]

    def _connection(self, model: Model) -> Connection:
        name = str(model) if model.is_local else model.provider
        if name not in self._connections:
            self._connections[name] = self._connect(model)
        return self._connections[name]

    def _connect(self, model: Model) -> Connection:
        self.endpoints.require(model)
        row, key, url = PROVIDERS[model.provider], self.endpoints.key_of(model), self.endpoints.url_of(model)
        if self.options.batch and not row.batch_connection:
            able = " and ".join(f"{name.title()}'s" for name, each in PROVIDERS.items() if each.batch_connection)
            raise UserError(f"--batch works with {able} models only, not {model}. Leave it out.")
        if row.extra:
            require_extra(*row.extra)
        options = ConnectionOptions(
            model, key, url, self.options.timeout, self.options.announce, self.endpoints.variables
        )
        if self.options.batch:
            return cast(Connection, pkgutil.resolve_name(row.batch_connection)(options, self._cache))
        return cast(Connection, pkgutil.resolve_name(row.connection)(options))


def _with_correction(request: Request, reply: str, problem: str) -> Request:
    correction = (
        f"That reply cannot be used: {problem}. "
        f"Reply again with one JSON object and nothing else. Its schema:\n{json.dumps(request.schema)}"
    )
    turns = (Message("assistant", reply.strip() or "(nothing)"), Message("user", correction))
    return replace(request, messages=request.messages + turns)


def _file_version(model: Model) -> str:
    """A model file can be replaced under the same name."""
    if model.is_local and (file := Path(model.name).expanduser()).exists():
        return f"{file.resolve()} {file.stat().st_size} {file.stat().st_mtime_ns}"
    return ""
