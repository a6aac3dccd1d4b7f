"""A curve's prediction as steps: the estimate of `models.prediction`, in symbols."""

import math

from dendrofit.arrays import Floats
from dendrofit.equations.expression import Expression, call, derivative, minus, power, solve, substitute, times
from dendrofit.models.contract import least_possible
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.export.calculation import Calculation, bounded, either, product, total, weighted
from dendrofit.models.parts import FITTED, Exponential


class CurveSteps:
    """With `options`, a mixed curve takes arguments for the typical curve and for a group's random effects."""

    def __init__(self, steps: Calculation, fit: CurveFit, options: bool = True) -> None:
        self.steps, self.fit, form = steps, fit, fit.form
        self.variables = {name: steps.input(name) for name in form.equation.variables}
        self.designs = [(term.parameter, value) for term in form.terms for value in steps.design(term)]
        # By level: an indicator for each recurring group. A key ends in the visit where the table had one.
        self.groups = [
            [product(map(steps.is_level, (*level.columns, "visit"), key, strict=False)) for key in known.keys]
            for level, known in zip(form.random, fit.recurring, strict=True)
        ]
        self.effects: dict[int, Expression] = {}
        typical: Expression = 0.0
        if form.random and options and steps.is_code:
            typical = steps.option("typical", 0.0, "if true, the curve with zero random effects, not the mean")
            for index in form.slots:
                name = form.equation.parameters[index]
                meaning = f"a group's random effect on {name}; give any of these to get that group's curve"
                self.effects[index] = steps.option(f"effect_{name}", math.nan, meaning)
        self.has_effects = self._any("has_effects", [call("known", effect) for effect in self.effects.values()])
        self.is_group = self._any("is_group", [typical, self.has_effects, *map(total, self.groups)])

    def estimate(self) -> Expression:
        steps, equation = self.steps, self.fit.form.equation
        values = {name: steps.let(name, self._parameter(at, name)) for at, name in enumerate(equation.parameters)}
        curve = substitute(equation.right, {**self.variables, **values})
        if equation.is_transformed:
            scaled: Expression = steps.let("transformed", curve)
            if equation.mean_shift:
                slopes = [derivative(curve, values[equation.parameters[index]]) for index in self.fit.form.slots]
                variance = steps.let("variance", self._variance(scaled, slopes))
                scaled = total([scaled, times(equation.mean_shift, variance)])
            left = substitute(equation.left, self.variables | {equation.response: "`response`"})
            curve = solve(left, "`response`", scaled)
        return bounded(curve, least_possible(self.fit), self.variables.values())

    def _any(self, wish: str, tests: list[Expression]) -> Expression:
        return 0.0 if (count := total(tests)) == 0 else self.steps.let(wish, call("min", count, 1.0))

    def _parameter(self, index: int, name: str) -> Expression:
        form, estimates = self.fit.form, self.fit.estimates

        def linear(coefficients: Floats) -> list[Expression]:
            slopes = zip(coefficients[len(form.equation.parameters) :].tolist(), self.designs, strict=True)
            return [float(coefficients[index]), *(times(x, value) for x, (owner, value) in slopes if owner == name)]

        own = linear(estimates.fixed)
        if index in form.slots:
            for known, groups in zip(self.fit.recurring, self.groups, strict=True):
                own += weighted(known.values[:, form.slots.index(index)], groups)
        if index in self.effects:
            own.append(call("fill", self.effects[index], 0.0))
        return either(self.is_group, total(own), total(linear(estimates.marginal))) if form.random else total(own)

    def _variance(self, fitted: Expression, slopes: list[Expression]) -> Expression:
        """Of a new observation on the equation's scale. Effects that are given count as exact."""
        form, estimates = self.fit.form, self.fit.estimates
        if form.random and self.is_group == 0:
            return float(estimates.marginal_variance)
        parts, slots = [self._residual_sd(fitted)], range(len(form.slots))
        for root, known, groups in reversed(
            list(zip(estimates.random_roots, self.fit.recurring, self.groups, strict=True))
        ):
            own = [self.steps.let("slope", slope) for slope in slopes]
            is_new = times(minus(1.0, total(groups)), minus(1.0, self.has_effects))
            for i in slots:
                row = [
                    total([*weighted(known.roots[:, i, j], groups), times(float(root[j, i]), is_new)]) for j in slots
                ]
                parts.append(total(map(times, row, own, strict=True)))
            slopes = [
                total([own[j], *(times(total(weighted(known.slopes[:, i, index], groups)), own[i]) for i in slots)])
                for j, index in enumerate(form.slots)
            ]
        spread = total(power(part, 2.0) for part in parts if part != 0)
        return either(self.is_group, spread, float(estimates.marginal_variance)) if form.random else spread

    def _residual_sd(self, fitted: Expression) -> Expression:
        shape, sigma = self.fit.form.variance, float(self.fit.sigma)
        if not shape:
            return sigma
        *constant, exponent = map(float, self.fit.estimates.variance)
        on = fitted if shape.on == FITTED else self.steps.input(shape.on)
        if isinstance(shape, Exponential):
            return times(sigma, call("exp", times(exponent, on)))
        return times(sigma, total([*constant, power(call("abs", on), exponent)]))
