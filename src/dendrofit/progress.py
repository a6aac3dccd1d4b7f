"""How long work says where it is. The library never prints: a front end listens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[str], None]

COMPILING = "Compiling the numerical engine for this computer (first run only)"

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(activity: str) -> None:
    if listener := _listener.get():
        listener(activity)


def track[Item](activity: str, items: Sequence[Item]) -> Iterator[Item]:
    for number, item in enumerate(items, 1):
        report(f"{activity} ({number} of {len(items)})")
        yield item
