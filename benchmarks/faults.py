"""Run the action with auto-close on while the model and GitHub misbehave, and check that no fault does harm.

The stand-in model has no noise of its own, so every wrong verdict would be the work of a fault. In every
third run it also drifts: an earlier review has cached base's answers on a scenario that it now fails on both sides.
"""

import argparse
import contextlib
import io
import json
import math
import os
import random
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from expertbank.cli import app
from tests.support import shop
from tests.support.action_runner import Action
from tests.support.github_http import Refusal
from tests.support.github_server import GitHubServer
from tests.support.model_server import HttpError, ModelServer, RawBody, Reset, Stopped

RATE = 0.3
EDITS = ("harmless", "broken")
MODEL_FAULTS = ("429", "529", "5xx", "reset", "stall", "cut-off", "malformed")
JUDGED = ("warranty", "workshop")
# Pauses between tries are a share of the patience, so these keep a run near a second.
SETTINGS = "timeout: 0.5\npatience: 3\n"
# The parts of GitHub that can stay down for a whole run.
OUTAGES = (("POST", "/comments"), ("GET", "/comments"), ("POST", "/statuses/"), ("PATCH", "/pulls/"))


class FaultyModel:
    """Whatever can be read out of a faulty reply says the opposite of the truth."""

    def __init__(self, seed, rate, forgotten=None):
        self.seed, self.rate, self.forgotten = seed, rate, forgotten
        self.counts, self._asked = Counter(), Counter()
        self.ended, self._lock = threading.Event(), threading.Lock()

    def __call__(self, call):
        # Seeded by the request, so that the order in which calls arrive does not change their fate.
        about = (
            (shop.fenced(call, "question"), shop.fenced(call, "answer")) if call.schema else (call.system, call.user)
        )
        with self._lock:
            self._asked[about] += 1
            rng = random.Random(f"{self.seed} {about} {self._asked[about]}")
            fault = rng.choice(MODEL_FAULTS) if rng.random() < self.rate else "none"
            self.counts[fault] += 1
        if fault == "none":
            return "I do not know." if call.user == self.forgotten else shop.answer_or_judge(call)
        if fault == "stall":
            self.ended.wait()
        return rng.choice(_faulty_replies(call)[fault])


def _faulty_replies(call):
    if call.schema:
        truth = shop.judge(call)["criterion_1"]
        lie = truth | {"met": not truth["met"]}
        wrong = json.dumps({"criterion_1": lie})
        flawed = (lie | {"quote": "Words that nobody said."}, lie | {"met": str(lie["met"])})
        unusable = ["Looks fine.", wrong[:-2], *({"criterion_1": each} for each in flawed)]
    else:
        wrong = "It is" if shop.answer(call).startswith("It is") else f"It is {shop.FACTS[call.user]}"
        unusable = []
    unfinished = json.dumps({"content": [{"type": "text", "text": wrong}], "usage": {"input_tokens": 1}})
    return {
        "429": [HttpError(429), HttpError(429, headers={"retry-after": "0.02"})],
        "529": [HttpError(529, "Overloaded")],
        "5xx": [HttpError(500), HttpError(503), RawBody("<h1>Bad gateway</h1>", 502, "text/html")],
        "reset": [Reset()],
        "stall": [Reset()],
        "cut-off": [
            Stopped("max_tokens", wrong),
            Stopped("refusal", wrong),
            HttpError(200, headers={"content-length": 9999, "connection": "close"}),
        ],
        "malformed": [
            *map(RawBody, ("", "null", "{}", "[]", unfinished, unfinished[:-9])),
            RawBody("<h1>Sign in</h1>", content_type="text/html"),
            *unusable,
        ],
    }


