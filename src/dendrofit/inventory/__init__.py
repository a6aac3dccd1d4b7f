"""Inventories: read as foresters save them, and written back with nothing lost."""

from dendrofit.inventory.columns import DIAMETER_VARIABLES, Columns
from dendrofit.inventory.inventory import Inventory
from dendrofit.inventory.reading import read
from dendrofit.inventory.simulated import example
from dendrofit.inventory.stand import diameter_variables, dominant_weights, tree_weights
from dendrofit.inventory.table import plot_codes
from dendrofit.inventory.writing import check_format, joined, write, write_table

__all__ = [
    "DIAMETER_VARIABLES",
    "Columns",
    "Inventory",
    "check_format",
    "diameter_variables",
    "dominant_weights",
    "example",
    "joined",
    "plot_codes",
    "read",
    "tree_weights",
    "write",
    "write_table",
]
