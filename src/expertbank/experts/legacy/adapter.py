"""Finding legacy experts, and asking one for its opinion."""

import functools
import re
from dataclasses import dataclass
from typing import Any

from expertbank.experts.expert import BaseExpert, Definition, Header
from expertbank.experts.legacy.process import NoOpinion, Serve, run_expert
from expertbank.experts.legacy.workspace import files_for, laid_out
from expertbank.files.tree import Tree
from expertbank.prompts.reading import mapping
from expertbank.prompts.variables import as_text

_ACCEPTS = {"APPROVE": True, "NEUTRAL": True, "REQUEST_CHANGES": False, "REJECT": False}


@dataclass(frozen=True)
class Opinion:
    recommendation: str
    report: str
    improvement: Any
    metrics: Any

    @property
    def accepts(self) -> bool:
        return _ACCEPTS[self.recommendation]


class LegacyExpertAdapter(BaseExpert):
    """An `experts/<domain>-expert.js` or `.py`. `tree` must be trusted, since that file is run."""

    def __init__(self, definition: Definition, tree: Tree) -> None:
        super().__init__(definition)
        self._tree = tree

    @functools.cached_property
    def files(self) -> dict[str, bytes]:
        return files_for(self._tree, self.definition.path)

    async def evaluate_prompts(self, old: str, new: str, serve: Serve, seconds: float) -> Opinion:
        """`old` is empty for a new file. Raises `NoOpinion`."""
        with laid_out(self.files) as root:
            result = mapping(await run_expert(root, self.definition.path, {"old": old, "new": new}, serve, seconds))
        recommendation = re.sub(r"[ -]", "_", str(result.get("recommendation")).strip().upper())
        if recommendation not in _ACCEPTS:
            raise NoOpinion(f"recommended {result.get('recommendation')!r:.40}, not one of {', '.join(_ACCEPTS)}")
        report = as_text(result.get("report") or "").encode(errors="replace").decode()
        return Opinion(recommendation, report, result.get("improvement"), result.get("metrics"))


def legacy_definition(path: str, domain: str, source: str, bundled: Definition | None) -> Definition | None:
    """Read from the source without running it. None for a Python file that only has such a name."""
    if path.lower().endswith(".py") and not re.search(r"evaluate_?prompts", source, re.IGNORECASE):
        return None
    name = _exported("name", source) or f"{domain.replace('-', ' ').title()} Expert"
    description = _exported("description", source) or ""
    # Where it replaces a bundled expert, the same prompts should still find it.
    header = bundled.header if bundled else Header(name=name, domain=domain)
    header = header.model_copy(update={"name": name, "description": description or header.description, "metrics": {}})
    return Definition(header, bundled.standards if bundled else f"You are the {name}. {description}".strip(), path)


def _exported(key: str, source: str) -> str | None:
    """Scenarios have names and descriptions too, so this takes the one that stands nearest to `domain`."""

    def texts(name: str) -> list[re.Match[str]]:
        return list(re.finditer(rf"""\b{name}["']? *[:=] *(["'`])((?:\\.|(?!\1).){{1,300}})\1""", source, re.I))

    anchor = next((match.start() for match in texts("domain")), 0)
    nearest = min(texts(key), key=lambda match: abs(match.start() - anchor), default=None)
    return re.sub(r"\\(.)", r"\1", nearest[2]).strip() if nearest else None
