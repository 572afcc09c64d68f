"""llama.cpp inside this process."""

import asyncio
import os
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from expertbank.errors import UserError
from expertbank.llm import schemas
from expertbank.llm.failures import Halted, NoAnswer
from expertbank.llm.models import ConnectionOptions, Model, Reply, Request
from expertbank.llm.providers.chat_format import chat_request, read_chat_reply
from expertbank.llm.providers.dialect import Dialect
from expertbank.llm.providers.weights import gguf_file

CONTEXT_TOKENS = 8192
# Small models ramble when they run hot, and sometimes never stop.
TEMPERATURE = 0.3
MOST_OUTPUT_TOKENS = 1024


class LocalProvider:
    def __init__(self, options: ConnectionOptions) -> None:
        self._server = _start(options.model, options.announce)
        # One call keeps every core busy; more at once would only push each other's prompt out of memory.
        self._worker = ThreadPoolExecutor(max_workers=1)

    async def send(self, request: Request) -> Reply:
        if request.tools:
            # A chat template with no place for tools drops them silently, and "calls no tool" would then pass.
            raise Halted("a local: model is not offered tools. Serve it with llama-server and use openai:ID")
        limit, schema = min(request.max_tokens, MOST_OUTPUT_TOKENS), request.schema and schemas.modern(request.schema)
        dialect = Dialect("chat", "strict" if request.checked else "loose")  # llama.cpp enforces any schema.
        body = {"temperature": TEMPERATURE} | chat_request(replace(request, max_tokens=limit, schema=schema), dialect)
        try:
            reply = await asyncio.wrap_future(self._worker.submit(self._server.handle_chat_completions, body))
        except RuntimeError as error:
            raise NoAnswer(f"{request.model} failed ({error})") from error
        if "choices" not in reply:
            raise NoAnswer(f"{request.model} failed ({reply.get('error', reply).get('message')})")
        return read_chat_reply(reply, limit)

    async def close(self) -> None:
        await asyncio.to_thread(self._worker.shutdown, cancel_futures=True)
        del self._server


def _start(model: Model, announce: Callable[[str], None]) -> Any:
    # Threads that spin while they wait make a busy machine ten times slower. OpenMP reads this as it loads.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    try:
        import xllamacpp
    except ImportError as error:
        raise UserError(f"llama.cpp cannot be loaded ({error}). On Debian or Ubuntu, install libgomp1.") from error

    path = gguf_file(model.name, announce)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 2
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.n_ctx = CONTEXT_TOKENS
    params.n_parallel = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(cores, 8)
    params.verbosity = -1
    params.warmup = False
    params.api_keys = [secrets.token_hex(16)]  # The binding also listens on loopback.
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise UserError(f"{path}: llama.cpp could not load it ({error}). Give a GGUF file of a chat model.") from error
