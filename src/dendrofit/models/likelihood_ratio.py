"""Likelihood-ratio tests between nested curves."""

import math
from dataclasses import dataclass

from scipy.special import chdtrc

from dendrofit.errors import ModelError
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.form import Form
from dendrofit.models.parts import AR1, ARMA11, ConstantPower, Power


@dataclass(frozen=True)
class LikelihoodRatio:
    statistic: float
    df: int
    p: float
    notes: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join([f"Likelihood ratio {self.statistic:.3f} on {self.df} df, p = {self.p:.4g}", *self.notes])


def likelihood_ratio(first: CurveFit, second: CurveFit, nested: bool = False) -> LikelihoodRatio:
    """Test the smaller of two fits against the larger. Fits that cannot be compared raise ModelError.

    Whether one equation is a special case of another cannot be told from their formulas: `nested` vouches for it.
    """
    for fit in first, second:
        if not hasattr(fit, "loglik"):
            raise ModelError(
                f"A likelihood-ratio test takes two fitted curves, not a {type(fit).__name__}. "
                "dendrofit.compare takes models of any kind."
            )
    small, large = sorted((first, second), key=lambda fit: fit.df)
    if not small.record.fingerprint or small.record.fingerprint != large.record.fingerprint:
        raise ModelError("The fits were not made on the same rows of the same response, so their likelihoods differ.")
    same_curve = small.form.equation.right == large.form.equation.right and _effects(small.form) == _effects(large.form)
    if small.record.restricted != large.record.restricted or (small.record.restricted and not same_curve):
        raise ModelError("REML likelihoods compare only with each other, and with the same fixed effects. Use ML.")
    if small.form.equation.left != large.form.equation.left:
        raise ModelError("The fits transform the response differently, so neither contains the other. Compare AIC.")
    if small.df == large.df or not contains(large.form, small.form, same_equation=nested):
        raise ModelError(
            f"[{small.spec}] is not a special case of [{large.spec}]. Compare AIC or BIC; "
            "or, if one equation does reduce to the other, pass nested=True."
        )
    statistic, df = 2 * (large.loglik - small.loglik), large.df - small.df
    bounded = sum(len(level.parameters) for level in large.form.random)
    bounded -= sum(len(level.parameters) for level in small.form.random)
    bounded += isinstance(large.form.variance, ConstantPower) and isinstance(small.form.variance, Power)
    # Each variance that is zero under the null stays there half the time (Self and Liang 1987; Stram and Lee 1994).
    mixture = [(math.comb(bounded, stuck) / 2**bounded, df - stuck) for stuck in range(bounded + 1)]
    p = sum(weight * chdtrc(free, statistic) for weight, free in mixture if free) if statistic > 0 else 1.0
    notes = {
        "The p value allows for variances that are on their boundary of zero under the smaller model.": bounded > 0,
        "The larger model rests below the smaller one; a structure search starts it from there.": statistic < -0.1,
        "Only one fit is a Laplace maximum, which favours it slightly.": (small.method == "Laplace")
        != (large.method == "Laplace"),
    }
    return LikelihoodRatio(statistic, df, float(p), tuple(note for note, holds in notes.items() if holds))


def contains(large: Form, small: Form, same_equation: bool = False) -> bool:
    """Whether some values of the larger form's parameters give the smaller one."""
    levels = {level.columns[-1]: level for level in large.random}
    for level in small.random:
        other = levels.get(level.columns[-1])
        if not other or not set(level.parameters) <= set(other.parameters):
            return False
        if level.covariance == "general" and other.covariance == "diagonal" and len(level.parameters) > 1:
            return False
    match small.variance, large.variance:
        case (None, other_variance):
            variance = not getattr(other_variance, "fixed", None)
        case (Power(on), ConstantPower(other_on)):
            variance = on == other_on
        case (own, other_variance):
            variance = own == other_variance or (other_variance == type(own)(own.on))
    correlation = small.correlation is None or (
        (small.time, small.series_columns[-1:]) == (large.time, large.series_columns[-1:])
        and (type(small.correlation), type(large.correlation)) in [(type(small.correlation),) * 2, (AR1, ARMA11)]
    )
    equation = same_equation or small.equation.right == large.equation.right
    return equation and variance and correlation and _effects(small) <= _effects(large)


def _effects(form: Form) -> set[tuple[object, ...]]:
    """The covariates' terms, without their averages, whose rounding depends on the order of the rows."""
    return {(term.parameter, term.column, term.levels) for term in form.terms}
