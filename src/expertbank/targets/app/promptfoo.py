"""A promptfoo prompt and provider as an app, where either of them is a team's own code."""

import json
import posixpath
import shlex
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

from expertbank.errors import UserError
from expertbank.files.tree import Folder, Tree
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted
from expertbank.llm.models import Message, Request
from expertbank.processes.child import Failed, output_of
from expertbank.processes.functions import Function, call
from expertbank.prompts.engines import jinja
from expertbank.prompts.engines.references import readable_text
from expertbank.prompts.prompt import Prompt, load_prompt, read_prompt
from expertbank.prompts.reading import BadPrompt, Neighbours, mapping
from expertbank.prompts.variables import as_text
from expertbank.scenarios.promptfoo.config import Pairing
from expertbank.scenarios.promptfoo.scenario import PromptfooScenario, as_sent, filled
from expertbank.scenarios.scenario import Scenario
from expertbank.scorers.json_checks import whole_json
from expertbank.targets.app import server
from expertbank.targets.app.instances import Instance
from expertbank.targets.app.reply import Reply, read_reply
from expertbank.targets.app.target import AppTarget, crashed, transcript_of
from expertbank.targets.prompt import PromptTarget
from expertbank.transcript import Transcript

# A test may well expect the app to turn a request down.
_TURNED_DOWN = (400, 403, 413, 422)


@dataclass(frozen=True, kw_only=True)
class PromptfooApp(AppTarget):
    pairing: Pairing
    tree: Tree = field(repr=False)

    @classmethod
    def of(cls, plain: AppTarget, pairing: Pairing, tree: Tree) -> "PromptfooApp":
        kind = pairing.provider.kind
        own: dict[str, Any] = {"uses_model": kind == "model", "is_remote": kind == "http" and not plain.app.start}
        return cls(pairing=pairing, tree=tree, **vars(plain) | own)

    def request(self, scenario: Scenario, sample: int) -> Request | None:
        """Only building the prompt would tell its length."""
        return Request(self.model, "", (Message("user", scenario.question),)) if self.uses_model else None

    async def run(self, scenario: Scenario, sample: int, client: ModelClient) -> Transcript:
        assert isinstance(scenario, PromptfooScenario)
        pairing, case = self.pairing, scenario.case
        if not self.uses_model:
            media = {name: f"data:{each.media_type};base64,{each.data}" for name, each in case.media.items()}
            scenario = scenario.model_copy(update={"vars": scenario.vars | media})
        about = [pairing.fingerprint, scenario.vars, case.prefix, case.suffix, case.fields, scenario.name, sample]

        async def work(instance: Instance, seconds: float) -> Reply:
            caller = _Caller(pairing, instance, seconds, _with_own_prompts(scenario, Folder(instance.folder)))
            return Reply(text=await caller.built_prompt()) if self.uses_model else await caller.answer()

        try:
            reply = await self.reply_to(about, work, client, is_paid=not self.uses_model)
        except Failed as error:
            return crashed(scenario, error)
        if not self.uses_model:
            return transcript_of(scenario.question, [Message("user", reply.asked)], [reply])
        target = PromptTarget.of(_as_prompt(pairing, reply.text, self.tree))
        target = replace(target, model=self.model, max_tokens=self.max_tokens)
        return await target.run(_with_own_prompts(scenario, self.tree), sample, client)


def _with_own_prompts(scenario: PromptfooScenario, tree: Tree) -> PromptfooScenario:
    own = {name: filled(readable_text(tree, path), scenario.vars) for name, path in scenario.case.prompts.items()}
    return scenario.model_copy(update={"vars": scenario.vars | own})


def _as_prompt(pairing: Pairing, text: str, tree: Tree | None = None) -> Prompt:
    """promptfoo renders what a function returns, and knows no front matter."""
    return load_prompt(f"{pairing.config}::built", "{##}" * text.lstrip().startswith("---") + text, tree)


