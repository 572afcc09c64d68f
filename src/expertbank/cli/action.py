"""`expertbank action`."""

import os

import typer

from expertbank.cli.common import command_app

app = command_app()


@app.command()
def action() -> None:
    """Run as a step of a GitHub workflow. This is the image's entry point.

    It reads the event and the INPUT_ variables that the runner sets. `expertbank init` writes such a workflow.

    Example: env INPUT_MODE=review INPUT_PR-NUMBER=12 expertbank action
    """
    from expertbank.action.main import main

    raise typer.Exit(main(os.environ))
