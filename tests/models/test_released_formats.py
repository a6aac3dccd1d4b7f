"""Models as each released format holds them, fitted to simulated trees. These files are never made again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dendrofit as dn


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("format_*/*.json")), ids=lambda path: path.stem)
def test_a_released_model_predicts_as_it_did(path):
    trees, expected = (pd.read_csv(path.with_name(name)) for name in ("trees.csv", "predictions.csv"))

    model = dn.load(path)

    assert model.summary()
    for state, fit in ("saved", model), ("calibrated", model.calibrate(trees[::2])):
        for name in "estimate", "upper":
            np.testing.assert_allclose(fit.predict(trees)[name], expected[f"{path.stem} {state} {name}"], atol=1e-4)
