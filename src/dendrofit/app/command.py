"""The command line that repeats a run."""

import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from dendrofit.inventory.columns import flag, texts


def command(name: str, files: Sequence[Path], options: Mapping[str, object]) -> str:
    """For the folder that holds the user's `files`. `options` are named as the library's keywords are."""
    words = ["dendrofit", name, *(f"./{file.name}" if file.name.startswith("-") else file.name for file in files)]
    for keyword, value in options.items():
        if values := texts(value):
            words += ["-o" if keyword == "output" else flag(keyword), ",".join(values)]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    # Command Prompt and PowerShell share no way to escape these signs, so each becomes a harmless stand-in.
    return word if re.fullmatch(r"[\w./-]+", word) else '"' + re.sub(r'["“”„$`%!\r\n]', "?", word) + '"'
