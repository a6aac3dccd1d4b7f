"""The files of one browser tab."""

import os
import re
import shutil
import tempfile
from pathlib import Path, PureWindowsPath

from shiny.types import FileInfo

from dendrofit.errors import DataError


class Storage:
    """A private temporary folder. Each upload and each run has its own within it, so that names never clash."""

    def __init__(self) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="dendrofit-"))

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._root))

    def keep(self, upload: FileInfo) -> Path:
        """The upload under the user's name for it, which messages and reports show."""
        name = PureWindowsPath(upload["name"]).name  # it splits at either kind of slash
        try:
            return Path(upload["datapath"]).rename(self.folder() / name)
        except (OSError, ValueError) as error:
            raise DataError(f"Cannot keep a file called {name!r}. Rename it, and try again.") from error

    def without_folders(self, message: str) -> str:
        """A message as the command would give it, beside the user's own file."""
        return re.sub(re.escape(f"{self._root}{os.sep}") + r"\w+[\\/]", "", message)

    def delete(self, folder: Path | None = None) -> None:
        """One folder, or else all."""
        shutil.rmtree(folder or self._root, ignore_errors=True)
