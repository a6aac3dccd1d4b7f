"""The options that spell out a network."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Annotated, Any

from dendrofit.cli.groups import option
from dendrofit.cli.options import listed
from dendrofit.errors import ModelError
lazy from dendrofit.models.network import Network

_option = partial(option, panel="With --model network")


@dataclass(frozen=True)
class NetworkOptions:
    inputs: Annotated[str, _option("Input columns, as dbh,species,basal_area.")] = ""
    response: Annotated[str, _option("The column to predict, if not the height.")] = ""
    hidden: Annotated[str, _option("Hidden layers' sizes, as 50,25.")] = ""
    activation: Annotated[str, _option("tanh, logistic, relu or maxout; or one for each layer.")] = ""
    trainer: Annotated[str, _option("lm, rprop, lbfgs, adadelta or adam.")] = ""
    epochs: Annotated[int | None, _option("The most passes over the trees.")] = None
    batch_size: Annotated[int | None, _option("Rows in a mini-batch.")] = None
    restarts: Annotated[int | None, _option("Networks to average.")] = None
    scaling: Annotated[str, _option("standard or minmax.")] = ""
    no_early_stopping: Annotated[bool, _option("Train on every plot.", "--no-early-stopping")] = False
    settings: Annotated[str, _option("Further settings, as rho=0.999,l1=1e-5.", "--set")] = ""
    history: Annotated[str, _option("Where to draw the training history: .png, .svg or .pdf.")] = ""

    def applied_to(self, usual: Network) -> Network:
        activations = listed(self.activation)
        changes: dict[str, Any] = {
            name: getattr(self, name) for name in ("response", "trainer", "epochs", "batch_size", "restarts", "scaling")
        }
        changes |= {"inputs": listed(self.inputs), "activation": activations if activations[1:] else self.activation}
        changes |= {"hidden": [_value(size) for size in listed(self.hidden)]}
        changes = {name: value for name, value in changes.items() if value or value == 0}
        for name, _, text in (part.partition("=") for part in listed(self.settings)):
            if name not in (known := [x.name for x in fields(usual)]):
                raise ModelError(f"--set knows no {name!r}. The settings are {', '.join(known)}.")
            changes[name] = _value(text)
        try:
            changes.setdefault("early_stopping", not self.no_early_stopping)
            return replace(usual, **changes)
        except TypeError:
            raise ModelError("--hidden takes whole numbers, and --set numbers, as rho=0.999,l1=1e-5.") from None


def _value(text: str) -> int | float | str:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text
