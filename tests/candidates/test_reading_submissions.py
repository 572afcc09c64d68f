"""What is found in the layouts that people write, through the dry run."""

import base64
import codecs
import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.candidates.options import GradeOptions
from expertbank.candidates.submission.diff import parse_diff
from expertbank.candidates.submission.links import SourceDocument
from expertbank.candidates.submission.logins import logins_in
from expertbank.candidates.submission.reading import Submission, find_details
from expertbank.errors import UserError
from tests.candidates.conftest import gates_of

APP = "https://shop.example.com"
LOCAL = "\n\n## Run locally\n```sh\nnpm run dev  # http://localhost:3000\n```\nThen open http://127.0.0.1:3000.\n"


def read(text):
    return find_details(Submission([SourceDocument("PR", text)]), "", GradeOptions())


@pytest.mark.parametrize("beside", ["", LOCAL], ids=["alone", "beside set-up steps"])
@pytest.mark.parametrize(
    "text",
    [
        f"- URL: {APP}",
        f"Live app: **{APP}**",
        f"**Deployed URL:** `{APP}`",
        f"[Live Demo]({APP})",
        f"Live runtime:\n\n{APP}",
        f"## Exploration UI\n\n<{APP}>",
        f"| What | Where |\n|---|---|\n| API base | https://api.example.com/v1 |\n| Web app | {APP} |",
        f"> | Live URL | Docs |\n> |---|---|\n> | [{APP}]({APP}) | https://docs.example.com |",
        f"The app is deployed at {APP}.",
        f"It took a while, but you can now find it running on Fly ({APP}), and it is live at {APP}",
        f'<a href="{APP}">Open the app</a> <img src="https://img.shields.io/badge/live-green">',
        f"## Hosted, not localhost\n{APP}",
        f"Health: https://a.vercel.app/health · MCP: https://a.vercel.app/mcp · UI: {APP}",
        f"Deployed with [Koyeb](https://koyeb.com), built on [FastAPI](https://fastapi.tiangolo.com).\nApp: {APP}",
        f"Live URL: https://<web-host>\nLive URL: https://your-app.vercel.app\nDemo: {APP}",
        f"<!-- Live URL: https://template.vercel.app -->\nURL: {APP}<br>",
        f"Live app: [Shop]({APP})",
        f"[Live app][1]\n\n[1]: {APP}",
        f"[![Live](https://img.shields.io/badge/live-green)]({APP})",
        f"Live: _{APP}_",
        "**Live URL:** shop.example.com",
        "It is deployed at shop.example.com.",
        f"Live data: https://bucket.s3.amazonaws.com/a and https://gw.example.net/ipfs/Qm1\nUI: {APP}",
    ],
)
def test_the_runtime_is_found(text, beside):
    assert read(beside + text + beside).runtime_url == APP


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("App: http://203.0.113.7:8080/login", "http://203.0.113.7:8080/login"),
        ("See plants-1.onrender.com, which is slow to start.", "https://plants-1.onrender.com"),
        (
            "API base: https://x1.execute-api.eu-west-1.amazonaws.com/prod",
            "https://x1.execute-api.eu-west-1.amazonaws.com/prod",
        ),
        (
            "[vc]: #abc:e30=\n| Name | Status | Preview | Comments |\n|---|---|---|---|\n"
            "| p | [Inspect](https://vercel.com/t/p/1) | [Visit Preview](https://p-git-a-t.vercel.app) "
            "| [Add feedback](https://vercel.live/open-feedback/p-git-a-t.vercel.app) |",
            "https://p-git-a-t.vercel.app",
        ),
        ("Uses https://react.dev and https://vitejs.dev/guide." + LOCAL, "http://127.0.0.1:3000"),
        ("Live URL: https://plant-todo.vercel.app", "https://plant-todo.vercel.app"),
        ("Live URL: https://grow-your-own.vercel.app", "https://grow-your-own.vercel.app"),
        ("Live URL: https://your-garden.vercel.app" + LOCAL, "https://your-garden.vercel.app"),
        ("API: https://a.vercel.app/api\n[Live app](https://docs.example.com/)" + LOCAL, "https://docs.example.com/"),
        (f"Live URL: https://your-garden.vercel.app\nURL: {APP}", APP),
        ("Deployment: https://docs.example.com/deploy\nLive docs: https://docs.example.org", None),
        ("Live URL: https://your-vercel-app.vercel.app or https://your-domain.com", None),
        ("Live URL: https://todo.com\nDeployment: deploy.sh\nDeployment: vercel.json", None),
        ("UI library: https://ui.shadcn.com\nWeb framework: https://nextjs.org" + LOCAL, "http://127.0.0.1:3000"),
        ("Fork: https://github.com/a/b, me: https://x.com/a. To deploy, run ngrok.", None),
        ("| a | b |\n|---|---|\n| Artifact URL | https://download.example.org/extract.osm.pbf |", None),
        ("Download URL: https://files.example.org/latest\nData: https://a.vercel.app/plants.parquet", None),
        ("Live: https://a.vercel.app/api/cron/daily\nTrigger URL: https://a.vercel.app/go" + LOCAL, None),
        (f"Live URL: https://a.vercel.app/api/ingest\nUI: {APP}", APP),
        ("Live app: https://data-extract.vercel.app/runs", "https://data-extract.vercel.app/runs"),
        ("MCP endpoint: https://tools.example.com/mcp" + LOCAL, "https://tools.example.com/mcp"),
        ("Live URL: PASTE_YOUR_LINK_HERE or https://<name>.vercel.app", None),
        ("Live app: file:///etc/hostname or [here](javascript:alert(1))", None),
    ],
)
def test_other_runtimes(text, url):
    assert read(text).runtime_url == url


