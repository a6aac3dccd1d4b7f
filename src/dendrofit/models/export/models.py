"""From any fit that can be exported to its calculation."""

from dendrofit.equations.expression import Expression, call, times
from dendrofit.errors import ModelError
from dendrofit.inventory.stand import PER_PLOT
from dendrofit.models.averaged import AveragedFit
from dendrofit.models.contract import Fit
from dendrofit.models.correction import CorrectedFit
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.export.calculation import Calculation, all_known, either, total
from dendrofit.models.export.curve import CurveSteps
from dendrofit.models.export.network import network_steps
from dendrofit.models.network_fit import NetworkFit
from dendrofit.models.stand import STAND_VARIABLES, StandHeightsFit
from dendrofit.models.stand_model import StandModelFit
from dendrofit.models.wrapping import Wrapping
from dendrofit.version import __version__

_MEANINGS = {
    "dbh": "diameter at breast height, in cm",
    "height": "height, in m",
    "dominant_height": "the plot's mean height of the 100 thickest trees per hectare, in m",
    "dominant_dbh": "the plot's quadratic mean diameter of the 100 thickest trees per hectare, in cm",
    "quadratic_mean_dbh": "the plot's quadratic mean diameter, in cm",
    "mean_height": "the plot's height at its quadratic mean diameter, in m",
    "basal_area": "the plot's basal area, in m2/ha",
    "basal_area_larger": "the basal area of the plot's trees that are thicker than this one, in m2/ha",
    "lower_dbh": "the diameter that a tenth of the plot's trees fall below, in cm",
    "stems": "the plot's trees per hectare",
}
# For a model that was fitted without plot areas.
_PER_PLOT_MEANINGS = {
    "dominant_height": "the plot's mean height of the thickest fifth of its trees, in m",
    "dominant_dbh": "the plot's quadratic mean diameter of the thickest fifth of its trees, in cm",
    "basal_area": "the plot's basal area, in m2 for the whole plot and NOT per hectare",
    "basal_area_larger": "the basal area of the plot's trees that are thicker than this one, in m2 and NOT per hectare",
    "stems": "the plot's number of trees, NOT per hectare",
}


def calculation(fit: Fit, is_code: bool) -> Calculation:
    """The steps to the estimate that the fit gives for a plot with no measured trees."""
    steps = Calculation(is_code)
    estimate = _estimate(steps, fit)
    if is_code:  # A spreadsheet shows an error for infinity by itself.
        estimate = steps.let("estimate", estimate)
        estimate = call("provided", all_known([estimate]), estimate)
    steps.let(fit.response, estimate)
    steps.prune()
    steps.notes.append("Calibrations to particular plots are not exported.")
    return steps


def description(fit: Fit, steps: Calculation, places: dict[str, str] | None = None) -> list[str]:
    """What the export computes and takes. `places` say where inputs are, if not in arguments of their own names."""
    meanings = _MEANINGS | (_PER_PLOT_MEANINGS if PER_PLOT in fit.notes else {})

    def meaning(column: str) -> str:
        return meanings.get(column, f"column {column!r}")

    lines = [
        f"Exported by dendrofit {__version__}.",
        "",
        f"Predicts {meaning(fit.response)}.",
        *steps.notes,
        "",
    ]
    for name, (column, is_label) in steps.inputs.items():
        levels = steps.levels(name)
        shown = ", ".join([*map(repr, levels[:12]), *["..."] * (len(levels) > 12)])
        limits = "; fitted from {:g} to {:g}".format(*fit.ranges[column]) if column in fit.ranges else ""
        lines.append(f"{(places or {}).get(name, name)}: {meaning(column)}{f'; {shown}' if is_label else limits}")
    return lines + [f"{name} (optional): {option.meaning}" for name, option in steps.options.items()]


def _estimate(steps: Calculation, fit: object, options: bool = True) -> Expression:
    match fit:
        case CurveFit():
            steps.notes.append(f"Curve: {fit.form.equation.formula}")
            if fit.form.random and options:
                steps.notes.append("A group whose random effects are not known gets the population's mean.")
            return CurveSteps(steps, fit, options).estimate()
        case NetworkFit():
            return network_steps(steps, fit)
        case StandHeightsFit():
            full = steps.let("with_stand", _estimate(steps, fit.inner, options))
            stand = [steps.input(name) for name in fit.inner.inputs if name in STAND_VARIABLES]
            steps.notes.append("Where a stand value is missing, this curve of diameter alone is used:")
            return either(all_known(stand), full, steps.let("without_stand", _estimate(steps, fit.simple, False)))
        case CorrectedFit():
            plain, base = steps.let("uncorrected", _estimate(steps, fit.inner, options)), fit.base
            meaning = f"the plot's correction: the slope, through zero, of measured on predicted values above {base:g}"
            above = times(steps.option("correction", 1.0, meaning), total([plain, -base]))
            return total([base, call("max", above, 0.0)])
        case StandModelFit() | AveragedFit():
            raise ModelError(
                "A stand model cannot be exported, because it is a smooth surface with no formula. "
                "Fit a curve or a network instead, as in `dendrofit fit FILE --model naslund` or `--model network`, "
                "or share the model file, which `dendrofit predict` reads."
            )
        case Wrapping():
            return _estimate(steps, fit.inner, options)
    raise ModelError(f"Only a fitted curve or network can be exported, not {type(fit).__name__}. Fit one of those.")
