"""`expertbank drill`: practice exercises, and feedback on solutions."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from expertbank.cli import common, flags
from expertbank.drills.drill import Position, bundled_drills, drills_in, load_drill
from expertbank.drills.evaluator import MAX_SOLUTION_BYTES
from expertbank.drills.practice.loop import Practice
from expertbank.drills.practice.store import Store
from expertbank.drills.reports import terminal
from expertbank.drills.reports.feedback_files import save_feedback
from expertbank.drills.reports.markdown import render
from expertbank.drills.result import evaluate_files
from expertbank.drills.web.access import Access
from expertbank.errors import require_extra
from expertbank.files.tree import decode, read_text, write_text
from expertbank.llm.models import Model
from expertbank.safety.escaping import log_text
from expertbank.settings import Settings

DATABASE = Path(".expertbank/drills/practice.sqlite")
# Someone is waiting, so an outage is reported far sooner than in a review.
PATIENCE_SECONDS = 8.0

DrillsFlag = Annotated[
    Path | None, typer.Option("--drills", metavar="DIR", help="Your own drills, in place of the bundled ones.")
]

app = common.command_app(no_args_is_help=True)


@app.callback()
def _drill() -> None:
    """Practise on exercises, with feedback on each solution.

    Example: expertbank drill serve
    """


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any address but loopback needs an access token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8000,
    model: flags.Model = None,
    drills: DrillsFlag = None,
    token: Annotated[
        str,
        typer.Option(
            "--token",
            metavar="TOKEN",
            envvar="EXPERTBANK_ACCESS_TOKEN",
            help="The access token. Prefer the variable, since others can see a flag in ps.",
        ),
    ] = "",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name for this server. Needs an access token.")
    ] = None,
    max_cost: flags.MaxCost = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Keep the database and feedback files under here.")] = Path(),
    as_json: Annotated[bool, typer.Option("--json", help="Print the server's address as JSON.")] = False,
) -> None:
    """Serve the practice page and its API, until Ctrl+C.

    Example: expertbank drill serve --model local:HuggingFaceTB/SmolLM2-360M-Instruct
    """
    access = Access(host.strip("[]"), token.strip(), tuple(allow_host or ()))
    require_extra("drills", "fastapi", "uvicorn")
    from expertbank.drills.web import server

    settings = _settings(model, max_cost)
    client, chosen = common.model_client(settings), Model.parse(settings.model)
    client.endpoints.require(chosen)
    client.options = replace(client.options, stoppable=True)
    written = drills_in(drills) if drills else bundled_drills()

    def ready(url: str) -> None:
        common.tell(f"Practise at {url} with {chosen}. API reference: {url}/docs. Ctrl+C stops the server.")
        if as_json:
            common.print_json("drill-server", indent=None, url=url)

    with server.listen(access.host, port) as listener, contextlib.closing(Store(out / DATABASE)) as store:
        write_text((out / DATABASE).with_name(".gitignore"), "*\n")
        practice = Practice(store, client, chosen, out, written)
        with contextlib.suppress(KeyboardInterrupt):
            common.run(client, lambda: server.serve(practice, access, listener, ready))


@app.command()
def evaluate(
    solution: Annotated[Path, typer.Argument(metavar="SOLUTION", help="The file with your solution. It is never run.")],
    drill: Annotated[Path, typer.Option(metavar="FILE", help="A drill's file or folder, or a bundled drill's name.")],
    company: Annotated[
        str, typer.Option(metavar="NAME", help="The company that you are practising for.")
    ] = Position().company_name,
    role: Annotated[str, typer.Option(metavar="NAME", help="The role that you are practising for.")] = Position().role,
    model: flags.Model = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    cache_dir: flags.CacheDir = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write result.json, report.md and the feedback file under here.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Get feedback on one solution.

    It is also saved under docs/drills/feedbacks.

    Exit codes: 0 feedback at any score, 1 the solution tries to steer the evaluator, 2 bad usage, 3 inconclusive.

    Example: expertbank drill evaluate --drill rate-limiter my_solution.py
    """
    exercise, files = load_drill(drill), {str(solution): read_text(solution, MAX_SOLUTION_BYTES)}
    settings = _settings(model, max_cost)
    position = Position(company_name=_as_text(company, "--company"), role=_as_text(role, "--role"))
    client = common.model_client(settings, no_cache, cache_dir)
    result = common.run(client, lambda: evaluate_files(client, Model.parse(settings.model), exercise, files, position))
    try:
        if result.feedback:
            result.feedback_file_path = ((out or Path()) / save_feedback(out or Path(), result)).as_posix()
    finally:
        common.deliver(result, lambda: render(result), lambda console: terminal.show(result, console), as_json, out)
    raise typer.Exit(result.verdict.exit_code)


@app.command("list")
def list_drills(drills: DrillsFlag = None, as_json: flags.Json = False) -> None:
    """List the written drills. With --drills, this also checks your own.

    Example: expertbank drill list --drills drills
    """
    found = drills_in(drills) if drills else bundled_drills()
    if as_json:
        common.print_json("drills", drills={name: drill.model_dump() for name, drill in found.items()})
        return
    width = max(map(len, found))
    for name, drill in found.items():
        common.console().print(log_text(f"{name:{width}}  {drill.type:13}  {drill.title}"))


def _as_text(argument: str, flag: str) -> str:
    """Bytes that the locale cannot decode arrive as lone surrogates, which no request can carry."""
    return argument if argument.isprintable() else decode(os.fsencode(argument), flag)


def _settings(model: str | None, max_cost: float | None) -> Settings:
    settings = common.project_settings()
    patience = None if "patience" in settings.model_fields_set else PATIENCE_SECONDS
    return settings.overridden(model=model, max_cost=max_cost, patience=patience)
