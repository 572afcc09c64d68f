"""A program that was written against a release keeps working."""

import re

import pytest

import expertbank.api
import expertbank.experts
from tests.public import surface

COMMANDS = [name for name, _ in surface.commands()]


@pytest.fixture(scope="module")
def current():
    return surface.current()


def test_nothing_that_was_released_is_gone(current):
    assert sorted(surface.recorded() - current) == []


def test_whatever_is_new_is_recorded(current):
    assert sorted(current - surface.recorded()) == [], "Once these names are right, run `make surface`."


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_page_has_a_whole_example_and_no_cut_line(cli, name):
    shown = cli(*name.split()[1:], "--help")
    assert shown.code == 0
    assert re.search(rf"^  Example: (env .*)?{name}\b.*\n(\n|$)", shown.out, re.M)
    assert not re.search(r"\w\.\.\.$", shown.out.partition("Commands:")[2], re.M)


def test_a_command_that_calls_a_model_can_be_told_what_to_spend():
    flags = {name: {flag for each in command.params for flag in each.opts} for name, command in surface.commands()}
    uncapped = [name for name, known in flags.items() if "--model" in known and "--max-cost" not in known]
    assert uncapped == ["expertbank demo"]


def test_a_mistyped_command_gets_a_suggestion(cli):
    ran = cli("reveiw")
    assert (ran.code, ran.err) == (2, "Error: There is no command 'reveiw'. Did you mean 'review'?\n")


@pytest.mark.parametrize("module", [expertbank.api, expertbank.experts], ids=lambda module: module.__name__)
def test_the_manual_lists_every_export(module):
    manual = (surface.ROOT / "docs/api.md").read_text()
    assert [name for name in module.__all__ if not re.search(rf"`{name}\b", manual)] == []


@pytest.mark.parametrize(
    ("command", "kind", "fields"),
    [
        ("experts list", "experts", {"experts"}),
        ("experts detect a.md", "detection", {"domain", "reason"}),
        ("experts validate", "validation", {"valid", "warnings", "problems"}),
        ("drill list", "drills", {"drills"}),
    ],
)
def test_a_listing_keeps_its_kind_and_fields(repo, cli, command, kind, fields):
    repo.write({"a.md": "Be kind."})
    listing = cli(*command.split(), "--json").json
    assert (listing["schema"], listing["kind"], fields - set(listing)) == (1, kind, set())
