"""Threads for whole tasks, and not within their linear algebra."""

from collections.abc import Callable, Iterator, Sequence

from dendrofit.pools import Item, Result, on_threads, one_thread

__all__ = ["one_thread", "threaded"]


def threaded(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Each item's result, in order. Only a few are worked ahead, so memory stays bounded."""
    return on_threads(function, zip(items), 1 if len(items) < 2 else None)
