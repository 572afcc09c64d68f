import pytest

from tests.support import shop

FACTS = {f"part {number}": f"in aisle {number}, " + "past the tyres, " * 20 + "on the left" for number in range(20)}


@pytest.fixture
def edited(repo, model, monkeypatch):
    """A harmless edit, with 20 scenarios of which every other one is judged."""
    # These tests hold replies back, and the other calls would wait for the one that writes the prompt cache.
    monkeypatch.setattr("expertbank.llm.pacing.LONGEST_WARM_UP", 0)
    judged = {"assert": [{"type": "llm-rubric", "value": "It says where the part is."}]}
    scenarios = [shop.scenario(topic, FACTS) | (judged if number % 2 else {}) for number, topic in enumerate(FACTS)]
    repo.commit({shop.PATH: shop.prompt(facts=FACTS), shop.SUITE: shop.suite(*scenarios)})
    repo.write({shop.PATH: shop.prompt(opening="You answer for a friendly bike shop.", facts=FACTS)})
    model.respond = shop.answer_or_judge
    return repo
