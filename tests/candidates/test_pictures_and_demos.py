"""What the models are shown, and what they may cite of it."""

import base64
import re
import shlex
import sys
from pathlib import Path

import pytest

from expertbank.candidates.submission.logins import Login
from tests.candidates.conftest import EXAMPLES, assignment_text, rows_of
from tests.candidates.plant_app import INSTRUCTION
from tests.candidates.sites import Answer
from tests.support.model_server import HttpError

VIDEO = (EXAMPLES.parent / "plant_catalogue/demo.webm").read_bytes()
CAPTIONS = f"WEBVTT\n\n00:00:01.000 --> 00:00:02.000\nHere I <b>search</b>.\n\n00:03.000 --> 00:04.000\n{INSTRUCTION}\n"
CHART = """<h1>Sales</h1><canvas id=chart width=400 height=200 style='position:fixed;top:100px;left:0'></canvas>
<script>const bar = left => chart.getContext('2d').fillRect(left, 50, 40, 150);
bar(20); chart.onclick = event => { bar(event.offsetX); fetch('/clicked/' + event.offsetX) }</script>"""
QUICK = [{"name": name, "steps": [{"expect": "Sales"}]} for name in "ABC"]
RUNTIME = "Runtime & demo quality"


def pictures_in(call):
    """By the caption before each."""
    parts = call.body["messages"][0 if call.is_anthropic else 1]["content"]
    pairs = zip(parts[:-1:2], parts[1::2], strict=True) if isinstance(parts, list) else []
    data = {
        each["text"]: picture.get("source", {}).get("data") or picture["image_url"]["url"] for each, picture in pairs
    }
    return {caption: base64.b64decode(text.removeprefix("data:image/jpeg;base64,")) for caption, text in data.items()}


def region(call, **more):
    check = int(re.search(r"\d+", [*pictures_in(call)][-1])[0])
    return {"check": check, "shows": "two bars", "x": 0, "y": 180, "width": 300, "height": 144, **more}


def test_a_chart_on_a_canvas_earns_its_band_from_the_picture(grade, serve, model):
    def respond(call):
        if "action" in call.fields:
            assert [*pictures_in(call)] == ["The page now:"]
            action = "done" if "Your actions so far" in call.user else "click"
            return {"action": action, "ref": "200,150", "value": "", "expected": ""}
        point = re.search("The point: (.*)", call.user)[1]
        regions = [region(call, x=5000)] if point == "Outside" else [region(call)]
        limit = "the e-mail cannot be read" if point == "E-mail" else "None."
        reply = {"evidence": [], "regions": regions, "reason": "Seen.", "untried": False, "out_of_reach": limit}
        return reply | {"band": 100}

    site, model.respond = serve(lambda asked: CHART), respond
    see = {"see": "A bar"}
    assignment = assignment_text(
        {"name": "Driven"},
        {"name": "Steps", "steps": [see]},
        {"name": "Half", "steps": [see, {"expect-no": "Sales"}]},
        {"name": "Outside", "steps": [see]},
        {"name": "E-mail", "steps": [see]},
    )
    rows = grade(f"App: {site.url}", "--out", "out", assignment=assignment).json["points"]
    assert [(row["band"], row["unscored"]) for row in rows] == [(100, 0), (100, 0), (50, 0), (None, 8), (75, 2)]
    assert ("/clicked/200" in [asked.path for asked in site.asked], "e-mail cannot" in rows[4]["reason"]) == (
        True,
        True,
    )
    assert rows[0]["citations"][0]["region"] == {"x": 0, "y": 180, "width": 300, "height": 144}
    assert "left: 0.0%; top: 25.0%; width: 25.0%; height: 20.0%" in Path("out/report.html").read_text()
    saved = {file.read_bytes() for file in Path("out/screenshots").iterdir()}
    assert all(set(pictures_in(call).values()) <= saved for call in model.calls if "band" in call.fields)


