"""The fields that correct how a file is read. Each is a reading option of the command."""

from collections.abc import Mapping

from htmltools import TagList
from shiny import ui

from dendrofit.app.pieces import fields, folded
from dendrofit.app.preview import Preview
from dendrofit.inventory.columns import DBH_UNITS, HEIGHT_UNITS

_MAIN = {
    "dbh": "Diameter",
    "dbh_unit": "Diameter unit",
    "height": "Height",
    "height_unit": "Height unit",
    "plot": "Plot",
    "species": "Species",
}
_FURTHER = {
    "girth": "Girth, for diameter",
    "tree": "Tree number",
    "visit": "Visit or year",
    "age": "Age",
    "plot_area": "Plot area",
    "expansion": "Trees per hectare",
    "dominant_height": "Dominant height",
    "lat": "Latitude",
    "lon": "Longitude",
    "status": "Dead or broken",
}
_TYPED = {
    "status_codes": ("Status codes", "2=dead,B=broken"),
    "missing": ("Codes for no value", "0,-1"),
    "sheet": ("Sheet", "name or number"),
    "encoding": ("Encoding", "cp1252"),
}
_UNITS = {"dbh_unit": DBH_UNITS, "height_unit": HEIGHT_UNITS}
NAMES = (*_MAIN, *_FURTHER, *_TYPED)


def reading_fields() -> TagList:
    main, further = ([ui.input_select(name, label, []) for name, label in x.items()] for x in (_MAIN, _FURTHER))
    typed = [ui.input_text(name, label, placeholder=hint, update_on="blur") for name, (label, hint) in _TYPED.items()]
    return TagList(fields(*main), folded("More columns and settings", fields(*further, *typed)))


def clear_fields() -> None:
    for name in _MAIN | _FURTHER:
        ui.update_select(name, choices={"": ""}, selected="")
    for name in _TYPED:
        ui.update_text(name, value="")


def offer_choices(seen: Preview, reading: Mapping[str, str]) -> None:
    """Each list starts with what was recognised, which needs no option."""
    for name in _MAIN | _FURTHER:
        choices = [*_UNITS.get(name, seen.header), *["none"] * (name == "status")]
        is_open = name in reading or name == "girth" or seen.error
        first = "automatic" if is_open else seen.recognised.get(name, "not found")
        ui.update_select(name, choices={"": first} | {x: x for x in choices}, selected=reading.get(name, ""))
