"""Opening a text file in its encoding."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from dendrofit.errors import DataError

# Those of the languages whose column names are known. A table has too few words to choose well among all encodings.
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "gb18030"]
_EVIDENCE_BYTES = 2**22


@contextmanager
def opened(path: Path, encoding: str | None) -> Iterator[tuple[io.TextIOBase, list[str]]]:
    """The file with its line ends as they are, and a note if its encoding is a guess."""
    name = encoding or _encoding_of(path)
    is_certain = encoding or name == "ascii" or name.startswith("utf")
    guess = f"The text was read as {name}. If letters look wrong, name another with --encoding."
    try:
        "".encode(name)
    except LookupError as error:
        raise DataError(f"{path.name} cannot be read as {name}: {error}. Try another --encoding.") from error
    try:
        with path.open(encoding=name, newline="") as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file, [] if is_certain else [guess]
    except UnicodeError as error:
        raise DataError(f"{path.name} cannot be read as {name}: {error}. Try another --encoding.") from error


def decode(path: Path, encoding: str | None) -> tuple[str, list[str]]:
    with opened(path, encoding) as (file, notes):
        return file.read(), notes


def _encoding_of(path: Path) -> str:
    # Odd symbols are no fault in a table, so none rules an encoding out. Other text is hardly ever valid UTF-8.
    matches = charset_normalizer.from_bytes(_evidence(path), cp_isolation=ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda x: (x.encoding != "utf_8", x.chaos, ENCODINGS.index(x.encoding)), default=None)
    if match is None:
        raise DataError(
            f"{path.name} is not text in a known encoding. Name one with --encoding or, "
            "if it is a workbook or Parquet, end its name in .xlsx, .xls, .ods or .parquet."
        )
    return match.encoding


def _evidence(path: Path) -> bytes:
    """The first block of whole lines that is not plain ASCII, as a large file's only accent may be near its end."""
    with path.open("rb") as file:
        while block := file.read(_EVIDENCE_BYTES) + file.readline():
            if not block.isascii():
                return block + file.read(len(block) % 2 and file.peek()[:1] == b"\0")  # UTF-16 comes in pairs.
    return b""
