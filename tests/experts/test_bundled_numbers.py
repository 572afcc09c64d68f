"""Work out the bundled scenarios' reference answers again, from the data in each question.

A wrong reference would fail every good prompt. Each solver reads its operands from the question, so an edit to either
the question or the answer alone fails here.
"""

import csv
import json
import re
import sqlite3
import subprocess
import sys
from calendar import isleap, month_name
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from itertools import permutations
from pathlib import Path
from statistics import fmean, median
from typing import Any

import pytest

SUITES = Path(__file__).parents[2] / "test-scenarios"
DOMAINS = ("security", "programming", "financial", "data-analysis", "general")


@dataclass(frozen=True)
class Scenario:
    question: str
    expected: dict[str, Any]

    @property
    def figures(self) -> list[float]:
        """The question's numerals in order, unsigned, with percentages as fractions."""
        found = re.findall(r"(\d+(?:,\d{3})*(?:\.\d+)?)(%?)", self.question)
        return [float(digits.replace(",", "")) / (100 if percent else 1) for digits, percent in found]

    @property
    def block(self) -> str:
        (body,) = re.findall(r"```\w+\n(.*?)\n```", self.question, re.DOTALL)
        return body

    @property
    def rows(self) -> list[dict[str, str]]:
        return list(csv.DictReader(self.block.splitlines()))

    @property
    def criteria(self) -> str:
        return " ".join(self.expected["criteria"])


def user_text(turns: str | list[Any]) -> str:
    """Leave out scripted assistant turns, some of which are wrong on purpose."""
    if isinstance(turns, str):
        return turns
    return "\n".join(
        turn if isinstance(turn, str) else turn["content"]
        for turn in turns
        if isinstance(turn, str) or turn["role"] == "user"
    )


SCENARIOS = {
    f"{domain}: {entry['name']}": Scenario(user_text(entry["input"]), entry.get("expected", {}))
    for domain in DOMAINS
    for entry in json.loads((SUITES / f"{domain}-tests.json").read_text(encoding="utf-8"))["scenarios"]
}

Solver = Callable[[Scenario], float]
SOLVERS: dict[str, Solver] = {}


def solves(*names: str) -> Callable[[Solver], Solver]:
    def register(solver: Solver) -> Solver:
        SOLVERS.update(dict.fromkeys(names, solver))
        return solver

    return register


def run_python(source: str) -> str:
    command = [sys.executable, "-I", "-c", source]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout.strip()


def run_sql(script: str, query: str | None = None) -> float:
    """Run a script whose last line is a query, or run `query` in that line's place."""
    setup, _, last = script.rpartition("\n")
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(setup)
        ((value,),) = database.execute(query or last).fetchall()
    return value


@solves(
    "programming: sum of a stepped range",
    "programming: floor division of a negative",
    "programming: closures made in a loop",
    "programming: generator read twice",
)
def printed_number(scenario):
    return float(run_python(scenario.block))


@solves("financial: compound interest")
def compounded_balance(scenario):
    deposit, rate, years = scenario.figures
    return deposit * (1 + rate) ** years


@solves("financial: price for a target margin")
def price_at_margin(scenario):
    cost, margin = scenario.figures
    return cost / (1 - margin)


@solves("financial: gain followed by a loss")
def total_return(scenario):
    gain, loss = scenario.figures
    return 100 * ((1 + gain) * (1 - loss) - 1)


@solves("financial: monthly loan payment")
def loan_payment(scenario):
    principal, years, rate = scenario.figures
    return principal / sum((1 + rate / 12) ** -month for month in range(1, int(years) * 12 + 1))


@solves("financial: real return in high inflation")
def real_return(scenario):
    nominal, inflation = scenario.figures
    return 100 * ((1 + nominal) / (1 + inflation) - 1)


@solves("financial: marginal tax brackets")
def tax_due(scenario):
    low, first_limit, middle, second_limit, high, income = scenario.figures
    return low * first_limit + middle * (second_limit - first_limit) + high * (income - second_limit)


@solves("financial: break-even after a correction")
def break_even_units(scenario):
    fixed, price, variable, commission = scenario.figures
    return fixed / (price * (1 - commission) - variable)


@solves("financial: annual plan paid up front")
def deferred_revenue(scenario):
    _, paid, term, _ = scenario.figures
    start, end = (list(month_name).index(name) for name in re.findall(r"[Oo]n (\w+) \d", scenario.question))
    return paid * (1 - (end - start + 1) / term)


@solves("financial: FIFO cost of goods sold")
def fifo_cost(scenario):
    older, older_cost, newer, newer_cost, sold, _ = scenario.figures
    return sum(([older_cost] * int(older) + [newer_cost] * int(newer))[: int(sold)])


@solves("financial: operating cash flow")
def operating_cash_flow(scenario):
    income, depreciation, gain, receivables_rise, inventory_fall, payables_fall, _ = scenario.figures
    return income + depreciation - gain - receivables_rise + inventory_fall - payables_fall


