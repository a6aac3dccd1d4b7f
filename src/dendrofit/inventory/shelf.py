"""Pieces of a table that is too large for memory, kept in a file until they are wanted."""

import os
import threading
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dendrofit.arrays import Ints
from dendrofit.inventory.table import runs

_CODEC = pa.Codec("lz4")


class Packed(NamedTuple):
    """Rows that are ready for a shelf. Packing is the slow part, so it is kept apart, for threads to share."""

    schema: pa.Schema
    pieces: list[tuple[int, pa.Buffer, int]]  # key, content and unpacked size


def packed(table: pa.Table, keys: Ints) -> Packed:
    """Each row under its key."""
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
        table, keys = table.take(order), keys[order]
    (rows,), pieces = table.combine_chunks().to_batches(), []
    for start, end in pairwise(runs(keys).tolist()):
        plain = rows.slice(start, end - start).serialize()
        pieces.append((int(keys[start]), _CODEC.compress(plain), plain.size))
    return Packed(table.schema, pieces)


class Shelf:
    """Rows under whole-number keys. The file has no name, so nothing is left however the program ends."""

    def __init__(self, folder: Path) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._pieces: dict[int, list[tuple[int, int, int]]] = defaultdict(list)  # start, packed size and size
        self._schema, self._reading = pa.schema([]), threading.Lock()

    def put(self, rows: Packed) -> None:
        """All rows on a shelf have the same columns."""
        self._schema = rows.schema
        for key, content, size in rows.pieces:
            self._pieces[key].append((self._file.seek(0, os.SEEK_END), content.size, size))
            self._file.write(content)

    def get(self, key: int) -> pa.Table:
        """In the order in which they were put. Several threads may get at once."""
        batches = []
        for start, length, size in self._pieces[key]:
            with self._reading:
                self._file.seek(start)
                content = self._file.read(length)
            batches.append(pa.ipc.read_record_batch(_CODEC.decompress(content, size), self._schema))
        return pa.Table.from_batches(batches, self._schema).combine_chunks()

    def close(self) -> None:
        # Closing flushes, which fails again on a full disk, and nobody wants the content.
        with suppress(OSError):
            self._file.close()
