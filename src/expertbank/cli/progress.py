"""Showing how far the sampling is: a bar on a terminal, and in a log a line now and then."""

import contextlib
import sys
from collections.abc import Awaitable, Callable, Iterator

from expertbank.cli import common
from expertbank.llm.client import ModelClient
from expertbank.review.sampling import Progress


def run_with_progress(client: ModelClient, work: Callable[[Progress], Awaitable[common.Done]]) -> common.Done:
    with _bar() if sys.stderr.isatty() else contextlib.nullcontext(_lines()) as progress:
        return common.run(client, lambda: work(progress))


def _lines() -> Progress:
    told = 0

    def tell(done: int, asked: int) -> None:
        nonlocal told
        if done - told >= max(20, asked / 5):
            told = done
            common.tell(f"Sampling: {done} of {asked}")

    return tell


@contextlib.contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress

    from expertbank.cli.screen import console

    columns = ("Sampling", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        # A bar that reaches its total stops its clock, and another round may follow.
        yield lambda done, asked: bar.update(task, completed=done, total=asked + (done == asked) / 2)
