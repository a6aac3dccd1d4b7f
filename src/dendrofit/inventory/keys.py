"""Groups' labels, packed so that a million can be matched, joined or sorted without a Python object for each."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dendrofit.arrays import Ints

Key: TypeAlias = tuple[str, ...]  # a group's label in each of the columns that define it

_END = b"\xff"  # follows each label, and occurs in no UTF-8
_BYTES = pa.large_binary()
_NOTHING, _ENDING = pa.scalar(b"", _BYTES), pa.scalar(_END, _BYTES)


class Keys:
    """Several keys. Their `tuples` are made only when they are asked for."""

    def __init__(self, packed: pa.Array) -> None:
        self._packed = packed

    @staticmethod
    def of(keys: "Keys | Iterable[Key]") -> "Keys":
        if isinstance(keys, Keys):
            return keys
        lists = pa.array(keys if isinstance(keys, list) else list(keys), pa.large_list(_BYTES))
        ended = pa.LargeListArray.from_arrays(lists.offsets, Keys.of_labels(lists.values)._packed)
        return Keys(pc.binary_join(ended, _NOTHING))

    @staticmethod
    def of_labels(labels: pa.Array) -> "Keys":
        """Keys of one label each."""
        return Keys(pc.binary_join_element_wise(labels.cast(_BYTES), _NOTHING, _ENDING))

    @cached_property
    def tuples(self) -> list[Key]:
        end = _END.decode(errors="surrogateescape")
        return [tuple(key.decode(errors="surrogateescape").split(end)[:-1]) for key in self._packed.to_pylist()]

    def __len__(self) -> int:
        return len(self._packed)

    def __add__(self, more: Iterable[Key]) -> "Keys":
        return Keys(pa.concat_arrays([self._packed, Keys.of(more)._packed]))

    def take(self, chosen: Ints | Sequence[int]) -> "Keys":
        return Keys(self._packed.take(np.asarray(chosen, dtype=np.int64)))

    def joined(self, inner: "Keys") -> "Keys":
        """Each key, followed by the labels of its fellow in `inner`."""
        return Keys(pc.binary_join_element_wise(self._packed, inner._packed, _NOTHING))

    def first_labels(self) -> "Keys":
        return Keys.of_labels(pc.list_element(pc.split_pattern(self._packed, _END, max_splits=1), 0))

    def distinct(self) -> tuple[Ints, "Keys"]:
        """Each key's position among the distinct ones, and those, in order of appearance."""
        found = self._packed.dictionary_encode()
        return as_codes(found.indices), Keys(found.dictionary)

    def among(self, known: "Keys | Iterable[Key]") -> Ints:
        """The last position in `known` of each of these distinct keys, or -1."""
        positions = np.full(len(self) + 1, -1)
        if len(self) and len(others := Keys.of(known)):
            positions[as_codes(pc.index_in(others._packed, self._packed))] = np.arange(len(others))
        return positions[:-1]

    def ranks(self) -> Ints:
        """Each key's position in sorted order."""
        ranks = np.empty(len(self), dtype=np.int64)
        ranks[pc.sort_indices(pc.replace_substring(self._packed, _END, b"\0")).to_numpy()] = np.arange(len(self))
        return ranks


def as_codes(indices: pa.Array) -> Ints:
    """With -1 for a null."""
    return np.asarray((indices.fill_null(-1) if indices.null_count else indices).to_numpy(), dtype=np.int64)
