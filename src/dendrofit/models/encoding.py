"""A table as the scaled numbers that a network takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats
from dendrofit.models.parts import Factor
from dendrofit.models.terms import Term, learn_terms

Scaling = Literal["standard", "minmax"]


class Encoded(NamedTuple):
    x: Floats  # rows by inputs, scaled
    quantities: dict[str, Floats]  # the numeric columns, unscaled
    averaged: Bools  # where a value is missing, rare or unseen


@dataclass(frozen=True, eq=False)
class Encoding:
    """A category is an indicator for each level but the commonest. The last centre and scale are the response's."""

    terms: tuple[Term, ...]
    centres: Floats
    scales: Floats

    @staticmethod
    def learn(
        inputs: Sequence[str | Factor], frame: pd.DataFrame, response: Floats, rows: Bools, scaling: Scaling
    ) -> "Encoding":
        """From the training `rows` alone."""
        terms = learn_terms({"input": inputs}, frame, rows)
        values = np.vstack([*(term.design(frame)[0] for term in terms), response])[:, rows]
        if scaling == "minmax":
            centres, scales = (values.max(axis=1) + values.min(axis=1)) / 2, np.ptp(values, axis=1) / 2
        else:
            # Dividing a rare level's indicator by its small deviation would make it shout.
            is_indicator = [bool(term.levels) for term in terms for _ in term.names] + [False]
            centres, scales = values.mean(axis=1), np.where(is_indicator, 0.5, values.std(axis=1))
        return Encoding(terms, centres, np.where(scales > 1e-12 * np.abs(centres), scales, 1.0))

    def encode(self, frame: pd.DataFrame) -> Encoded:
        designs = [term.design(frame) for term in self.terms]
        x = np.subtract(np.vstack([design for design, _ in designs]).T, self.centres[:-1], order="C")
        x /= self.scales[:-1]
        quantities = {t.column: design[0] for t, (design, _) in zip(self.terms, designs, strict=True) if not t.levels}
        return Encoded(x, quantities, np.logical_or.reduce([rows for _, rows in designs]))

    def scaled(self, response: Floats) -> Floats:
        return (response - self.centres[-1]) / self.scales[-1]

    def unscaled(self, output: Floats) -> Floats:
        return self.centres[-1] + self.scales[-1] * output
