"""A column as a reader knows it: by a plain name, in the file's unit."""

from dendrofit.inventory.inventory import Inventory


def plain_name(column: str) -> str:
    return "diameter" if column == "dbh" else column


def unit_of(inventory: Inventory, column: str) -> str:
    """Empty unless the column is the diameter or the height."""
    return {"dbh": inventory.dbh_unit, "height": inventory.height_unit}.get(column, "")


def caption(inventory: Inventory, column: str, pattern: str = "{}") -> str:
    """Such as "predicted height (ft)", from the pattern "predicted {}"."""
    words = pattern.format(plain_name(column))
    return f"{words} ({unit})" if (unit := unit_of(inventory, column)) else words
