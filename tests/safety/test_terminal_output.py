import re

from tests.drills import samples
from tests.support import shop

# Wherever a line is wrapped, the next one starts with a command.
COMMANDS = "::error::planted " * 30


def lines_that_command(ran):
    assert "planted" in ran.out
    return re.findall(r"^\s*::.*", ran.out, re.M)


def test_wrapping_feedback_starts_no_line_with_a_workflow_command(repo, cli, model):
    model.queue(samples.feedback(summary_for_next_drill=f"Practise {COMMANDS}"[:400]))
    ran = cli("drill", "evaluate", "--drill", "rate-limiter", samples.DRILL_FOLDER / "partial_solution.py")
    assert lines_that_command(ran) == []


def test_wrapping_a_blamed_line_starts_no_line_with_a_workflow_command(repo, cli, model):
    model.respond = shop.answer
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.prompt().replace("45 days", COMMANDS)})
    assert lines_that_command(cli("review")) == []
