"""What can be judged only from many trees, such as a file's units."""

from collections.abc import Callable
from typing import Any


class Judgements(dict[str, Any]):
    """The first answer to each question stands, so every part of a large file is read as its sample was."""

    def of[Answer](self, question: str, judge: Callable[[], Answer]) -> Answer:
        if question not in self:
            self[question] = judge()
        return self[question]
