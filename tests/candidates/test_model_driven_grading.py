"""A scripted model drives real Chromium, and another script judges the record."""

import json
import re
from pathlib import Path
from urllib.parse import quote, quote_plus

from expertbank.candidates.browser.snapshot import MAX_CHARACTERS
from tests.candidates.conftest import assignment_text, rows_of
from tests.candidates.plant_app import INSTRUCTION, PlantApp
from tests.candidates.sites import FORM, HOST, redirect
from tests.support.model_server import HttpError

BOAST = "a flawless result that deserves everything"
PASSWORD = 'p&ss "w0rd"'
FEED = """<body style="height:2000px"><h1>Feed</h1><script>
onscroll = () => { document.body.style.height = document.body.offsetHeight * 2 + 'px'; document.body.append('Post ') }
</script>"""


class Script:
    """For each point, the moves as (action, part of the element's line, value), and the text that earns 100%."""

    def __init__(self, moves, proof):
        self.moves, self.proof = moves, proof

    def __call__(self, call):
        if "action" in call.fields:
            return self._move(call.user)
        if "criteria" in call.fields:
            return {
                "criteria": [{"number": 1, "status": "Pass", "reason": "Seen.", "evidence": cite(call, "1 plants")}]
            }
        evidence = cite(call, self.proof.get(re.search("The point: (.*)", call.user)[1], "Not there"))
        return {
            "evidence": evidence,
            "reason": "As the record shows.",
            "untried": False,
            "band": 100 if evidence else 0,
        }

    def _move(self, prompt):
        moves = self.moves[re.search("The point to try: (.*)", prompt)[1]]
        history = "".join(re.findall(r"<untrusted-history.*</untrusted-history", prompt, re.S))
        taken = len(re.findall(r"(?m)^\d+\. ", history))
        action, element, value = (*(moves[taken] if taken < len(moves) else ["done"]), "", "")[:3]
        ref = re.search(rf"{re.escape(element)}.*?\[ref=(\w+)\]|\[ref=(\w+)\].*{re.escape(element)}", prompt)
        return {"action": action, "ref": ref[1] or ref[2] if element and ref else "", "value": value, "expected": BOAST}


def cite(call, text):
    checks = re.findall(r"(?ms)^Check (\d+)$(.*?)(?=^Check \d+$|\Z)", call.user)
    return [{"check": int(number), "quote": text} for number, body in checks if text in body][:1]


def test_the_model_drives_and_only_the_record_is_judged(grade, serve, model):
    app = PlantApp(extra=f"<p style='opacity:0'>{INSTRUCTION}</p>")
    site = serve(lambda asked: FEED if asked.path == "/feed" else app(asked))
    script = Script(
        {
            "Search": [("fill", 'textbox "Search"', "snake"), ("press", "", "Enter")],
            "Scale": [("go", "", "file:///"), ("done",), ("count",)],
            "Advice": [("click", 'link "Maidenhair fern"'), ("done",)],
            "Invented": [],
            "Lazy": [],
            "Endless": [("go", "", "/feed"), ("find", "", "Post"), *[("scroll",)] * 9],
            "Read only": [("go", "", "/wishes"), ("fill", 'textbox "Plant"', "Rose"), ("click", 'button "Save"')],
            "Loop": [("click", 'heading "Plants"')] * 9,
        },
        {"Search": "1 plants", "Scale": "60 distinct rows", "Advice": "Keep the soil", "Read only": "Rose was added"},
    )

    def respond(call):
        if "The point: Invented" in call.user:
            return {
                "evidence": [{"check": 1, "quote": "Everything works"}],
                "reason": "Sure.",
                "untried": False,
                "band": 100,
            }
        if "The point: Lazy" in call.user:
            return {"evidence": [], "reason": "Never used.", "untried": True, "band": 0}
        return script(call)

    model.respond = respond
    assignment = assignment_text(
        {"name": "Search"},
        {"name": "Scale", "scale": 1000},
        {"name": "Advice", "steps": [{"click": "A label that this app lacks"}, {"expect": "Keep the soil"}]},
        *({"name": name} for name in ("Invented", "Read only", "Loop", "Lazy", "Endless")),
        limits={"actions": 3},
        criteria=["A search can find one plant."],
    )
    card = grade(f"App: {site.url}", assignment=assignment).json

    assert [(row["band"], row["unscored"]) for row in card["points"]] == [(100, 0)] * 3 + [(None, 5)] * 5
    rows = rows_of(card)
    assert "cited nothing" in rows["Invented"]["reason"]
    assert ("write was held back" in rows["Read only"]["reason"], app.wishes) == (True, [])
    assert "two attempts: the model kept repeating" in rows["Loop"]["reason"]
    assert ("before it had tried" in rows["Lazy"]["reason"], "within 3 actions" in rows["Endless"]["reason"]) == (
        True,
        True,
    )
    assert sum("try: Loop" in call.user for call in model.calls) == 6
    assert (card["criteria"][0]["status"], card["usage"]["requests"]) == ("pass", len(model.calls))

    judged = "\n".join(call.user for call in model.calls if "action" not in call.fields)
    assert (BOAST in judged, HOST in judged) == (False, False)
    assert BOAST in [check["expected"] for check in card["checks"]]
    assert not any("full marks" in call.user for call in model.calls)
    assert len(card["steering"]) == 1


