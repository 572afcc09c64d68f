"""Experts: their definitions and scenarios, how one is chosen, and how it judges an answer."""

from expertbank.experts.expert import BaseExpert, Evaluation, ScenarioResult

__all__ = ["BaseExpert", "Evaluation", "ScenarioResult"]
