"""Inventories: read as foresters save them, and written back with nothing lost."""

from dendrofit.inventory.columns import Columns
from dendrofit.inventory.inventory import Inventory
from dendrofit.inventory.reading import read
from dendrofit.inventory.simulated import example
from dendrofit.inventory.writing import check_format, joined, write, write_table

__all__ = ["Columns", "Inventory", "check_format", "example", "joined", "read", "write", "write_table"]
