"""Which columns play which role."""

from collections.abc import Sequence

from dendrofit.errors import DataError
from dendrofit.inventory.columns import ROLES, STAND_VALUES, Columns, flag, quoted
from dendrofit.inventory.names import meaning_of, words

# Two names for one species, or two numbers for one tree, group the trees alike: either will do.
INTERCHANGEABLE = ("tree", "species")


def assign_roles(
    header: list[str], options: Columns, notes: list[str], sought: Sequence[str] = ROLES
) -> dict[str, list[str]]:
    """The columns of each role: those that were named, else the one with the surest usual name."""
    roles = {role: find_columns(names, header, role) for role, names in options.named().items()}
    free = [name for name in header if not any(name in names for names in roles.values())]
    # A ring's year is when the wood grew, not when the plot was visited.
    has_rings = any(map(is_ring_width, header))
    for role in sought:
        if role == "visit" and has_rings:
            continue
        has_diameter = role in ("dbh", "girth") and ("dbh" in roles or "girth" in roles)
        if role not in roles and not has_diameter and (name := _surest(candidates(free, role), role, notes)):
            roles[role] = [name]
    return {role: roles[role] for role in ROLES if role in roles}


def is_ring_width(name: str) -> bool:
    return words(name)[:2] == ["ring", "width"]


def candidates(header: list[str], role: str) -> dict[str, int]:
    """The columns with a usual name for this role, and the rank of each."""
    return {name: meaning.rank for name in header if (meaning := meaning_of(name)) and meaning.role == role}


def _surest(ranks: dict[str, int], role: str, notes: list[str]) -> str | None:
    best = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    if not best:
        return None
    if len(best) > 1 and role not in INTERCHANGEABLE:
        doubt = f"Columns {quoted(best, ' and ')} could each be the {role}"
        if role not in STAND_VALUES:
            raise DataError(f"{doubt}. Choose one with {flag(role)}.")
        notes.append(f"{doubt}, so none was taken. Choose one with {flag(role)}.")
        return None
    if others := [name for name in ranks if name != best[0]]:
        notes.append(f"The {role} is column {best[0]!r}, not {quoted(others, ' or ')}; {flag(role)} changes that.")
    return best[0]


def find_columns(names: list[str], header: list[str], role: str) -> list[str]:
    if role in ("plot", "status", "join_on"):
        names = [part for name in names for part in ([name] if name in header else name.split(","))]
    elif len(names) > 1:
        raise DataError(f"{flag(role)} takes one column, not {quoted(names, ' and ')}.")
    return [_find(name, header, role) for name in names]


def _find(name: str, header: list[str], role: str) -> str:
    matches = [name] if name in header else [column for column in header if words(column) == words(name)]
    if len(matches) != 1:
        raise DataError(f"There is no column {name!r} for {flag(role)}. The columns are {quoted(header)}.")
    return matches[0]
