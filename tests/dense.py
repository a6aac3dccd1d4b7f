"""Mixed-model theory in full matrices, as the textbooks print it (Pinheiro and Bates 2000; Henderson 1975).

A `curve` is a plain NumPy function of a table and of each parameter by name. Nothing here uses the library's
mathematics: it reads only a fit's specification and its reported estimates.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve

import dendrofit as dn


def labels(trees, by):
    first, *others = (trees[name].astype(str) for name in by.split("/"))
    return (first.str.cat(others, sep="/") if others else first).to_numpy(dtype=str)


def same(trees, by):
    group = pd.factorize(labels(trees, by))[0]
    return group[:, None] == group


@dataclass(frozen=True)
class Linearised:
    """A curve near given effects: response = fitted + X·(change in the fixed effects) + Z·b - shift + error."""

    trees: pd.DataFrame
    fitted: np.ndarray
    derivatives: pd.DataFrame
    shift: np.ndarray

    def take(self, rows):
        return Linearised(self.trees.iloc[rows], self.fitted[rows], self.derivatives.iloc[rows], self.shift[rows])


def linearise(curve, trees, fixed, effects):
    """`effects` are tables by level, as a fit reports them. A group that they lack has effects of zero."""
    own = {name: np.zeros(len(trees)) for name in fixed}
    for by, table in effects.items():
        for name, values in table.reindex(labels(trees, by), fill_value=0.0).items():
            own[name] += values.to_numpy()
    values = {name: fixed[name] + own[name] for name in fixed}
    # A complex step gives derivatives without rounding error.
    slopes = {name: curve(trees, **values | {name: values[name] + 1e-30j}).imag / 1e-30 for name in fixed}
    shift = sum(slopes[name] * own[name] for name in fixed)
    return Linearised(trees, curve(trees, **values), pd.DataFrame(slopes), shift)


@dataclass(frozen=True)
class Model:
    spec: dn.Curve
    response: str
    fixed: dict
    sigma: float
    random: dict
    errors: dict  # the parameters of the variance function and of the correlation
    time_step: float

    @staticmethod
    def of(fit):
        fixed, errors = fit.parameters["estimate"].to_dict(), fit.variance_parameters | fit.correlation_parameters
        return Model(fit.spec, fit.response, fixed, fit.sigma, fit.random_covariance, errors, fit.form.time_step)

    @property
    def series(self):
        return self.spec.correlation.by or self.spec.random[-1].by

    def sd(self, at):
        variance = self.spec.variance
        if variance is None:
            return np.full(len(at.trees), self.sigma)
        v = at.fitted if variance.on == "fitted" else at.trees[variance.on].to_numpy()
        if isinstance(variance, dn.Exponential):
            return self.sigma * np.exp(self.errors["exponent"] * v)
        return self.sigma * (self.errors.get("constant", 0) + np.abs(v) ** self.errors["power"])

    def correlation(self, trees):
        structure = self.spec.correlation
        if structure is None:
            return np.eye(len(trees))
        if structure.time:
            time = trees[structure.time].to_numpy() / self.time_step
        else:
            time = trees.groupby(labels(trees, self.series)).cumcount().to_numpy()
        lag = np.abs(time[:, None] - time).round(9)
        if isinstance(structure, dn.CompoundSymmetry):
            result = np.full(lag.shape, self.errors["rho"])
        elif isinstance(structure, dn.AR1):
            result = self.errors["phi"] ** lag
        else:
            phi, theta = self.errors["phi"], self.errors["theta"]
            result = (1 + phi * theta) * (phi + theta) / (1 + theta**2 + 2 * phi * theta) * phi ** np.abs(lag - 1)
        np.fill_diagonal(result, 1)
        return result * same(trees, self.series)

    def covariance(self, at):
        """V = Z·D·Z' + R."""
        result = np.outer(self.sd(at), self.sd(at)) * self.correlation(at.trees)
        for by, matrix in self.random.items():
            z = at.derivatives[matrix.columns].to_numpy()
            result += z @ matrix.to_numpy() @ z.T * same(at.trees, by)
        return result

    def working(self, at):
        return at.trees[self.response].to_numpy() - at.fitted + at.shift

    def products(self, at):
        """[X w]'·V^-1·[X w] and log|V|, summed over the independent blocks of V."""
        outermost = self.spec.random[0].by if self.spec.random else self.spec.correlation and self.series
        group = labels(at.trees, outermost) if outermost else np.zeros(len(at.trees))
        group = group if len(group) > 400 else np.zeros(len(group))
        total, logdet = 0.0, 0.0
        for block in (at.take(np.flatnonzero(group == label)) for label in np.unique(group)):
            root = cho_factor(self.covariance(block))
            columns = np.column_stack([block.derivatives, self.working(block)])
            total, logdet = total + columns.T @ cho_solve(root, columns), logdet + 2 * np.log(root[0].diagonal()).sum()
        return total, logdet

    def loglik(self, at):
        """With the fixed effects at their generalized least-squares values."""
        total, logdet = self.products(at)
        information, score, rows = total[:-1, :-1], total[:-1, -1], len(at.trees)
        squares = total[-1, -1] - score @ np.linalg.solve(information, score)
        if self.spec.reml:
            rows, logdet = rows - len(score), logdet + np.linalg.slogdet(information)[1]
        return -(rows * np.log(2 * np.pi) + logdet + squares) / 2

    def neighbours(self, step):
        """The model with each covariance parameter in turn moved a little, either way."""
        for change in -step, step:
            yield "sigma", replace(self, sigma=self.sigma * (1 + change))
            for name, value in self.errors.items():
                moved = np.tanh(np.arctanh(value) + change) if name in ("phi", "theta", "rho") else value * (1 + change)
                yield name, replace(self, errors=self.errors | {name: moved})
            for level in self.spec.random:
                matrix = self.random[level.by]
                sd = np.sqrt(np.diag(matrix)) + 1e-100
                for i, j in np.ndindex(matrix.shape):
                    if i == j or level.covariance == "general":
                        shear = np.eye(len(sd))
                        shear[i, j] += change * sd[i] / sd[j]
                        moved = pd.DataFrame(shear @ matrix.to_numpy() @ shear.T, matrix.index, matrix.columns)
                        yield f"{level.by}[{i}, {j}]", replace(self, random=self.random | {level.by: moved})

    def blup(self, at):
        """b = D·Z'·V^-1·(y - f + Z·b), by level."""
        weighted, result = np.linalg.solve(self.covariance(at), self.working(at)), {}
        for by, matrix in self.random.items():
            scores = at.derivatives[matrix.columns].mul(weighted, axis=0).groupby(labels(at.trees, by)).sum()
            result[by] = scores @ matrix
        return result

    def eblup(self, curve, trees, iterations):
        effects = {}
        for _ in range(iterations):
            effects = self.blup(linearise(curve, trees, self.fixed, effects))
        return effects

    def predict(self, curve, measured, new, effects, fixed_covariance):
        """The best linear prediction of the `new` rows, and the covariance of its errors."""
        at = linearise(curve, pd.concat([measured, new], ignore_index=True), self.fixed, effects)
        old, fresh = slice(len(measured)), slice(len(measured), None)
        v, x = self.covariance(at), at.derivatives.to_numpy()
        weights = np.linalg.solve(v[old, old], v[old, fresh]).T
        mean = (at.fitted - at.shift)[fresh] + weights @ self.working(at)[old]
        left = x[fresh] - weights @ x[old]
        return mean, v[fresh, fresh] - weights @ v[old, fresh] + left @ np.asarray(fixed_covariance) @ left.T
