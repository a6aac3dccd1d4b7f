"""Self-contained HTML reports of result objects, and the figures in them."""

from dendrofit.reporting.imputation import imputation_report

__all__ = ["imputation_report"]