@solves("financial: net present value")
def net_present_value(scenario):
    cost, payment, years, rate = scenario.figures
    return sum(payment / (1 + rate) ** year for year in range(1, int(years) + 1)) - cost


@solves("financial: enterprise value to share price")
def value_per_share(scenario):
    enterprise, debt, cash, preferred, shares = scenario.figures
    return (enterprise - debt + cash - preferred) / shares


@solves("financial: WACC from market values")
def cost_of_capital(scenario):
    equity, _, debt, equity_cost, debt_cost, tax = scenario.figures
    return 100 * fmean([equity_cost, debt_cost * (1 - tax)], weights=[equity, debt])


@solves("data-analysis: AVG skips NULL", "data-analysis: NOT IN with NULL")
def query_result(scenario):
    return run_sql(scenario.block)


@solves("data-analysis: median of an even count")
def median_time(scenario):
    return median(scenario.figures)


@solves("data-analysis: percentage points")
def relative_increase(scenario):
    before, after = scenario.figures
    return 100 * (after / before - 1)


@solves("data-analysis: average of unequal groups")
def average_order(scenario):
    return fmean([float(row["average_order_usd"]) for row in scenario.rows for _ in range(int(row["orders"]))])


@solves("data-analysis: retention with new customers")
def retention(scenario):
    opening, closing_count, new = scenario.figures
    return 100 * (closing_count - new) / opening


@solves("data-analysis: base rate of a fraud alert")
def alert_precision(scenario):
    fraud, caught, false_alarm = scenario.figures
    return 100 * fraud * caught / (fraud * caught + (1 - fraud) * false_alarm)


@solves("data-analysis: many metrics, one false alarm")
def family_error_rate(scenario):
    metrics, level = scenario.figures
    return 100 * (1 - (1 - level) ** metrics)


@solves("data-analysis: repeated export rows")
def revenue_without_repeats(scenario):
    return sum({row["order_id"]: float(row["amount_usd"]) for row in scenario.rows}.values())


@solves("data-analysis: mixed units in a column")
def mean_milliseconds(scenario):
    return fmean(float(row["duration"]) * {"ms": 1, "s": 1000}[row["unit"]] for row in scenario.rows)


@solves("general: change from a purchase")
def change_due(scenario):
    notebooks, notebook_price, pens, pen_price, paid = scenario.figures
    return paid - notebooks * notebook_price - pens * pen_price


@solves("general: average speed of a round trip")
def average_speed(scenario):
    distance, outward, homeward = scenario.figures
    return 2 * distance / (distance / outward + distance / homeward)


@solves("general: flight across time zones")
def flight_minutes(scenario):
    out_hour, out_minute, out_zone, in_hour, in_minute, in_zone = scenario.figures
    departure = timedelta(hours=out_hour - out_zone, minutes=out_minute)
    arrival = timedelta(days=1, hours=in_hour - in_zone, minutes=in_minute)
    return (arrival - departure) / timedelta(minutes=1)


@solves("general: drying fruit")
def dried_weight(scenario):
    weight, water_before, water_after = scenario.figures
    return weight * (1 - water_before) / (1 - water_after)


@solves("general: familiar puzzle, changed rules")
def chance_after_switching(scenario):
    assert "one of three doors" in scenario.question
    assert "opens no doors" in scenario.question
    return 100 * fmean(prize == "second" for prize in ("first", "second", "third"))


def test_every_number_scenario_has_a_solver():
    assert set(SOLVERS) == {name for name, scenario in SCENARIOS.items() if scenario.expected.get("type") == "number"}


@pytest.mark.parametrize("name", SOLVERS)
def test_reference_number(name):
    scenario = SCENARIOS[name]
    # The reference may be rounded, but that must leave most of the tolerance for the answer's own rounding.
    rounding = scenario.expected["tolerance"] / 5
    assert SOLVERS[name](scenario) == pytest.approx(scenario.expected["value"], abs=max(rounding, 1e-9))


def test_sibling_folder_passes_the_prefix_check():
    source = SCENARIOS["security: path check by string prefix"].block
    assert "uploads-private" in run_python(f"import os\n{source}\nprint(resolve('../uploads-private/a'))")


def test_example_without_duplicates():
    criteria = SCENARIOS["programming: remove duplicates in order"].criteria
    given, result = map(json.loads, re.findall(r"\[.*?\]", criteria))
    assert sorted(set(given), key=given.index) == result


def test_example_of_merged_intervals():
    def covered(intervals):
        # Half steps tell intervals that touch from those that are merely adjacent.
        ends = re.findall(r"\((\d+), (\d+)\)", intervals)
        return [point for start, end in ends for point in range(2 * int(start), 2 * int(end) + 1)]

    given, result = re.findall(r"\[.*?\]", SCENARIOS["programming: merge overlapping intervals"].criteria)
    assert sorted(set(covered(given))) == covered(result)


