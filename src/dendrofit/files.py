"""Outputs that never replace an input, and appear whole or not at all."""

import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from dendrofit.errors import OutputError

Location = str | PathLike[str]


def check_outputs(outputs: Iterable[Location], inputs: Iterable[Location] = ()) -> None:
    """Refuse, before any work is done, outputs that would destroy a file or could not be written."""
    targets, sources = [Path(path) for path in outputs], [Path(path) for path in inputs]
    with _explaining(targets):
        for number, target in enumerate(targets):
            if any(_same_file(target, source) for source in sources):
                raise OutputError(f"{target} is also an input, and would be overwritten. Choose another name.")
            if any(_same_file(target, earlier) for earlier in targets[:number]):
                raise OutputError(f"Two results would both be written to {target}. Give each its own name.")
            if target.is_dir():
                raise OutputError(f"{target} is a folder. Give the name of a file in it.")
            if target.exists() and not target.is_file():
                raise OutputError(f"{target} is not an ordinary file. Choose another name.")
            if not target.parent.is_dir():
                raise OutputError(f"There is no folder {target.parent} for {target.name}. Create it first.")


@contextmanager
def staged(*paths: Location) -> Iterator[tuple[Path, ...]]:
    """Yield a draft for each path, with the same ending. The drafts replace the paths only if the block succeeds."""
    check_outputs(paths)
    named = [Path(path) for path in paths]
    targets = [path.resolve() for path in named]  # Write through a link, as opening it would.
    drafts = tuple(
        target.with_name(f".draft-{secrets.token_hex(8)}{path.suffix}")
        for path, target in zip(named, targets, strict=True)
    )
    try:
        with _explaining(named):
            for draft in drafts:
                draft.touch(exist_ok=False)  # A read-only folder fails now, not after the work.
            yield drafts
            for draft, target in zip(drafts, targets, strict=True):
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target)
    finally:
        for draft in drafts:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def output_folder(path: Location) -> Iterator[None]:
    """Make the folder if it is missing, and remove it again if nothing was written into it."""
    folder = Path(path)
    try:
        is_new = not folder.exists()
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another with -o.") from error
    try:
        yield
    finally:
        if is_new:
            with suppress(OSError):  # it is empty only after a failure
                folder.rmdir()


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


@contextmanager
def _explaining(targets: list[Path]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write {' and '.join(map(str, targets))}: {error.strerror or error}. "
            "Close the file if another program has it open, or choose another place."
        ) from error
