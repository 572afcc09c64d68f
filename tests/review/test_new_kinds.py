"""A new kind of target, scenario source or scorer is one class and one line, and a review needs to know no more."""

from dataclasses import dataclass

import pytest

from expertbank.files.tree import text_at
from expertbank.llm.models import Answer
from expertbank.scenarios import sources
from expertbank.scenarios.scenario import Scenario, ScenarioSource, Suite
from expertbank.scorers import assertions
from expertbank.scorers.score import Score
from expertbank.targets import kinds
from expertbank.targets.target import Target
from expertbank.transcript import Transcript
from tests.support import shop


@pytest.fixture(autouse=True)
def _shop(model):
    model.respond = shop.answer


class Lookup(Target):
    """Answers from its own lines, with no model."""

    @classmethod
    def read(cls, tree, path):
        text = text_at(tree, path) if path.endswith(".faq") else None
        return text and cls(path=path, text=text, body=text)

    async def run(self, scenario, sample, client):
        found = [line for line in self.text.splitlines() if line.startswith(scenario.question)]
        return Transcript(scenario.question, Answer("".join(found)))


def test_a_new_kind_of_target_gets_a_verdict_and_blame(repo, cli, model, monkeypatch):
    monkeypatch.setattr(kinds, "KINDS", [Lookup.read, *kinds.KINDS])
    repo.commit({"shop.faq": shop.prompt(), shop.SUITE: shop.suite() | {"prompts": ["*.faq"]}})
    repo.write({"shop.faq": shop.TIDIED.replace("7 years", "a while")})
    [file] = cli("review", "--json").json["files"]
    assert (file["verdict"], shop.outcomes(file)["warranty"], model.calls) == ("fail", "regressed", [])
    assert [each["start_line"] for each in file["blame"]] == [4]


class Sidecars(ScenarioSource):
    """`a.md.facts` holds a question and a fact on each line."""

    def suites_for(self, *paths):
        lines = (text_at(self.tree, f"{paths[0]}.facts") or "").splitlines() if paths else []
        scenarios = [Scenario.model_validate(shop.scenario(line.partition(":")[0])) for line in lines]
        return [Suite(f"{paths[0]}.facts", scenarios, [])] if scenarios else []


def test_a_new_source_names_its_targets_and_decides(repo, cli):
    repo.commit({"bot.md": shop.prompt(), "bot.md.facts": "returns: 45 days"})
    repo.write({"bot.md": shop.prompt(without=["returns"])})
    sources.SOURCES.append(Sidecars)
    try:
        [file] = cli("review", "--json").json["files"]
    finally:
        sources.SOURCES.remove(Sidecars)
    assert (file["verdict"], file["scenario_files"]) == ("fail", ["bot.md.facts"])


@dataclass
class MostTokens:
    most: int
    negated: bool
    needs_judge = False

    async def score(self, transcript, judge):
        return Score(1) if transcript.tokens <= self.most else Score(0, f"takes {transcript.tokens} tokens")


def test_a_new_scorer_reads_the_whole_transcript_from_the_cache_too(repo, cli, model, monkeypatch):
    monkeypatch.setitem(assertions.SCORERS, "most-tokens", MostTokens)
    repo.commit(shop.files({"name": "cheap", "input": "returns", "assert": {"type": "most-tokens", "value": 60}}))
    repo.write({shop.PATH: shop.prompt() + "Be kind. " * 50})
    first, calls = cli("review", "--json").json, len(model.calls)
    again = cli("review", "--json").json
    assert (first["verdict"], again["files"], len(model.calls)) == ("fail", first["files"], calls)
    assert first["files"][0]["scenarios"][0]["head"]["problem"].startswith("takes 1")