@pytest.mark.parametrize(
    ("text", "demo"),
    [
        ("https://youtu.be/abc123", "https://youtu.be/abc123"),
        ("Intro: https://www.loom.com/share/1\nDemo: https://www.loom.com/share/2", "https://www.loom.com/share/2"),
        ("Watch [the recording](docs/run.webm).", "docs/run.webm"),
        ("It is in `media/demo.mp4`.", "media/demo.mp4"),
        ("https://github.com/user-attachments/assets/1a2b", "https://github.com/user-attachments/assets/1a2b"),
        ("Demo: https://drive.google.com/file/d/1/view", "https://drive.google.com/file/d/1/view"),
        ("Walkthrough video: https://files.example.net/v/1", "https://files.example.net/v/1"),
        ("See the [demo script](docs/DEMO_SCRIPT.md).", "docs/DEMO_SCRIPT.md"),
        ("[![Demo](https://img.youtube.com/vi/abc/0.jpg)](https://youtu.be/abc)", "https://youtu.be/abc"),
        (f"Demo video: {APP}/tour", f"{APP}/tour"),
        (f"| a | b |\n|---|---|\n| Guided demo | {APP}/demo |", f"{APP}/demo"),
        (f"Product tour: {APP}/tour\nhttps://youtu.be/abc", "https://youtu.be/abc"),
        (f"Video gallery: {APP}/videos", None),
        (
            "## Demo\n" + "1. Search for a fern, open it, and see its price, stock and notes.\n" * 3,
            "the demo script in PR",
        ),
        ("## Demo\n" + "1. Clone the code, run npm install in it, and wait for that to end.\n" * 3, None),
        (
            "## Demo\n\nTo follow.\n\n## Notes\n" + "1. Many words about something else than a demo of this app.\n" * 4,
            None,
        ),
        (f"Live Demo: {APP}", None),
        ("![screenshot](https://github.com/user-attachments/assets/1a2b) ![](spinner.gif)", None),
    ],
)
def test_the_demo_is_found(text, demo):
    found = read(f"App: {APP}\n\n{text}")
    assert (found.demo and found.demo.target, found.runtime_url) == (demo, APP)


@pytest.mark.parametrize(
    "text",
    [
        f"{APP} · login **ada / s3cret!**",
        "**Admin:** `root` / `other` · **Grader:** `ada` / `s3cret!`",
        "## Demo credentials\n| User | Password | Role |\n|---|---|---|\n"
        "| root | other | admin |\n| ada | `s3cret!` | reviewer |",
        "| | |\n|---|---|\n| Username | ada |\n| Password | s3cret! |",
        "- **Username:** ada\n- **Password:** s3cret!",
        "**Email**: `ada`, **Password**: `s3cret!`",
        "Sign in as ada with password s3cret!",
        "Log in with `ada` and password `s3cret!`.",
        "Credentials: ada / s3cret!",
        "| What | Value |\n|---|---|\n| Login | ada / s3cret! |",
        "| Role | Login |\n|---|---|\n| Owner | ada / s3cret! |",
        "## Login\n\nada / s3cret!",
        "Test account: `ada:s3cret!`",
        "Test account: ada, password s3cret!",
        "Username: ada\nPassword:\n`s3cret!`",
        "**Username**\nada\n\n**Password**\ns3cret!",
        "Credentials: ada:s3cret!",
        "Login: ada/s3cret!",
        "Use `ada` / `s3cret!` to log in.",
        "TEST_USER=ada\nTEST_PASSWORD=s3cret!",
        "The database is seeded with one account, user: ada password: s3cret!",
        "```sh\n# start the database\nmake up\n```\nLogin: ada / s3cret!",
        "```sh\n# http://localhost:3000  login: dev / dev\n```\nLogin: ada / s3cret!",
        "```sh\nnpm start  # http://localhost:3000 (login: ada / s3cret!)\n```",
    ],
)
def test_the_login_is_found(text):
    first = logins_in([SourceDocument("PR", text)])[0]
    assert (first.username, first.password) == ("ada", "s3cret!")


