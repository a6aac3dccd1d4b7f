"""Models as each released format holds them, fitted to simulated trees. These files are never made again.

A folder holds models, `trees.csv` and `predictions.csv`, whose columns are named "MODEL STATE QUANTITY", as in
"plain calibrated upper": the model's file, one of STATES, and a column of what that state predicts for the trees.
"""

from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from msgspec import inspect

import dendrofit as dn
from dendrofit.inventory import DIAMETER_VARIABLES
from dendrofit.models import schema
from dendrofit.models.stand import DOMINANT_SHARE
from dendrofit.networks.activations import ACTIVATIONS
from dendrofit.networks.settings import TRAINERS

MODELS = sorted(Path(__file__).parent.glob("format_*/**/*.json"))


def filled(model, trees):
    """As the command predicts, deriving the stand variables itself."""
    bare = trees.drop(columns=[*DIAMETER_VARIABLES, DOMINANT_SHARE], errors="ignore")
    return {"estimate": dn.predict(model, bare).table[f"{model.response}_predicted"]}


STATES = {
    "saved": lambda model, trees: model.predict(trees),
    "calibrated": lambda model, trees: model.calibrate(trees[::2]).predict(trees),
    "filled": filled,
}


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_released_model_predicts_as_it_did(path):
    trees, expected = (pd.read_csv(path.with_name(name)) for name in ("trees.csv", "predictions.csv"))
    columns = [name.split() for name in expected if name.startswith(f"{path.stem} ")]

    model = dn.load(path)
    predicted = {state: STATES[state](model, trees) for state in {state for _, state, _ in columns}}

    assert model.summary()
    assert predicted.keys() >= {"saved", "calibrated"}
    for column in columns:
        name, (_, state, quantity) = " ".join(column), column
        np.testing.assert_allclose(predicted[state][quantity], expected[name], atol=1e-4, err_msg=name)


def parts_of(value):
    """Every part of a decoded file, at any depth."""
    if isinstance(value, msgspec.Struct):
        yield value
        value = msgspec.structs.astuple(value)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)


def cases_of(field):
    """The values of a field that a file may hold and that loading treats differently, each with its test."""
    cases = {"in use": bool}
    for kind in getattr(field.type, "types", [field.type]):
        values = {inspect.BoolType: [False], inspect.NoneType: [None]}.get(type(kind), getattr(kind, "values", []))
        cases |= {repr(value): lambda given, value=value: given == value for value in values}
    return cases


@pytest.fixture(scope="module")
def files():
    return [msgspec.json.decode(path.read_bytes(), type=schema.File) for path in MODELS]


def test_every_kind_of_model_has_a_released_file(files):
    assert {type(file.model) for file in files} == set(schema.Model.__args__)


@pytest.mark.parametrize("part", schema.Part.__subclasses__(), ids=lambda part: part.__name__)
def test_every_field_and_choice_of_the_schema_is_in_a_released_file(part, files):
    found = [x for x in parts_of(files) if isinstance(x, part)]

    lacking = [
        f"{field.name} {case}"
        for field in inspect.type_info(part).fields
        for case, holds in cases_of(field).items()
        if not any(holds(getattr(x, field.name)) for x in found)
    ]

    assert lacking == [], "Save such a model in a new folder of format_1."


def test_every_activation_and_trainer_is_in_a_released_file(files):
    networks = [x for x in parts_of(files) if isinstance(x, schema.Network)]

    assert {name for x in networks for name in np.atleast_1d(x.activation)} == set(ACTIVATIONS)
    assert {x.settings.get("trainer", "auto") for x in networks} == set(TRAINERS)
