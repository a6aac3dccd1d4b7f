"""Outputs that never replace an input, and appear whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from dendrofit.errors import DendrofitError, OutputError

type Location = str | PathLike[str]

PARQUET = (".parquet", ".pq")
TABLES = (".csv", ".tsv", *PARQUET)  # the files that a folder of trees consists of
_DRAFT = ".draft-"
_REMEDIES = {
    errno.ENOSPC: "The disk is full. Free some space, or choose another disk.",
    errno.EDQUOT: "Your share of the disk is used up. Free some space, or choose another disk.",
    errno.EFBIG: "The file is larger than this disk or account allows. Choose another disk, or raise the limit.",
    errno.EROFS: "The disk is read-only. Choose another place.",
    errno.ENAMETOOLONG: "The name is too long. Choose a shorter one.",
}


def check_outputs(outputs: Iterable[Location], inputs: Iterable[Location] = ()) -> None:
    """Refuse, before any work is done, outputs that would destroy a file, spoil a folder or could not be written."""
    targets, sources = ([Path(path).expanduser() for path in paths] for paths in (outputs, inputs))
    with _explaining(targets):
        folders = [source for source in sources if source.is_dir()]
        for number, target in enumerate(targets):
            if any(_same_file(target, source) for source in sources):
                raise OutputError(f"{target} is also an input, and would be overwritten. Choose another name.")
            if target.suffix.lower() in TABLES and any(_same_file(target.parent, folder) for folder in folders):
                raise OutputError(
                    f"{target} is in a folder that is an input, and would be read as part of it next time. "
                    "Write it outside that folder."
                )
            if any(_same_file(target, earlier) for earlier in targets[:number]):
                raise OutputError(f"Two results would both be written to {target}. Give each its own name.")
            if target.is_dir():
                raise OutputError(f"{target} is a folder. Give the name of a file in it.")
            if target.exists() and not target.is_file():
                raise OutputError(f"{target} is not an ordinary file. Choose another name.")
            if not target.parent.is_dir():
                raise OutputError(f"There is no folder {target.parent} for {target.name}. Create it first.")
            if not os.access(target.resolve().parent, os.W_OK):
                raise OutputError(f"Cannot write {target}: its folder is read-only. Choose another place.")


@contextmanager
def staged(*paths: Location) -> Iterator[tuple[Path, ...]]:
    """Yield a draft for each path, with the same ending. The drafts replace the paths only if the block succeeds."""
    check_outputs(paths)
    named = [Path(path).expanduser() for path in paths]
    targets = [path.resolve() for path in named]  # Write through a link, as opening it would.
    drafts = tuple(
        target.with_name(f"{_DRAFT}{secrets.token_hex(8)}{path.suffix}")
        for path, target in zip(named, targets, strict=True)
    )
    try:
        with _explaining(named):
            for draft in drafts:
                draft.touch(exist_ok=False)  # A read-only folder fails now, not after the work.
            yield drafts
            _replace_all(list(zip(drafts, targets, strict=True)))
    finally:
        for draft in drafts:
            with suppress(OSError):
                draft.unlink()


def _replace_all(moves: list[tuple[Path, Path]]) -> None:
    """Old files wait aside until the last draft is in place, so that a failure midway mixes no old results with new."""
    spares = {draft: draft.with_name(f"{draft.name}.old") for draft, _ in moves[:-1]}
    try:
        for draft, target in moves:
            if target.exists():
                shutil.copymode(target, draft)
                if draft in spares:
                    target.replace(spares[draft])
            draft.replace(target)
    finally:
        for draft, target in moves[:-1]:
            if not moves[-1][0].exists():
                spares[draft].unlink(missing_ok=True)
            elif spares[draft].exists():
                spares[draft].replace(target)
            elif not draft.exists():
                target.unlink()


@contextmanager
def output_folder(path: Location) -> Iterator[None]:
    """Make the folder if it is missing, and remove it again if nothing was written into it."""
    folder = Path(path)
    try:
        is_new = not folder.exists()
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot make the folder {folder}: {explained(error, 'Choose another with -o.')}") from error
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


def explained(error: OSError, remedy: str) -> str:
    """The cause and the remedy, which is `remedy` unless the cause has one of its own."""
    return _REMEDIES.get(error.errno or 0) or f"{error.strerror or error}. {remedy}"


@contextmanager
def _explaining(targets: list[Path]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (cause := _system_error(error)) is None:
            raise
        names = " and ".join(map(str, targets)) if len(targets) < 3 else f"{targets[0]} and the files that go with it"
        remedy = "Close the file if another program has it open, or choose another place."
        raise OutputError(f"Cannot write {names}: {explained(cause, remedy)}") from cause


def _system_error(error: BaseException | None) -> OSError | None:
    """It may be wrapped: by the library for a format, or by a `staged` within, which knows only a draft's name."""
    if error is None or isinstance(error, OSError):
        return error
    if isinstance(error, DendrofitError) and _DRAFT not in str(error):
        return None
    return _system_error(error.__cause__ or error.__context__)