@pytest.mark.parametrize(
    ("text", "credentials"),
    [
        ("No login.", "public"),
        ("**Credentials:** none required", "public"),
        ("## Credentials\n\nNot needed.", "public"),
        ("You don't need to sign in.", "public"),
        ("Credentials will be supplied separately by email.", "separate"),
        ("Username: ada\nPassword: sent by email", "separate"),
        ("## Credentials\n| Key | Purpose |\n|---|---|\n| `OPENAI_API_KEY` | drafts |", "missing"),
        ("Database password: `postgres`\nPOSTGRES_PASSWORD=abc", "missing"),
        ("Users can add / remove plants. Routes: `/login` / `/logout`. The password is hashed.", "missing"),
        ("Username: <your name>\nPassword: <your password>", "missing"),
        ("Tests that pass: 12. Login / logout work.", "missing"),
        ("Password: I emailed it to the recruiter", "separate"),
        ("Video: https://vimeo.com/1 (password: made-up-1)\nNo login required.", "public"),
        ("## Credentials\n| Channel | Needs |\n|---|---|\n| sms / whatsapp | Twilio SID + token + number |", "missing"),
        ("## Credentials\n| sms / whatsapp | Twilio SID + token + number |", "missing"),
        ("| Channel | Credentials |\n|---|---|\n| email | smtp / sendgrid |\n| s3 / r2 | Access key |", "missing"),
        ("curl -H 'X-API-Key: made-up-123'", "given"),
        ("curl -H 'Authorization: Bearer YOUR_TOKEN_1'", "missing"),
        ("Login: Google/OAuth2", "missing"),
        ("Password: `open sesame`", "given"),
        ("App: https://ada:s3cret@shop.example.com/", "given"),
    ],
)
def test_what_is_said_about_credentials(text, credentials):
    assert read(text).credentials == credentials


def test_a_link_from_the_base_branch_or_the_story_is_not_the_candidates():
    text = "Live MCP server: https://data.vercel.app/\nApp: https://starter.vercel.app\nhttps://youtu.be/brief"
    base = SourceDocument("README.md", "Use https://data.vercel.app/mcp. Our intro: https://youtu.be/brief")
    found = find_details(
        Submission([SourceDocument("PR", text)], inherited=[base]), "See starter.vercel.app", GradeOptions()
    )
    assert (found.runtime_url, found.demo) == (None, None)


def test_a_dry_run_reports_every_gate_and_uses_no_network(grade, names, model):
    ran = grade(f"Live: {APP}/login · login **ada / made-up-9**\nhttps://youtu.be/a1", "--dry-run", bare=True)
    found = ran.json["submission"]
    assert (found["runtime_url"], found["demo"], found["credentials"]) == (
        f"{APP}/login",
        "https://youtu.be/a1",
        "given",
    )
    assert gates_of(ran.json) == dict.fromkeys(["pr", "runtime", "credentials", "demo"], "unchecked")
    assert (ran.code, ran.json["score"], names.asked, model.calls) == (0, None, [], [])
    assert "made-up-9" not in ran.out + ran.err


@pytest.mark.parametrize(("host", "counts"), [("clips.example.org", True), ("other-plants.vercel.app", False)])
def test_a_demo_beside_the_app_counts_unless_its_host_serves_apps(grade, host, counts):
    found = grade(f"Live app: {APP}\nDemo: https://{host}/x1", "--dry-run", bare=True).json["submission"]
    assert (found["runtime_url"], bool(found["demo"])) == (APP, counts)


