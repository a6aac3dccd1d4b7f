"""Groups' labels, packed so that a million can be matched, joined or sorted without a Python object for each."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dendrofit.arrays import Ints

type Key = tuple[str, ...]  # a group's label in each of the columns that define it

_END = b"\xff"  # follows each label, and occurs in no UTF-8
_BYTES = pa.large_binary()
_NOTHING, _ENDING = pa.scalar(b"", _BYTES), pa.scalar(_END, _BYTES)


class Keys:
    """Several keys. Most groupings are used only for their codes, so nothing is packed or unpacked until it is read."""

    def __init__(self, size: int, pack: Callable[[], pa.Array]) -> None:
        self._size, self._pack = size, pack

    @staticmethod
    def of(keys: Keys | Iterable[Key]) -> Keys:
        if isinstance(keys, Keys):
            return keys
        listed = list(keys)
        return Keys(len(listed), partial(_packed_tuples, listed))

    @staticmethod
    def of_labels(labels: pa.Array | Ints) -> Keys:
        """Keys of one label each."""
        return Keys(len(labels), partial(_packed_labels, labels))

    @cached_property
    def _packed(self) -> pa.Array:
        return self._pack()

    @cached_property
    def tuples(self) -> list[Key]:
        end = _END.decode(errors="surrogateescape")
        return [tuple(key.decode(errors="surrogateescape").split(end)[:-1]) for key in self._packed.to_pylist()]

    def __len__(self) -> int:
        return self._size

    def __add__(self, more: Keys | Iterable[Key]) -> Keys:
        more = Keys.of(more)
        return Keys(len(self) + len(more), partial(pa.concat_arrays, [self._packed, more._packed]))

    def take(self, chosen: Ints) -> Keys:
        return Keys(len(chosen), partial(self._packed_at, chosen))

    def _packed_at(self, chosen: Ints) -> pa.Array:
        return self._packed.take(chosen)

    def joined(self, inner: Keys) -> Keys:
        """Each key, followed by the labels of its fellow in `inner`."""
        return Keys(len(self), partial(self._packed_with, inner))

    def _packed_with(self, inner: Keys) -> pa.Array:
        return pc.binary_join_element_wise(self._packed, inner._packed, _NOTHING)

    def first_labels(self) -> Keys:
        return Keys.of_labels(pc.list_element(pc.split_pattern(self._packed, _END, max_splits=1), 0))

    def distinct(self) -> tuple[Ints, Keys]:
        """Each key's position among the distinct ones, and those, in order of appearance."""
        found = self._packed.dictionary_encode()
        return as_codes(found.indices), Keys(len(found.dictionary), partial(pa.concat_arrays, [found.dictionary]))

    def among(self, known: Keys | Iterable[Key]) -> Ints:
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


def _packed_labels(labels: pa.Array | Ints) -> pa.Array:
    text = labels if isinstance(labels, pa.Array) else pa.array(labels).cast(pa.large_string())
    return pc.binary_join_element_wise(text.cast(_BYTES), _NOTHING, _ENDING)


def _packed_tuples(keys: list[Key]) -> pa.Array:
    lists = pa.array(keys, pa.large_list(_BYTES))
    return pc.binary_join(pa.LargeListArray.from_arrays(lists.offsets, _packed_labels(lists.values)), _NOTHING)


def as_codes(indices: pa.Array) -> Ints:
    """With -1 for a null."""
    return np.asarray((indices.fill_null(-1) if indices.null_count else indices).to_numpy(), dtype=np.int64)
