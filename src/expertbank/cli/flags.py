"""The flags that commands share, so that each has one name and one meaning."""

from pathlib import Path
from typing import Annotated

from typer import Option

from expertbank.llm.client import ClientOptions
from expertbank.llm.models import DEFAULT_MODEL

Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        help=f"PROVIDER:ID, such as openai:gpt-5.6. By default the settings' model, else {DEFAULT_MODEL}.",
    ),
]
JudgeModel = Annotated[
    str | None, Option("--judge-model", metavar="MODEL", help="The judge. By default the model that answers.")
]
MaxCost = Annotated[
    float | None,
    Option(
        "--max-cost",
        metavar="USD",
        min=0,
        help=f"The most to spend. By default the settings' limit, else {ClientOptions.max_cost:g}.",
    ),
]
Concurrency = Annotated[
    int | None, Option("--concurrency", metavar="N", min=1, max=1000, help="The most calls in flight.")
]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor keep replies on disk.")]
CacheDir = Annotated[Path | None, Option("--cache-dir", metavar="DIR", help="Where replies are kept.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, alone on stdout.")]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="Save result.json and the reports here.")]
Base = Annotated[
    str | None,
    Option("--base", metavar="REF", help="Compare from the merge base with this. By default the main branch."),
]
Expert = Annotated[str | None, Option("--expert", metavar="DOMAIN", help="Use this expert, whatever is detected.")]
