"""What the page can do with a file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from htmltools import Tag
from shiny import ui

from dendrofit.app import actions
from dendrofit.app.pieces import upload
from dendrofit.equations.growth_curves import GROWTH_CURVES
from dendrofit.equations.simple_curves import SIMPLE_CURVES

type Field = Callable[[str], Tag]  # makes an input with the given name


@dataclass(frozen=True)
class Tab:
    name: str
    title: str
    purpose: str
    button: str
    run: Callable[[actions.Request], actions.Outcome]
    # Each field is named after a keyword of the workflow, and is passed on unless it is empty.
    fields: Mapping[str, Field] = field(default_factory=dict)
    options: Mapping[str, Field] = field(default_factory=dict)  # the same, but folded away


def _model(name: str) -> Tag:
    curves = {entry.name: entry.name for entry in SIMPLE_CURVES}
    return ui.input_select(name, "Model", {"": "automatic", "stand": "stand", "network": "network"} | curves)


def _level(name: str) -> Tag:
    return ui.input_numeric(name, "Share within the interval", 0.9, min=0.5, max=0.99, step=0.01)


def _target(name: str) -> Tag:
    return ui.input_numeric(name, "Target error, in the height’s unit", None, min=0, step=0.1)  # type: ignore[arg-type]


def _covariates(name: str) -> Tag:
    return ui.input_text(name, "Further predictors", placeholder="columns, as A,B")


def _growth_curve(name: str) -> Tag:
    def label(curve: str) -> str:
        size, _, equation = curve.partition("growth_")
        return f"{'Height' if size else 'Diameter'}: {equation.capitalize()}"

    return ui.input_select(name, "Curve", {entry.name: label(entry.name) for entry in GROWTH_CURVES})


TABS = (
    Tab(
        "fill",
        "Fill heights",
        "Learns from the measured heights, fills in the others, and tests how wrong they may be.",
        "Fill in the heights",
        actions.fill,
        options={"model": _model, "level": _level, "covariates": _covariates},
    ),
    Tab(
        "compare",
        "Compare models",
        "Tests one model of each family on plots that it has not seen, and says which to use.",
        "Compare the models",
        actions.compare,
        options={"covariates": _covariates},
    ),
    Tab(
        "design",
        "Plan field work",
        "Finds how many heights to measure in a plot, and of which trees. A target is optional.",
        "Find how many to measure",
        actions.design,
        fields={"target": _target},
        options={"model": _model, "most": lambda name: ui.input_numeric(name, "Most heights to try", 10, min=1)},
    ),
    Tab(
        "growth",
        "Growth",
        "Fits diameter or height by age. It needs ring widths, or columns of age and tree number. "
        "Rows with an age and no size get a forecast.",
        "Fit the growth curve",
        actions.fit_growth,
        fields={"model": _growth_curve},
    ),
    Tab(
        "apply",
        "Use a saved model",
        "Fills in this file from a model that you downloaded earlier, adjusted to whatever was measured here.",
        "Apply the model",
        actions.apply_model,
        fields={"saved": lambda name: upload(name, "The model (.json)")},
        options={"level": _level},
    ),
)
