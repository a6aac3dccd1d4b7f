"""The equations that a user wants summed over trees, such as volume and biomass."""

import difflib
from collections.abc import Mapping

from dendrofit.equations.expression import Expression, call, names, substitute
from dendrofit.equations.parser import parse
from dendrofit.errors import DataError, ModelError
from dendrofit.inventory import Inventory
from dendrofit.inventory.columns import quoted
from dendrofit.inventory.table import numbers

BUILT_IN = ("stems", "basal_area")


def parsed_totals(totals: Mapping[str, str]) -> dict[str, Expression]:
    if not isinstance(totals, Mapping) or not all(
        isinstance(x, str) and x.strip() for x in (*totals, *totals.values())
    ):
        raise ModelError("Give each total a name and a formula, as in {'volume': '0.00004*dbh^2*height'}.")
    if taken := [name for name in BUILT_IN if name in totals]:
        raise ModelError(f"The summaries already have {taken[0]!r}. Give your total another name.")
    return {name: parse(formula) for name, formula in totals.items()}


def totals_for(inventory: Inventory, totals: Mapping[str, str]) -> dict[str, Expression]:
    """Each formula in terms of `height`, in metres, and of numeric columns that the inventory has."""
    # The file's own name for the height means the filled height too, in the file's unit, as its other columns are.
    own = inventory.roles.get("height", "height")
    in_own_unit = call("/", "height", inventory.metres_per_height_unit)
    alias = {own: in_own_unit} if isinstance(own, str) and own not in (*inventory.roles, "height") else {}
    expressions = {name: substitute(formula, alias) for name, formula in parsed_totals(totals).items()}
    for name, expression in expressions.items():
        for column in columns_of(expression):
            require_column(inventory, column, f"the total {name!r}")
            numbers(inventory.trees, column)
    return expressions


def columns_of(expression: Expression) -> list[str]:
    return [name for name in names(expression) if name != "height"]


def require_column(inventory: Inventory, name: str, purpose: str) -> None:
    if name not in inventory:
        known = {str(column).casefold(): column for column in inventory.trees}
        near = difflib.get_close_matches(name.casefold(), known, 1, cutoff=0.6)
        remedy = f"Did you mean {known[near[0]]!r}?" if near else f"The columns are {quoted(inventory.trees)}."
        raise DataError(f"There is no column {name!r} for {purpose}. {remedy}")