def test_a_token_in_a_link_is_masked(grade):
    text = f"Live: {APP}/?tab=plants&x-vercel-protection-bypass=madeUpToken\nhttps://vimeo.com/1?pwd=made%2Bup1"
    ran = grade(text, "--dry-run", bare=True)
    assert ran.json["submission"]["runtime_url"] == f"{APP}/?tab=plants&x-vercel-protection-bypass=[redacted]"
    assert ran.json["submission"]["demo"] == "https://vimeo.com/1?pwd=[redacted]"
    assert "madeUpToken" not in ran.out + ran.err


def test_a_saved_session_and_a_login_in_its_basic_form_are_masked(grade, tmp_path):
    cookie, pair = "made-up-session-1", base64.b64encode(b"ada:made-up-9").decode()
    state = {"cookies": [{"name": "in", "value": cookie, "domain": "shop.example.com"}]}
    (tmp_path / "state.json").write_text(json.dumps(state))
    flags = ("Login: ada / made-up-9", "--dry-run", "--browser-state", "state.json")
    assert "add --url" in grade(*flags).err
    ran = grade(*flags, "--url", f"{APP}/?a={cookie}&b={pair}")
    assert ran.json["submission"]["runtime_url"] == f"{APP}/?a=[redacted]&b=[redacted]"


def test_a_person_can_override_what_was_found(grade):
    found = grade("http://localhost:3000", "--dry-run", "--url", APP, "--demo", "https://v.example.com/1").json
    assert (found["submission"]["runtime_url"], found["submission"]["demo"]) == (APP, "https://v.example.com/1")


def test_a_link_that_the_operator_points_out_is_still_the_candidates(grade):
    text = "Notes: https://docs.example.com/app\nMore: https://files.example.com/1"
    own, other = (
        grade(text, "--dry-run", "--url", f"https://docs.{domain}", "--demo", f"https://files.{domain}/1").json
        for domain in ("example.com", "example.org")
    )
    sources = [(card["submission"]["runtime_source"], card["submission"]["demo_source"]) for card in (own, other)]
    assert sources == [("SUBMISSION.md, line 1", "SUBMISSION.md, line 2"), ("the operator", "the operator")]


def test_a_submission_saved_on_windows_reads_the_same(grade, cli):
    clean = grade(f"Live app:\n{APP}\n\nUsername: ada\nPassword: x1y2\n", "--dry-run").json
    file = Path("SUBMISSION.md")
    file.write_bytes(codecs.BOM_UTF16_LE + file.read_text().replace("\n", "\r\n").encode("utf-16-le"))
    assert cli("grade", "--assignment", "assignment.md", "--submission", file, "--dry-run", "--json").json == clean


def test_a_diff_gives_the_added_lines_with_their_numbers():
    text = (
        "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -7,3 +7,3 @@\n one\n--- two\n+++ three\n four\n"
        "diff --git a/old.py b/old.py\ndeleted file mode 100644\n--- a/old.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone\n"
        "diff --git a/my demo.mp4 b/my demo.mp4\nBinary files /dev/null and b/my demo.mp4 differ\n"
    )
    assert [(file.path, file.added) for file in parse_diff(text, "d")] == [
        ("a.py", ((8, "++ three"),)),
        ("my demo.mp4", ()),
    ]


PIECES = [
    "http://",
    "https://",
    "[",
    "]",
    "(",
    ")",
    "|",
    "-",
    "\n",
    "`",
    "**",
    " / ",
    ":",
    "@",
    "<",
    ">",
    "%",
    "\\",
    " ",
]
PIECES += [
    "a.vercel.app",
    "localhost",
    "::1",
    "99999",
    "Password",
    "login",
    "demo.mp4",
    "é",
    "\u2100",
    "+++ ",
    "@@ -1 +1 @@",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_can_be_read(text):
    url = read(text).runtime_url
    assert url is None or url.startswith("http")
    with contextlib.suppress(UserError):
        assert all(number > 0 for file in parse_diff(text, "d") for number, _ in file.added)


def test_a_tour_that_is_the_only_link_is_both_the_app_and_the_demo():
    found = read(f"| a | b |\n|---|---|\n| Guided demo | {APP}/demo |")
    assert (found.runtime_url, found.demo.target) == (f"{APP}/demo", f"{APP}/demo")


def test_only_the_candidates_own_services_are_endpoints():
    text = f"""App: {APP}\nAPI: https://api.example.com/v1\nIt serves MCP at {APP}/tools.\nHealth: {APP}/api/health
    API docs: https://docs.example.org/api\nIt calls the API of https://weather.example.net\nAPI: http://localhost:80"""
    assert read(text).endpoints == ["https://api.example.com/v1", f"{APP}/tools"]
