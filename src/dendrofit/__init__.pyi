# The public names. They load on first use, so that `dendrofit --help` waits for no numerical library.
from .errors import DataError as DataError
from .errors import DendrofitError as DendrofitError
from .errors import FitError as FitError
from .errors import ModelError as ModelError
from .errors import OutputError as OutputError
from .inventory import Inventory as Inventory
from .inventory import example as example
from .inventory import read as read
from .models.correction import CorrectionFactor as CorrectionFactor
from .models.curve import Curve as Curve
from .models.curve_fit import CurveFit as CurveFit
from .models.likelihood_ratio import likelihood_ratio as likelihood_ratio
from .models.many import fit_many as fit_many
from .models.model_file import load as load
from .models.network import Network as Network
from .models.network_fit import NetworkFit as NetworkFit
from .models.parts import AR1 as AR1
from .models.parts import ARMA11 as ARMA11
from .models.parts import CompoundSymmetry as CompoundSymmetry
from .models.parts import ConstantPower as ConstantPower
from .models.parts import Exponential as Exponential
from .models.parts import Factor as Factor
from .models.parts import Power as Power
from .models.parts import Random as Random
from .models.published import published as published
from .models.stand import WithStandHeights as WithStandHeights
from .models.stand import stand_variables as stand_variables
from .reporting.history import plot_history as plot_history
from .workflows.imputation import Imputation as Imputation
from .workflows.jobs import fit as fit
from .workflows.jobs import impute as impute
from .workflows.jobs import predict as predict
from .workflows.jobs import sensitivity as sensitivity
from .workflows.structure import search as search

__version__: str
