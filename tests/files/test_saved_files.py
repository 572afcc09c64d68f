"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.errors import UserError
from expertbank.files.authored import parse
from expertbank.files.table import read_table
from tests.support import shop

SHEET = "test-scenarios/shop-tests.csv"
CLEAN = 'prompts,input,contains,critical\nprompts/*.md,returns,45 days,x\n,"delivery",4 working days,\n'
SAVED = {
    "clean": CLEAN,
    "byte order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "european": ("Prüfungen, 2026;;;\n;;;\n" + CLEAN.replace(",", ";") + ";;;\n\n").encode("cp1252"),
    "pasted": CLEAN.replace(" days", "\xa0days"),
    "copied from a chat": f"```csv\n{CLEAN}```\n",
    "declared separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "typed by hand": "Input\n\nPrompts, Question , CONTAINS, Critical,\n" + CLEAN.partition("\n")[2].replace(",", ", "),
}
CELLS = st.text(alphabet='ab ,;"\n\t|é').map(lambda text: f"x{text}")


@pytest.mark.parametrize("form", SAVED)
def test_a_spreadsheet_of_scenarios(repo, cli, model, form):
    model.respond = shop.answer
    repo.commit({shop.PATH: shop.prompt(), "test-scenarios/Shop-Tests.CSV": SAVED[form]})
    repo.write({shop.PATH: shop.TIDIED})
    scenarios = cli("review", "--json").json["files"][0]["scenarios"]
    assert [(each["name"], each["head"]["passed"]) for each in scenarios] == [("returns", 3), ("delivery", 1)]


@pytest.mark.parametrize(
    ("encoding", "named", "question", "fact"),
    [
        ("gbk", "gb18030", "退货期限是多少天？", "四十五天之内"),  # noqa: RUF001
        ("cp1251", "cp1251", "Сколько дней на возврат товара?", "сорок пять дней"),
        ("shift_jis", "cp932", "返品は何日以内ですか", "四十五日以内です"),
    ],
)
def test_a_spreadsheet_in_a_code_page_catches_a_harmful_edit(repo, cli, model, encoding, named, question, fact):
    model.respond = shop.answer
    sheet = f"prompts,input,contains\r\nprompts/*.md,{question},{fact}\r\n".encode(encoding)
    repo.commit({shop.PATH: shop.prompt(facts={question: fact}), SHEET: sheet})
    repo.write({shop.PATH: shop.prompt(facts={})})
    run = cli("review", "--json")
    assert (run.code, shop.outcomes(run.json["files"][0])) == (1, {question: "regressed"})
    assert run.err.count(f"{SHEET}: read as {named}.") == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("input,contians\na,b", "meant to be 'contains'"),
        ("input,contains\na,b\nHello, you,b", "line 3: cell 3 has no column name"),
        ('input,contains\na,b\n"c,d\ne,f', "line 3: not valid CSV"),
        ("input,contains\n\n,b", "line 3: has no input"),
        ("input,contains\na,", "line 2: 'a' checks nothing"),
        ("input,regex,regex\na,b,c", "two columns are named 'regex'"),
        ("input,__expected\na,webhook: 1", "'webhook' is not an assertion that can be run"),
        ("input,contains\n", "needs a row of column names"),
    ],
)
def test_an_ambiguous_spreadsheet_names_the_cause(repo, cli, text, said):
    repo.write({SHEET: text})
    run = cli("experts", "validate")
    assert (run.code, SHEET in run.err) == (2, True)
    assert said in run.err


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t"), st.booleans(), st.booleans())
def test_a_table_reads_back(rows, separator, titled, known):
    text = io.StringIO()
    title = [["A title", ""], ["", ""]] * titled
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([*title, ["one", "two"], *rows])
    table = read_table(text.getvalue(), "a.csv", lambda name: known and name == "one")
    assert [(row.cells["one"], row.cells["two"]) for row in table] == rows


def test_an_experts_header_need_not_be_valid_yaml(repo, cli):
    header = "\n\n---\nname: Café: the expert\ndomain: cafe\ndescription: *Very* strict: always\n---\nJudge well.\n"
    repo.write({"expert-definitions/Cafe-Expert.MD": header.replace("\n", "\r\n").encode("cp1252")})
    [expert] = [each for each in cli("experts", "list", "--json").json["experts"] if each["domain"] == "cafe"]
    assert (expert["name"], expert["description"]) == ("Café: the expert", "*Very* strict: always")


def test_json_lines_name_the_line():
    assert parse('{"a": 1}\n\n[2]\n', "a.JSONL") == [{"a": 1}, [2]]
    with pytest.raises(UserError, match=r"a\.jsonl, line 3"):
        parse('{"a": 1}\n\n{"a"\n', "a.jsonl")


@pytest.mark.slow
def test_deep_yaml_is_refused():
    with pytest.raises(UserError, match="Simplify"):
        parse("[" * 100_000, "a.yml")


@pytest.mark.parametrize("name", ["a.json", "a.yml"])
def test_a_code_fence_around_a_file_is_named(name):
    with pytest.raises(UserError, match="code fence"):
        parse('```\n{"a": 1}\n```\n', name)


def test_a_no_break_space_that_breaks_yaml_is_named():
    with pytest.raises(UserError, match="no-break space"):
        parse("a: 1\nb:\xa02\nc: 3\n", "a.yml")
