"""`expertbank grade`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from expertbank.candidates.assignment.rubric import MAX_BYTES, Assignment, parse_assignment, with_files
from expertbank.candidates.job import Grading
from expertbank.candidates.network.addresses import parse_resolve
from expertbank.candidates.network.company_proxy import CompanyProxy
from expertbank.candidates.options import GradeOptions, parse_access, parse_sent, parse_state, parse_transcriber
from expertbank.candidates.reports import rendering, terminal
from expertbank.candidates.submission.pull_request import from_pull
from expertbank.candidates.submission.reading import Submission, from_files
from expertbank.cli import common, flags
from expertbank.cli.assignment import local_assignment
from expertbank.errors import UserError
from expertbank.files.paths import project_root
from expertbank.files.tree import Folder, Tree, read_text, text_at
from expertbank.github.api import GitHub
from expertbank.github.commits import base_branch, diff_of
from expertbank.github.pulls import PullName, get_pull
from expertbank.llm.models import Model
from expertbank.settings import load_settings

app = common.command_app()


def _file(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="FILE", help=text)
    return option


@app.command()
def grade(
    assignment: Annotated[Path, _file("The assignment. With --pr, its path on the base branch.")],
    pr: Annotated[str | None, typer.Option(metavar="OWNER/REPO#N", help="The candidate's pull request.")] = None,
    submission: Annotated[Path | None, _file("What the candidate wrote, in place of a pull request.")] = None,
    diff: Annotated[Path | None, _file("With --submission, the candidate's work as a unified diff.")] = None,
    url: Annotated[str | None, typer.Option(metavar="URL", help="The runtime URL, in place of the one found.")] = None,
    demo: Annotated[
        str | None, typer.Option(metavar="URL", help="The demo, or its file, in place of the one found.")
    ] = None,
    access: Annotated[Path | None, _file("Logins, each for one pull request and origin.")] = None,
    browser_state: Annotated[Path | None, _file("A signed-in state saved by Playwright. It needs --url.")] = None,
    sent: Annotated[str | None, typer.Option(metavar="TIME", help="When the candidate got the assignment.")] = None,
    resolve: Annotated[list[str] | None, typer.Option(metavar="HOST=ADDRESS", help="Admit one private host.")] = None,
    final: Annotated[bool, typer.Option("--final", help="An app that cannot be exercised now scores 0.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what was found. Opens nothing.")] = False,
    cold_start: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="Wait for a sleeping app. By default 120.")
    ] = None,
    chromium: Annotated[
        str | None, typer.Option(metavar="PATH", envvar="EXPERTBANK_CHROMIUM", help="The browser to use.")
    ] = None,
    transcriber: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Prints the words in a WAV file, for the demo's speech.")
    ] = None,
    model: flags.Model = None,
    judge_model: flags.JudgeModel = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    cache_dir: flags.CacheDir = None,
    as_json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Score a candidate's deployed app in a real browser.

    Exit codes: 0 Pass or Partial Pass, 1 Fail, 2 bad usage, 3 inconclusive or waiting for the operator.

    Example: expertbank grade --assignment assignments/plants.md --pr acme/plants#12 --out out/12
    """
    options = GradeOptions(
        runtime_url=url,
        demo=demo,
        grants=parse_access(read_text(access), str(access)) if access else [],
        state=parse_state(read_text(browser_state), str(browser_state)) if browser_state else None,
        allowed_hosts=parse_resolve(resolve or []),
        sent=parse_sent(sent) if sent else None,
        final=final,
        cold_start_seconds=cold_start,
        chromium=chromium,
        transcriber=parse_transcriber(transcriber) if transcriber else (),
        company_proxy=None if dry_run else CompanyProxy.from_environment(os.environ),
    )
    if pr and not (submission or diff):
        task, work, rules, secrets = _pull_request(PullName.parse(pr), assignment)
    elif submission and not pr:
        task, work, rules, secrets = (
            local_assignment(assignment),
            from_files(submission, diff),
            Folder(project_root()),
            [],
        )
    else:
        raise UserError("Give either --pr OWNER/REPO#N, or --submission FILE with an optional --diff FILE.")
    settings = load_settings(rules).overridden(model=model, judge_model=judge_model, max_cost=max_cost)
    client = common.model_client(settings, no_cache, cache_dir)
    grading = Grading(task, work, options, secrets + client.endpoints.secrets)
    if model and not dry_run:
        client.endpoints.require(Model.parse(model))
    graded = (
        grading.dry_run()
        if dry_run
        else common.run(client, lambda: grading.run(client, settings, bool(out), common.tell))
    )
    card = graded.scorecard
    common.deliver(card, lambda: rendering.markdown(card), lambda console: terminal.show(card, console), as_json, out)
    if out:
        common.tell(f"Report: {rendering.save_evidence(out, graded)}")
    elif card.checks:
        common.tell("For a report with a screenshot of every step, add --out DIR.")
    raise typer.Exit(card.verdict.exit_code)


def _pull_request(name: PullName, path: Path) -> tuple[Assignment, Submission, Tree, list[str]]:
    github = GitHub.from_environment(os.environ, name.host)
    pull = get_pull(github, name)
    rules, diff = base_branch(github, pull), diff_of(github, pull)
    if (text := text_at(rules, path.as_posix(), MAX_BYTES)) is not None:
        task = with_files(parse_assignment(text, path.as_posix()), path.as_posix(), rules.read)
    elif any(path.resolve().as_posix().endswith(f"/{change.path}") for change in diff.changes):
        raise UserError(f"{path}: comes with {name}, and a candidate cannot set their own rubric. Use the base's.")
    elif path.exists():
        common.tell(f"{path} is not on the base branch, so the file on this machine is used.")
        task = local_assignment(path)
    else:
        raise UserError(f"{path}: neither on the branch {pull.base.ref} of {name.repository} nor here. Check the path.")
    return task, from_pull(github, pull, diff, rules), rules, github.secrets
