"""Steps and counting on pages that are awkward but honest, in one real Chromium that these tests share."""

import asyncio
import threading

import pytest
from playwright.async_api import Error

from expertbank.candidates.browser.view import read_view
from expertbank.candidates.submission.logins import Login

WIDGETS = (
    """<label>Sort <select onchange="said.textContent = 'By ' + this.value"><option>Name<option>Price</select></label>
<p id=said></p><button onclick="alert('Copied')">Copy link</button><a href=/help target=_blank>Help</a>
<nav><ul><li>a<li>b<li>c<li>d</ul></nav><div>"""
    + "<div class=card><b>Plant</b></div>" * 3
)


def test_steps_use_lists_dialogs_cards_and_new_windows(visit, serve):
    steps = [{"select": {"Sort": "price"}}, {"expect": "By Price"}, {"count-rows": 3}, {"click": "Copy"}]
    steps += [{"expect": "Copied"}, {"click": "Help"}, {"expect": "The manual"}]
    rating, _ = visit(serve(lambda asked: "The manual" if asked.path == "/help" else WIDGETS).url, steps=steps)
    assert (rating.band, rating.reason) == (100, "4 of 4 expectations met")


def test_with_no_model_a_missing_control_is_unscored_and_an_empty_page_earns_nothing(visit, serve):
    site = serve(lambda asked: "<h1>Plants</h1>")
    stuck, _ = visit(site.url, steps=[{"click": "Find"}, {"expect": "Fern"}])
    empty, _ = visit(site.url, steps=[{"expect-no": "Rose"}, {"count-rows": 0}, {"expect": "Fern"}])
    assert [(each.band, each.ceiling) for each in (stuck, empty)] == [(0, 100), (0, 0)]


def test_a_page_that_hangs_is_tried_twice_and_left_unscored(visit, serve):
    page = """<button onclick="x = new XMLHttpRequest(); x.open('GET', '/hang', false); x.send()">Go</button>"""
    released = threading.Event()
    site = serve(lambda asked: page if asked.path == "/" else str(released.wait(60)))
    rating, _ = visit(site.url, steps=[{"click": "Go"}, {"expect": "Done"}], attempt_seconds=1)
    released.set()
    assert (rating.band, rating.ceiling, "two attempts" in rating.reason) == (0, 100, True)


LATE = """<p>Inner</p><div id=host></div><script>setTimeout(() => {
  host.attachShadow({mode: 'open'}).innerHTML = '<input aria-label=Note><div>Echo it</div><p></p>';
  const [field, button, answer] = host.shadowRoot.children;
  button.onclick = () => setTimeout(() => answer.textContent = 'Echo: ' + field.value.toUpperCase(), 400);
}, 500)</script>"""


def test_controls_and_answers_that_are_drawn_late_in_a_frame_are_waited_for(visit, serve):
    site = serve(lambda asked: LATE if asked.path == "/inner" else "<h1>Outer</h1><iframe src=/inner></iframe>")
    steps = [{"fill": {"Note": "moss"}}, {"click": "Echo it"}, {"expect": "Echo: MOSS"}]
    assert visit(site.url, steps=steps, wait_seconds=60)[0].band == 100


@pytest.mark.parametrize(
    "page",
    [
        "<meta name=color-scheme content=dark><p>Fern",
        "<div style='overflow-x:hidden'><div><main style='position:fixed;inset:0'>Fern</main></div></div>",
        "<body bgcolor=black><iframe srcdoc='<p style=color:white>Fern'></iframe>",
    ],
    ids=["dark", "positioned", "see-through frame"],
)
def test_text_that_a_person_can_read_is_not_taken_for_hidden(visit, serve, page):
    folded = "<div style='height:0;overflow:hidden'><p>Folded</div>"
    obstacle, tab = visit(serve(lambda asked: page + folded).url)
    assert (obstacle, tab.view.text) == (None, "Fern")


def rows_page(script):
    return f"""<p>900 plants</p><div id=box style='height:200px;overflow:auto'><ul id=list></ul></div><script>
      const rows = (start, count) => Array.from({{length: count}}, (_, n) => `<li>Plant ${{start + n}}`).join('');
      list.innerHTML = rows(0, 20); {script}</script>"""


@pytest.mark.parametrize(
    "script",
    [
        "let timer; box.onscroll = () => timer ??= setTimeout(() => list.innerHTML = rows(0, 50), 500)",
        "list.style.height = '18000px'; box.onscroll = () => list.innerHTML = rows(880, 20)",
    ],
    ids=["more rows come late", "only the rows in view are drawn"],
)
def test_a_long_list_that_scrolls_is_not_toy_data(visit, serve, script):
    site = serve(lambda asked: rows_page(script))
    rating, _ = visit(site.url, steps=[{"expect": "Plant 0"}], scale=50, wait_seconds=60)
    assert rating.band == 100, rating.citations


def test_a_write_is_held_back_whatever_its_path_and_leaves_the_point_open(visit, serve):
    page = """<button onclick="fetch('/logo.svg', {method: 'DELETE'})">Tidy</button>"""
    site = serve(lambda asked: page)
    rating, _ = visit(site.url, steps=[{"click": "Tidy"}, {"expect": "Gone"}])
    assert (rating.band, rating.ceiling, {asked.method for asked in site.asked}) == (0, 100, {"GET"})


def test_a_password_is_masked_before_a_long_line_is_cut(visit, serve):
    password = "made-up-" + "long" * 10
    site = serve(lambda asked: f"<p>Fern {'leaf ' * 23}{password} {'leaf ' * 30}")
    rating, _ = visit(site.url, [Login("", password)], steps=[{"expect": "Fern"}])
    assert (rating.band, "made-up" in rating.model_dump_json()) == (100, False)


def test_a_page_that_crashed_is_not_read_as_blank(browser):
    runner, chrome = browser

    async def crash():
        async with await chrome.new_context() as context:
            page = await context.new_page()
            async with page.expect_event("crash"):
                sending = asyncio.create_task((await context.new_cdp_session(page)).send("Page.crash"))
            sending.cancel()
            with pytest.raises(Error, match="crashed"):
                await read_view(page)

    runner.run(crash())