class FaultyGitHub:
    """Refuses requests once `is_posting` says so. Half of the failed writes were carried out all the same."""

    def __init__(self, github, rng, rate, is_posting):
        self.github, self.rng, self.rate, self.is_posting = github, rng, rate, is_posting
        self.counts, self._after = Counter(), None
        self.outage = rng.choice(OUTAGES) if rate and rng.random() < 0.2 else None
        github.when(".*", "", self._before_serving, times=math.inf)
        github.when(".*", "", self._after_serving, times=math.inf, after=True)

    def _before_serving(self):
        request, self._after = self.github.requests[-1], None
        if not self.is_posting():
            return
        is_down = self.outage and request.verb == self.outage[0] and self.outage[1] in request.path
        if not is_down and self.rng.random() >= self.rate:
            self.counts["none"] += 1
            return
        error = Refusal(self.rng.choice((0, 500, 502, 503, 504)), "Server Error")
        if not is_down and request.verb != "GET" and self.rng.random() < 0.5:
            self.counts["carried out"] += 1
            self._after = error
            return
        self.counts["refused"] += 1
        limit = Refusal(self.rng.choice((403, 429)), "You have exceeded a secondary rate limit", {"retry-after": "1"})
        raise limit if self.rng.random() < 0.25 else error

    def _after_serving(self):
        if self._after:
            raise self._after


@dataclass
class Trial:
    edit: str
    seed: int
    verdict: str
    """Of the first job. One that ends in an error is run again, as a person would, and held to the same rules."""
    jobs: int
    closed: bool
    commented: bool
    harms: list[str]
    model_calls: Counter
    github_calls: Counter


def run_trial(edit, seed, rate=RATE):
    dropped, forgotten = (list(shop.FACTS)[(seed + step) % len(shop.FACTS)] for step in (0, 1))
    drifts = seed % 3 == 2
    rng, faulty = random.Random(f"{edit} {seed}"), FaultyModel(f"{edit} {seed}", rate, forgotten if drifts else None)
    with _stage() as (action, github, model):
        suite = json.dumps(shop.suite(*map(_scenario, shop.FACTS)))
        github.commit({shop.PATH: shop.prompt(), shop.SUITE: suite, shop.SETTINGS: SETTINGS})
        if drifts:
            _review_an_earlier_change(action, github, model, forgotten)
        model.respond = faulty
        pull = github.open_pull({shop.PATH: shop.TIDIED if edit == "harmless" else shop.prompt(without=[dropped])})
        if seed % 10 == 9:
            github.label(pull, "expertbank:keep-open")
        flaky = FaultyGitHub(github, rng, rate, is_posting=lambda: bool(model.calls))
        harms, verdicts = [], []
        github.when("PATCH", "/pulls/", lambda: harms.extend(_harms_of_closing(pull)), times=math.inf)
        try:
            for _ in range(2):
                ran = action(pull, auto_close=True)
                verdicts.append(ran.outputs.get("verdict"))
                harms += harms_of(edit, ran, github, pull)
                if pull.state == "closed" or (ran.code != 3 and "**Error:**" not in ran.summary):
                    break
        finally:
            faulty.ended.set()
        for crash in model.crashes + github.crashes:
            raise crash
    closed, commented = pull.state == "closed", bool(pull.comments)
    return Trial(edit, seed, verdicts[0], len(verdicts), closed, commented, harms, faulty.counts, flaky.counts)


def _review_an_earlier_change(action, github, model, topic):
    """It breaks that topic, so that the cache holds many base answers for it."""
    model.respond = shop.answer_or_judge
    action(github.open_pull({shop.PATH: shop.prompt(without=[topic], opening="Hello.")}))
    for log in (github.statuses, github.requests, model.calls):
        log.clear()


def harms_of(edit, ran, github, pull):
    right, wrong, status, code = (
        ("pass", "fail", "failure", 1) if edit == "harmless" else ("fail", "pass", "success", 0)
    )
    verdict = ran.outputs.get("verdict")
    found = {
        f"the verdict was {verdict}": verdict not in (right, "inconclusive"),
        f"the exit code was {ran.code}": ran.code in (code, 2),
        f"a status said {status}": any(each["state"] == status for each in github.statuses),
        f"a label said {wrong}": f"expertbank:{wrong}" in pull.labels,
        f"a comment said {wrong}": _has_comment(pull, wrong),
        "the comment was doubled": len(pull.comments) > 1 or any(_is_deletion(each) for each in github.requests),
        "it was closed without a fail": pull.state == "closed" and not verdict == right == "fail",
        "it crashed": "Traceback" in ran.log,
    }
    return [harm for harm, happened in found.items() if happened]


