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


def listed_columns(inventory: Inventory) -> str:
    """Such as "Columns: dbh = DAP (cm), plot."."""

    def described(role: str) -> str:
        name, unit = "+".join(inventory.columns_of(role)), unit_of(inventory, role)
        return role + f" = {name}" * (name != role) + f" ({unit})" * bool(unit)

    return f"Columns: {', '.join(map(described, inventory.roles)) or 'none recognised'}."