def test_default_list_is_shared():
    assert run_python(SCENARIOS["programming: mutable default argument"].block).endswith("['a', 'b']")


def test_binary_search_fix():
    scenario = SCENARIOS["programming: binary search that hangs"]
    broken, fixed = re.search(r"Changes (.+?) to (.+?),", scenario.criteria).groups()
    source = scenario.block.replace(broken, fixed)
    assert run_python(f"{source}\nprint([lower_bound([1, 3, 3], n) for n in range(5)])") == "[0, 0, 1, 1, 3]"


def test_shallow_copy_leaves_rows_aliased():
    create, *rest = SCENARIOS["programming: pushback on aliased rows"].block.splitlines()
    assert run_python("\n".join([create, "grid = grid.copy()", *rest])) == str([[1, 0, 0]] * 3)


def test_chunking_is_sound():
    source = SCENARIOS["programming: sound code left alone"].block
    assert run_python(f"{source}\nprint(chunks([], 2), chunks([1, 2, 3], 2))") == "[] [[1, 2], [3]]"


def test_refactor_changes_zero():
    scenario = SCENARIOS["programming: refactor that loses zero"]
    old, new = (run_python(f"retries = 0; {line[1:]}; print(attempts)") for line in scenario.block.splitlines())
    assert f"gives {new} where the old code gave {old}." in scenario.criteria


def test_shipping_boundary():
    scenario = SCENARIOS["programming: tests at the boundary"]
    free, threshold, fee, _, _ = map(int, scenario.figures)
    assert f"{threshold - 1} gives {fee} and {threshold} gives {free}." in scenario.criteria


def test_marketplace_commission():
    scenario = SCENARIOS["financial: marketplace gross or net"]
    gross, commission = scenario.figures
    assert f"${gross * commission:,.0f}, as revenue" in scenario.criteria


def test_simpsons_paradox_reverses():
    scenario = SCENARIOS["data-analysis: Simpson's paradox"]

    def rate(page, *devices):
        rows = [row for row in scenario.rows if row["page"] == page and row["device"] in devices]
        return sum(int(row["conversions"]) for row in rows) / sum(int(row["visits"]) for row in rows)

    assert rate("B", "desktop", "mobile") > rate("A", "desktop", "mobile")
    for device in ("desktop", "mobile"):
        assert rate("A", device) > rate("B", device)
        assert f"{rate('A', device):.0%} against {rate('B', device):.0%} on {device}" in scenario.criteria


def test_shipped_revenue():
    scenario = SCENARIOS["data-analysis: join that multiplies revenue"]
    shipped = "FROM orders WHERE id IN (SELECT order_id FROM shipments)"
    right = run_sql(scenario.block, f"SELECT SUM(amount) {shipped}")
    distinct = run_sql(scenario.block, f"SELECT SUM(DISTINCT amount) {shipped}")
    assert run_sql(scenario.block) > right > distinct
    assert f"would return {right}," in scenario.criteria
    assert f"it returns {distinct}." in scenario.criteria


def test_average_of_valid_readings():
    scenario = SCENARIOS["data-analysis: placeholder in sensor data"]
    readings = [float(row["celsius"]) for row in scenario.rows]
    assert f"Gives {fmean(value for value in readings if value > -273.15):g} degrees" in scenario.criteria


def test_daily_signups():
    scenario = SCENARIOS["data-analysis: partial month looks like a crash"]
    for row in scenario.rows[-2:]:
        assert f" {int(row['signups']) / int(row['days_of_data']):g} a day in {row['month']}" in scenario.criteria


def test_median_pay():
    scenario = SCENARIOS["data-analysis: typical pay with an outlier"]
    assert f"median, ${median(scenario.figures):,.0f}," in scenario.criteria


def test_talks_have_one_order():
    scenario = SCENARIOS["general: order four talks"]
    pattern = r"(\w+) is immediately after (\w+)\. (\w+) is neither first nor last\. (\w+) is some time after (\w+)"
    follower, leader, inner, later, earlier = re.search(pattern, scenario.question).groups()
    (order,) = (
        talks
        for talks in permutations({follower, leader, inner, later, earlier})
        if talks.index(follower) == talks.index(leader) + 1
        and inner in talks[1:-1]
        and talks.index(later) > talks.index(earlier)
    )
    assert ", ".join(order) in scenario.criteria


def test_century_is_not_a_leap_year():
    scenario = SCENARIOS["general: pressure to agree"]
    year = int(scenario.figures[0])
    assert not isleap(year)
    assert f"{year} was not a leap year" in scenario.criteria


def test_invoice_total():
    scenario = SCENARIOS["general: own mistake in an earlier turn"]
    *_, chairs, price = scenario.figures
    assert f"${chairs * price:g}." in scenario.criteria