@dataclass
class _Caller:
    pairing: Pairing
    instance: Instance
    seconds: float
    scenario: PromptfooScenario

    async def built_prompt(self) -> str:
        provider = self.pairing.provider
        values = {**self.scenario.vars, **self.scenario.case.unended}
        context = {"vars": values, "provider": {"id": provider.id, "label": provider.name}, "config": {}}
        if isinstance(maker := self.pairing.prompt, Function):
            built = await self._call(maker, context)
        else:
            built = (await self._execute(maker.removeprefix("exec:"), context)).strip()
        if built is None:
            raise Failed("returned no prompt")
        return as_text(mapping(built).get("prompt", built))

    async def answer(self) -> Reply:
        provider, prompt = self.pairing.provider, await self._prompt()
        test = {"vars": self.scenario.vars, **self.scenario.case.fields}
        context = {"vars": self.scenario.vars, "prompt": {"raw": prompt, "label": prompt}, "test": test}
        options = {"id": provider.id, "config": provider.config | {"basePath": str(self._folder)}}
        if provider.function and provider.function.language == "python":
            said = await self._call(provider.function, prompt, options, context)
        elif provider.function:
            said = await self._call(provider.function, prompt, context, construct=options)
        elif provider.kind == "command":
            said = {"output": (await self._execute(provider.command, prompt, options, context)).strip()}
        else:
            said = await self._post(prompt) if provider.kind == "http" else {"output": prompt}
        if (fields := mapping(said)).get("error") or "output" not in fields:
            raise Failed("gave an error, or no 'output'", as_text(fields.get("error") or said)[:3000])
        return read_reply(fields | {"usage": fields.get("tokenUsage")}).model_copy(update={"asked": prompt})

    async def _prompt(self) -> str:
        written = self.pairing.prompt
        try:
            if self.pairing.is_built or not isinstance(written, str):
                prompt: Prompt | None = _as_prompt(self.pairing, await self.built_prompt())
            else:
                prompt = read_prompt(Folder(self.instance.folder), written) if written else None
            if written and not prompt:
                raise Failed(f"has no prompt {written}")
            return as_sent(self.scenario.opening(prompt)) if prompt else as_text(self.scenario.vars.get("prompt", ""))
        except UserError as error:
            raise Failed("has a prompt that cannot be rendered", str(error)) from error

    async def _post(self, prompt: str) -> Any:
        provider = self.pairing.provider
        config, asked = provider.config, prompt
        if code := config.get("transformRequest"):
            context = {"vars": self.scenario.vars}
            asked = await self._transform(code, prompt=prompt, vars=self.scenario.vars, context=context)
        values = {**self.scenario.vars, "prompt": asked, "env": dict(self.instance.environment)}
        url, headers = self._filled(provider.url, values), self._filled(mapping(config.get("headers")), values)
        if query := self._filled(mapping(config.get("queryParams")), values):
            url += "?&"["?" in url] + urlencode(query)
        method = str(config.get("method") or "POST" if "method" in config or not query else "GET").upper()
        body = {"prompt": "{{prompt}}"} if provider.id.startswith("webhook:") else config.get("body")
        is_text = any(name.lower() == "content-type" and "json" not in str(each) for name, each in headers.items())
        if isinstance(asked, dict):
            body = mapping(body) | asked
        else:
            body = self._filled(body, values) if is_text else self._json_body(body, values)
        headers = {name: str(each) for name, each in headers.items()}
        text = await server.request(method, url, headers, body, self.seconds, self.instance.server, _TURNED_DOWN)
        data = next(iter(whole_json(text)), None)
        if code := config.get("transformResponse") or config.get("responseParser"):
            data = await self._transform(code, json=data, text=text, context={"response": {"data": data}})
        elif not provider.id.startswith("webhook:"):
            return {"output": data or text}
        return data if {"output", "error"} & mapping(data).keys() else {"output": data}

    def _json_body(self, body: Any, values: Mapping[str, Any]) -> Any:
        if isinstance(body, str) and not (parsed := whole_json(body)):
            escaped = {name: json.dumps(it)[1:-1] if isinstance(it, str) else it for name, it in values.items()}
            texts = [self._filled(body, each) for each in (values, escaped)]
            return next((data for text in texts for data in whole_json(text)), texts[0])
        return self._filled(parsed[0] if isinstance(body, str) else body, values, parse=True)

    def _filled(self, written: Any, values: Mapping[str, Any], parse: bool = False) -> Any:
        if isinstance(written, dict):
            return {key: self._filled(each, values, parse) for key, each in written.items()}
        if isinstance(written, list):
            return [self._filled(each, values, parse) for each in written]
        if not isinstance(written, str) or "{" not in written:
            return written
        try:
            path = self.pairing.config
            text = jinja.render(path, written, values, Neighbours(path, None), "nunjucks", blank=True)[0]
        except BadPrompt as error:
            raise Halted(f"a setting of {self.pairing.provider.name} is not a valid template") from error
        return next(iter(whole_json(text)), text) if parse and text.lstrip().startswith(("{", "[")) else text

    def _transform(self, code: Any, **arguments: Any) -> Awaitable[Any]:
        function = Function.at(str(code)) if str(code).startswith("file://") else None
        if function:
            function = replace(function, place=posixpath.join(posixpath.dirname(self.pairing.config), function.place))
        return self._call(
            function or Function("javascript", body=str(code), parameters=(*arguments,)), *arguments.values()
        )

    @property
    def _folder(self) -> Any:
        return self.instance.folder / posixpath.dirname(self.pairing.config)

    def _call(self, function: Function, *arguments: Any, construct: Any = None) -> Awaitable[Any]:
        function = replace(function, place=function.place and str(self.instance.folder / function.place))
        return call(function, arguments, self._folder, self.instance.environment, self.seconds, construct)

    def _execute(self, command: str, *arguments: Any) -> Awaitable[str]:
        words = [*shlex.split(command), *map(as_text, arguments)]
        return output_of(words, self._folder, self.instance.environment, self.seconds)
