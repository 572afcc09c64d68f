"""Every source of scenarios. A new one is a subclass of `ScenarioSource`, and a line here."""

from expertbank.scenarios.files import ScenarioFiles
from expertbank.scenarios.github_models import GitHubModels
from expertbank.scenarios.promptfoo.source import Promptfoo
from expertbank.scenarios.scenario import ScenarioSource
from expertbank.scenarios.skill_evals.source import SkillEvals

SOURCES: list[type[ScenarioSource]] = [
    ScenarioFiles,
    Promptfoo,
    GitHubModels,
    SkillEvals,
]
