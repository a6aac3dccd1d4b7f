"""Whole jobs, from an inventory to a result object. Every front end calls these."""
