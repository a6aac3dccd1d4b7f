"""What searches, comparisons and studies share: they show progress, can use a cluster, and resume if interrupted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from dendrofit.cli.status import say, showing_progress
from dendrofit.errors import ModelError
from dendrofit.files import check_outputs, output_folder
lazy from dendrofit.journal import resuming
lazy from dendrofit.parallel import cluster

Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder for the report and tables.", metavar="DIR")]


@contextmanager
def long_run(journal: Path, address: str | None, workers: int | None) -> Iterator[None]:
    if workers is not None and workers < 1:
        raise ModelError("--workers is at least 1.")
    if workers is not None and address is not None:
        raise ModelError("--workers counts this computer's processes, so it has no use with --cluster. Leave it out.")
    with _resuming(journal), showing_progress(), cluster(address):
        yield


@contextmanager
def long_run_into(
    folder: Path, outputs: Sequence[Path], inputs: Sequence[Path], address: str | None, workers: int | None
) -> Iterator[None]:
    """The `outputs` are checked before any work. A failure leaves no new folder, unless it holds finished jobs."""
    with output_folder(folder):
        check_outputs(outputs, inputs)
        with long_run(folder / "dendrofit.resume", address, workers):
            yield


@contextmanager
def _resuming(folder: Path) -> Iterator[None]:
    journal = None
    try:
        with resuming(folder) as journal:
            if earlier := len(journal.files()):
                say(f"Resuming from the finished jobs in {folder} ({earlier:,}).")
            yield
    except BaseException:
        if journal and (kept := len(journal.files())):
            say(f"The finished jobs ({kept:,}) are kept in {folder}. Run the same command again to resume.")
        raise
    if earlier:
        others = " The rest were damaged, or came from other trees, settings or versions." * (journal.reused < earlier)
        say(f"Resumed, reusing {min(journal.reused, earlier):,} of {earlier:,} finished jobs.{others}")
