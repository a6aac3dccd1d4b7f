"""Self-contained HTML reports of result objects, and the figures in them."""

from dendrofit.reporting.comparison import comparison_report, design_report
from dendrofit.reporting.imputation import imputation_report

__all__ = ["comparison_report", "design_report", "imputation_report"]
