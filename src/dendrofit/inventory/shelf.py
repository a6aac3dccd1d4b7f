"""Pieces of a table that is too large for memory, kept in a file until they are wanted."""

import os
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa

from dendrofit.arrays import Ints
from dendrofit.inventory.table import runs

_CODEC = pa.Codec("lz4")


class Shelf:
    """Rows under whole-number keys. The file has no name, so nothing is left however the program ends."""

    def __init__(self, folder: Path) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._pieces: dict[int, list[tuple[int, int, int]]] = defaultdict(list)  # start, packed size and size
        self._schema = pa.schema([])

    def put(self, table: pa.Table, keys: Ints) -> None:
        """Each row under its key. All tables have the same columns."""
        if (keys[1:] < keys[:-1]).any():
            order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
            table, keys = table.take(order), keys[order]
        (rows,), self._schema = table.combine_chunks().to_batches(), table.schema
        for start, end in pairwise(runs(keys).tolist()):
            plain = rows.slice(start, end - start).serialize()
            packed = _CODEC.compress(plain)
            self._pieces[int(keys[start])].append((self._file.seek(0, os.SEEK_END), packed.size, plain.size))
            self._file.write(packed)

    def get(self, key: int) -> pa.Table:
        """In the order in which they were put."""
        batches = []
        for start, packed, size in self._pieces[key]:
            self._file.seek(start)
            batches.append(pa.ipc.read_record_batch(_CODEC.decompress(self._file.read(packed), size), self._schema))
        return pa.Table.from_batches(batches, self._schema).combine_chunks()

    def close(self) -> None:
        # Closing flushes, which fails again on a full disk, and nobody wants the content.
        with suppress(OSError):
            self._file.close()
