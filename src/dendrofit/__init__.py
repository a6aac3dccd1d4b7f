"""Forest biometrics: fill in tree heights and model growth, with honest errors."""

from dendrofit.version import __version__ as __version__

# The public names load on first use, so that `dendrofit --help` waits for no numerical library.
lazy from dendrofit import studies
lazy from dendrofit.errors import (
    ClusterError,
    DataError,
    DendrofitError,
    FitError,
    ModelError,
    OutputError,
    ServiceError,
)
lazy from dendrofit.evaluation.criteria import by_class, criteria, diameter_classes, relative_error_classes
lazy from dendrofit.evaluation.equivalence import equivalence_test
lazy from dendrofit.evaluation.ranks import relative_ranks
lazy from dendrofit.evaluation.selection import Select, SelectedFit
lazy from dendrofit.evaluation.significance import identity_test, paired_t_test, rmse_difference
lazy from dendrofit.inventory import Inventory, example, read
lazy from dendrofit.journal import resuming
lazy from dendrofit.models.correction import CorrectionFactor
lazy from dendrofit.models.curve import Curve
lazy from dendrofit.models.curve_fit import CurveFit
lazy from dendrofit.models.export import export
lazy from dendrofit.models.external import External
lazy from dendrofit.models.likelihood_ratio import likelihood_ratio
lazy from dendrofit.models.many import fit_many
lazy from dendrofit.models.model_file import load
lazy from dendrofit.models.network import Network
lazy from dendrofit.models.network_fit import NetworkFit
lazy from dendrofit.models.parts import AR1, ARMA11, CompoundSymmetry, ConstantPower, Exponential, Factor, Power, Random
lazy from dendrofit.models.published import published
lazy from dendrofit.models.search import Search
lazy from dendrofit.models.sklearn_adapter import as_sklearn
lazy from dendrofit.models.stand import WithStandHeights
lazy from dendrofit.models.stand_model import StandModel
lazy from dendrofit.reporting.history import plot_history
lazy from dendrofit.sampling import (
    ByPlot,
    ByRow,
    HoldOutPlots,
    HoldOutRows,
    NearestMean,
    NoTrees,
    RandomTrees,
    Spread,
    Thickest,
)
lazy from dendrofit.workflows.checking import Check, check
lazy from dendrofit.workflows.climate import add_climate
lazy from dendrofit.workflows.comparing import compare
lazy from dendrofit.workflows.comparison import Comparison
lazy from dendrofit.workflows.designing import DesignAdvice, design
lazy from dendrofit.workflows.file_jobs import impute_file, predict_file
lazy from dendrofit.workflows.filled_file import FilledFile
lazy from dendrofit.workflows.imputation import Imputation
lazy from dendrofit.workflows.jobs import fit, impute, predict, sensitivity
lazy from dendrofit.workflows.searching import search
lazy from dendrofit.workflows.stand import stand_variables
lazy from dendrofit.workflows.summaries import Summaries

__all__ = [
    "AR1",
    "ARMA11",
    "ByPlot",
    "ByRow",
    "Check",
    "ClusterError",
    "Comparison",
    "CompoundSymmetry",
    "ConstantPower",
    "CorrectionFactor",
    "Curve",
    "CurveFit",
    "DataError",
    "DendrofitError",
    "DesignAdvice",
    "Exponential",
    "External",
    "Factor",
    "FilledFile",
    "FitError",
    "HoldOutPlots",
    "HoldOutRows",
    "Imputation",
    "Inventory",
    "ModelError",
    "NearestMean",
    "Network",
    "NetworkFit",
    "NoTrees",
    "OutputError",
    "Power",
    "Random",
    "RandomTrees",
    "Search",
    "Select",
    "SelectedFit",
    "ServiceError",
    "Spread",
    "StandModel",
    "Summaries",
    "Thickest",
    "WithStandHeights",
    "add_climate",
    "as_sklearn",
    "by_class",
    "check",
    "compare",
    "criteria",
    "design",
    "diameter_classes",
    "equivalence_test",
    "example",
    "export",
    "fit",
    "fit_many",
    "identity_test",
    "impute",
    "impute_file",
    "likelihood_ratio",
    "load",
    "paired_t_test",
    "plot_history",
    "predict",
    "predict_file",
    "published",
    "read",
    "relative_error_classes",
    "relative_ranks",
    "resuming",
    "rmse_difference",
    "search",
    "sensitivity",
    "stand_variables",
    "studies",
]
