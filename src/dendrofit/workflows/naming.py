"""A specification in the file's own words, put into the standard names that the safeguards go by."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from dendrofit.equations.catalogue import is_formula
from dendrofit.equations.parser import renamed
from dendrofit.errors import ModelError
from dendrofit.inventory import Inventory
from dendrofit.models.parts import Factor

_COLUMN_FIELDS = ("response", "on", "time", "by", "column")
_LIST_FIELDS = ("inputs", "covariates")  # in which factor(name) makes numbers a category


def standardised[Specification](model: Specification, inventory: Inventory) -> Specification:
    """With `HT ~ a*DAP^b` by `Parcela` read as `height ~ a*dbh^b` by `plot`, in every part of the specification."""
    roles = {
        own: role
        for role, own in inventory.roles.items()
        if isinstance(own, str) and own not in inventory.roles and not _is_girth(inventory, role, own)
    }

    def standard(name: str) -> str:
        role = roles.get(name.strip(), name)
        if role != name and inventory.in_standard_units(role) != 1:
            raise ModelError(f"Models work in cm and m. Write {role!r}, which is {name!r} converted, in its place.")
        return role

    return _rewritten(model, lambda name, _: standard(name))


def columns_named(model: object) -> tuple[set[str], set[str]]:
    """Every name in a specification that could be a column's, and those of them that group rows."""
    found: dict[bool, set[str]] = {False: set(), True: set()}

    def note(name: str, field: str) -> str:
        found[field == "by"].add(name.strip())
        return name

    _rewritten(model, note)
    return found[False] | found[True], found[True]


def _rewritten[Specification](model: Specification, rename: Callable[[str, str], str]) -> Specification:
    """`rename` takes a name and the field that holds it."""

    def walk(value: Any, field: str) -> Any:
        if isinstance(value, str):
            if field == "equation" and is_formula(value):
                return renamed(value, lambda name: rename(name, field))
            if field in _LIST_FIELDS and (factor := re.fullmatch(r"factor\((.+)\)", value)):
                return Factor(rename(factor[1], field))
            if field == "by":
                return "/".join(rename(name, field) for name in value.split("/"))
            return rename(value, field) if field in _COLUMN_FIELDS + _LIST_FIELDS else value
        if isinstance(value, Mapping):
            return {key: walk(each, field) for key, each in value.items()}
        if type(value) in (list, tuple):
            return type(value)(walk(each, field) for each in value)
        if is_dataclass(value) and not isinstance(value, type) and type(value).__module__.startswith("dendrofit."):
            own = {x.name: getattr(value, x.name) for x in fields(value) if x.init and x.name != "regressor"}
            changes = {name: new for name, old in own.items() if (new := walk(old, name)) is not old and new != old}
            return replace(value, **changes) if changes else value
        return value

    return walk(model, "")


def _is_girth(inventory: Inventory, role: str, own: str) -> bool:
    """A girth is another quantity, and an equation in it stays as it is."""
    if role != "dbh":
        return False
    return bool((inventory[own] * inventory.in_standard_units("dbh") / inventory["dbh"]).median() > 3)