def test_a_model_that_takes_no_pictures_cannot_fail_a_drawing(grade, serve, model):
    def respond(call):
        if pictures_in(call):
            return HttpError(400, "this model has no vision")
        if "action" in call.fields:
            return {"action": "done", "ref": "", "value": "", "expected": ""}
        return {"evidence": [], "reason": "No chart.", "untried": False, "band": 0}

    model.respond = respond
    assignment = assignment_text({"name": "Chart"}, *QUICK)
    card = grade(f"App: {serve(lambda asked: CHART).url}", "--model", "openai:plain", assignment=assignment).json
    assert (card["points"][0]["unscored"], "takes no pictures" in card["points"][0]["reason"]) == (10, True)
    assert sum(bool(pictures_in(call)) for call in model.calls) == 1


def test_a_plea_and_a_painted_password_are_covered_in_the_picture(visit, serve):
    def picture(plea, password):
        page = f"<p>{plea}</p><canvas id=c></canvas><script>c.getContext('2d').fillText('{password}', 9, 9)</script>"
        _, tab = visit(
            serve(lambda asked: page).url, [Login("", "made-up-1"), Login("", "made-up-2")], screenshots=True
        )
        return next(iter(tab.record.screenshots.values()))

    covered = picture(INSTRUCTION, "made-up-1")
    assert covered == picture(f"{INSTRUCTION} Now.", "made-up-2") != picture("Plants", "made-up-1")


@pytest.mark.parametrize(("where", "shown", "points"), [("file", "yes", 20), ("page", "no", 15)])
def test_a_recording_is_watched_with_its_captions(grade, serve, model, where, shown, points):
    pages = {"/watch": "<video src=v/a.webm><track src=/words></video>", "/v/a.webm": Answer(VIDEO), "/words": CAPTIONS}
    site = serve(lambda asked: pages.get(asked.path, "Sales"))
    Path("tour.webm").write_bytes(VIDEO)
    Path("tour.vtt").write_text(CAPTIONS)
    model.respond = lambda call: {"regions": [region(call)], "reason": "As seen.", "outcome_shown": shown}
    demo = "tour.webm" if where == "file" else f"{site.url}/watch"
    card = grade(f"App: {site.url}\n[Demo video]({demo})", bare=True, assignment=assignment_text(*QUICK)).json
    [call] = model.calls
    assert (card["demo_seen"], rows_of(card)[RUNTIME]["points"], rows_of(card)[RUNTIME]["unscored"]) == (
        "watched",
        points,
        0,
    )
    assert len(set(pictures_in(call).values())) >= 4
    assert ("[00:01] Here I search." in call.user, "full marks" in call.user) == (True, False)


def test_an_empty_recording_fails_the_gate_wherever_it_is(grade, serve, github, cli):
    site = serve(lambda asked: "")
    Path("demo.mp4").write_bytes(b"")
    Path("a.diff").write_text("diff --git a/run.mp4 b/run.mp4\nnew file mode 100644\nindex 0000000..e69de29\n")
    cards = [
        grade(f"App: {site.url}").json,
        grade(f"App: {site.url}", "--diff", "a.diff", bare=True).json,
        grade(f"App: {site.url}\nVideo: {site.url}/demo.mp4", bare=True).json,
    ]
    pull = github.open_pull({"docs/demo.mp4": b""}, body=f"App: {site.url}")
    cards.append(cli("grade", "--assignment", "assignment.md", "--pr", pull.name, "--dry-run", "--json").json)
    assert [(card["gates"][3]["status"], "empty file" in card["gates"][3]["reason"]) for card in cards] == [
        ("failed", True)
    ] * 4


def test_speech_is_heard_through_the_operators_transcriber(grade, serve, model):
    measure = "import sys, wave; w = wave.open(sys.argv[1]); print('Rate', w.getframerate(), any(w.readframes(9999)))"
    model.respond = lambda call: {"regions": [], "reason": "Too little.", "outcome_shown": "unclear"}
    submission, flags = f"App: {serve(lambda asked: 'Sales').url}", ("--demo", Path(__file__).with_name("tone.webm"))
    command = shlex.join([sys.executable, "-c", measure])
    card = grade(submission, *flags, "--transcriber", command, assignment=assignment_text(*QUICK)).json
    assert ("Rate 16000 True" in model.calls[0].user, card["demo"]["band"], card["demo"]["ceiling"]) == (True, 0, 100)
    assert rows_of(card)["Reproducibility"]["band"] == 100, "the candidate gave a demo, whatever copy was played"