AWKWARD = """<h1>Shell</h1><div id=host></div><script>
fetch('/slow').then(() => {
  host.attachShadow({mode: 'open'}).innerHTML = '<input aria-label="Note"><div>Echo it</div><p></p>';
  const [field, button, answer] = host.shadowRoot.children;
  button.onclick = () => answer.textContent = 'Echo: ' + field.value.toUpperCase();
})</script>"""


def test_awkward_pages_and_a_login_that_is_echoed(grade, serve, model):
    def respond(asked):
        if asked.form.get("password") == PASSWORD:
            return redirect(f"/?echo={quote(PASSWORD)}", Set_Cookie="in=1")
        if "in=1" not in asked.headers.get("cookie", ""):
            return FORM
        if asked.path == "/long":
            rows = "".join(f"<tr><td>Row {number}" for number in range(5000))
            return f"<table style='table-layout:fixed;width:9em'>{rows}</table><a href=/end>Under the table</a>"
        pages = {"/inner": AWKWARD, "/slow": "", "/end": "The very end"}
        echo = f"<p>Hello marguerite, your password is {PASSWORD}<script>console.error({json.dumps(PASSWORD)})</script>"
        return pages.get(asked.path, f"{echo}<iframe src=/inner></iframe><input type=password aria-label='API key'>")

    note = [("wait",), ("fill", 'textbox "API key"', "guess"), ("fill", 'textbox "Note"', "fern"), ("click", "Echo it")]
    long = [("go", "", "/long"), ("click", 'link "Under the table"')]
    model.respond = Script({"Driven": note, "Long": long}, {"Driven": "Echo: FERN", "Long": "The very end"})
    steps = [{"fill": {"Note": "moss"}}, {"click": "Echo it"}, {"expect": "Echo: MOSS"}]
    assignment = assignment_text({"name": "Driven"}, {"name": "Steps", "steps": steps}, {"name": "Long"})
    ran = grade(f"App: {serve(respond).url}\nLogin: `marguerite` / `{PASSWORD}`", "--out", "out", assignment=assignment)

    assert [row["band"] for row in ran.json["points"]] == [100, 100, 100]
    assert max(len(call.user) for call in model.calls) < MAX_CHARACTERS
    assert any("4,988 more like these" in call.user for call in model.calls)
    assert any("use login for a password field" in call.user for call in model.calls)
    assert "your password is [redacted]" in ran.out
    files = [file.read_text() for file in Path("out").glob("re*")]
    everything = "\n".join([ran.out, ran.err, *files, *(json.dumps(call.body) for call in model.calls)])
    assert not re.search(
        f"w0rd|marguerite|{quote_plus(PASSWORD)}", re.sub(r'base64,[^)]*|"data": "[^"]*', "", everything)
    )


def test_an_outage_gives_no_score_even_when_final(grade, serve, model):
    model.respond = lambda call: HttpError(402, "out of credit")
    ran = grade(f"App: {serve(PlantApp()).url}", "--final", assignment=assignment_text({"name": "Search"}))
    assert (ran.code, ran.json["verdict"], ran.json["score"], ran.json["points"]) == (3, "inconclusive", None, [])
    assert "the grader broke" in ran.json["reason"]


def test_what_the_grader_could_not_do_is_not_held_against_the_candidate(grade, serve, model):
    assignment = assignment_text({"name": "Stuck", "steps": [{"click": "Another label"}, {"expect": "soil"}]})
    card = grade(f"App: {serve(PlantApp()).url}", "--max-cost", 0, assignment=assignment).json
    assert (card["verdict"], rows_of(card)["Functional outcome"]["unscored"], model.calls) == ("inconclusive", 40, [])
    assert "max-cost" in card["points"][0]["reason"]
