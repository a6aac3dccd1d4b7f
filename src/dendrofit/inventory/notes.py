"""Notes that count rows, so that those on the parts of a large file add up to the note on the whole."""

from collections.abc import Iterable, Sequence
from typing import Any, Self, SupportsInt

from dendrofit.arrays import Ints
from dendrofit.inventory.columns import MOST_LISTED


class Counted(str):
    """`template` may name the {count}, the {first} of the `rows`, a few {rows}, {trees_were} and any `fields`."""

    parts: tuple[str, int, tuple[int, ...], dict[str, str]]

    def __new__(cls, template: str, count: SupportsInt, rows: Sequence[int] | Ints = (), **fields: str) -> Self:
        count, rows = int(count), tuple(map(int, rows[:MOST_LISTED]))
        words = {
            "count": f"{count:,}",
            "first": rows[0] if rows else None,
            "rows": f"row{'s' * (count != 1)} {', '.join(map(str, rows))}{', ...' * (count > len(rows))}",
            "trees_were": "tree was" if count == 1 else "trees were",
        }
        note = super().__new__(cls, template.format(**words, **fields))
        note.parts = template, count, rows, fields
        return note

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, str]]:
        return self.parts[:3], self.parts[3]


def added_up(notes: Iterable[str]) -> list[str]:
    """Each note once, with the counts of like ones summed."""
    found: dict[object, str] = {}
    for note in notes:
        if not isinstance(note, Counted):
            found[note] = note
            continue
        template, count, rows, fields = note.parts
        if isinstance(earlier := found.get(key := (template, *fields.items())), Counted):
            count, rows = count + earlier.parts[1], tuple(sorted(rows + earlier.parts[2]))
        found[key] = Counted(template, count, rows, **fields)
    return list(found.values())
