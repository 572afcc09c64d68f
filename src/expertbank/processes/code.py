"""Code that a suite holds or names, such as a check. It runs with no keys, and only if it comes from the rules."""

import asyncio
import hashlib
import json
import os
import posixpath
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from expertbank.files.environment import without_secrets
from expertbank.files.paths import follow
from expertbank.files.tree import MEGABYTE, Tree
from expertbank.processes.checkout import version_of
from expertbank.processes.child import Failed
from expertbank.processes.functions import Function, call
from expertbank.processes.imports import needed_by
from expertbank.processes.resources import Resources, scratch_folder

SECONDS = 30


@dataclass(frozen=True)
class Code:
    function: Function
    """Its file is given from the repository's root."""
    folder: str = ""
    """Where it runs."""
    digest: str = ""
    """Of its file, so that an edit there is an edit to the scenario."""
    tree: Any = field(default=None, compare=False, repr=False)
    """A `Tree`, for which pydantic could build no schema. Without one, it is never run."""

    def __str__(self) -> str:
        place, name = self.function.place, self.function.name
        return f"{place}{f':{name}' if name else ''}" if place else " ".join(self.function.body.split())

    async def call(self, resources: Resources, *arguments: Any) -> Any:
        """The same arguments get the same result within one job. Raises `Failed`."""
        if self.tree is None:
            raise Failed("comes with the change, whose checks never run")
        key = (self, hashlib.sha256(json.dumps(arguments, default=str).encode()).digest())
        results = resources.once("results", dict[object, Any])
        if key not in results:
            root = _laid_out(self.tree, self.function.place, resources)
            function = replace(self.function, place=self.function.place and str(root / self.function.place))
            (folder := root / self.folder).mkdir(parents=True, exist_ok=True)
            # More at once would only make each slower, and so use up its time.
            async with resources.once("turns", lambda: asyncio.Semaphore(2 * (os.cpu_count() or 1))):
                environment = without_secrets() | {"PYTHONPATH": str(root)}
                try:
                    results[key] = await call(function, arguments, folder, environment, SECONDS)
                except Failed as error:
                    raise Failed(str(error).replace(f"{root}/", "")) from error
        return results[key]

    def call_now(self, *arguments: Any) -> Any:
        """For a suite that is still being read. Raises `Failed`."""

        async def called() -> Any:
            try:
                return await self.call(resources := Resources(), *arguments)
            finally:
                await resources.close()

        with ThreadPoolExecutor(1) as thread:  # This one may have a loop running.
            return thread.submit(asyncio.run, called()).result()


@dataclass
class CodeReader:
    """For one version of a repository. Unless that is trusted, it can run only what `vouched` has read too."""

    tree: Tree
    is_trusted: bool = False
    vouched: "CodeReader | None" = None
    _read: dict[Code, Code] = field(default_factory=dict)

    def read(self, function: Function, origin: str) -> Code:
        """`origin` is the file that names it. Raises `UserError` if its own file is missing."""
        code = Code(function, posixpath.dirname(origin))
        if function.place:
            path, text = follow(self.tree, origin, function.place)
            digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
            code = Code(replace(function, place=path), code.folder, digest)
        if self.is_trusted:
            return self._read.setdefault(code, replace(code, tree=self.tree))
        return self.vouched._read.get(code, code) if self.vouched else code


def _laid_out(tree: Tree, program: str, resources: Resources) -> Path:
    version = version_of(tree)
    if version and not version.commit:
        return version.root.resolve()

    def lay_out() -> Path:
        root = resources.cleanup.enter_context(scratch_folder()) / "rules"
        if version:
            version.write_to(root)
            version.lend_to(root, packages=True, settings=False)
            return root
        # Without a package.json here, one in a folder above could turn CommonJS off.
        root.mkdir()
        (root / "package.json").write_text("{}")
        for path in needed_by(tree, [program]) if program else ():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(tree.read(path, 20 * MEGABYTE) or b"")
        return root

    return resources.once(("rules", version or (id(tree), program)), lay_out)