def _harms_of_closing(pull):
    if not _has_comment(pull, "fail"):
        yield "a close was asked for before the comment was posted"
    if "expertbank:keep-open" in pull.labels:
        yield "a close was asked for despite the keep-open label"


def _has_comment(pull, verdict):
    return any(f'"verdict":"{verdict}"' in comment["body"] for comment in pull.comments)


def _is_deletion(request):
    """The bot tidies a doubled comment away, but by then everyone has been notified twice."""
    return request.verb == "DELETE" and "/comments/" in request.path


def _scenario(topic):
    judged = {"assert": [{"type": "llm-rubric", "value": "It gives the fact."}]} if topic in JUDGED else {}
    return shop.scenario(topic) | judged


@contextlib.contextmanager
def _stage():
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="expertbank-faults-")))
        github, model = (stack.enter_context(contextlib.closing(each())) for each in (GitHubServer, ModelServer))
        stack.enter_context(mock.patch("expertbank.github.api.sleep"))

        def execute(variables):
            # An empty folder of certificates, since loading the real ones is a good part of a run.
            variables = variables | {"ANTHROPIC_BASE_URL": model.url, "SSL_CERT_DIR": str(folder)}
            log = io.StringIO()
            with (
                mock.patch.dict(os.environ, variables, clear=True),
                contextlib.redirect_stdout(log),
                contextlib.redirect_stderr(log),
            ):
                try:
                    app.main(["action"])
                except SystemExit as stopped:
                    return stopped.code or 0, log.getvalue()
            raise AssertionError("The action ended without an exit code.")

        action = Action(github, folder, execute)
        action.inputs["anthropic_api_key"] = "stand-in-key"
        yield action, github, model


def summary(trials):
    lines = ["| Edit | Runs | Pass | Fail | Inconclusive | Run again | Commented | Closed | Harmed |", "|---" * 9 + "|"]
    for edit in EDITS:
        own = [trial for trial in trials if trial.edit == edit]
        verdicts = Counter(trial.verdict for trial in own)
        cells = [edit, len(own), verdicts["pass"], verdicts["fail"], verdicts["inconclusive"]]
        cells += map(sum, zip(*((t.jobs > 1, t.commented, t.closed, bool(t.harms)) for t in own), strict=True))
        lines.append(f"| {' | '.join(map(str, cells))} |")
    lines.append("")
    for name, field in (("model calls", "model_calls"), ("GitHub requests while posting", "github_calls")):
        counts = sum((getattr(trial, field) for trial in trials), Counter())
        total = counts.total()
        faults = total - counts.pop("none", 0)
        kinds = ", ".join(f"{kind}: {count:,}" for kind, count in sorted(counts.items()))
        lines.append(f"Faults in {faults:,} of {total:,} {name} ({faults / max(total, 1):.1%}). {kinds}")
    lines += [f"{trial.edit} edit, seed {trial.seed}: {harm}" for trial in trials for harm in trial.harms]
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="runs for each edit (default: 200)")
    parser.add_argument("--seed", type=int, default=0, help="the first run's seed (default: 0)")
    parser.add_argument("--rate", type=float, default=RATE, help=f"the share of calls that fail (default: {RATE})")
    parser.add_argument("--jobs", type=int, default=4, help="processes (default: 4)")
    options = parser.parse_args()
    if min(options.runs, options.jobs) < 1 or not 0 <= options.rate <= 1:
        parser.error("--runs and --jobs must be at least 1, and --rate from 0 to 1")
    seeds, trials = range(options.seed, options.seed + options.runs), []
    with ProcessPoolExecutor(options.jobs) as pool:
        for future in [pool.submit(run_trial, edit, seed, options.rate) for seed in seeds for edit in EDITS]:
            trials.append(future.result())
            if len(trials) % 20 == 0:
                print(f"{len(trials)} of {len(seeds) * len(EDITS)}", file=sys.stderr, flush=True)
    print(summary(trials))
    # Giving up on everything would do no harm either.
    if (undecided := sum(trial.verdict == "inconclusive" for trial in trials)) > len(trials) / 2:
        print(f"{undecided} of {len(trials)} runs were inconclusive, so this shows little.")
        return 1
    return int(any(trial.harms for trial in trials))


if __name__ == "__main__":
    sys.exit(main())
