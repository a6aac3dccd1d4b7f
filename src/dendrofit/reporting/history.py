"""A network's training history."""

from typing import Any

from matplotlib.figure import Figure

from dendrofit.errors import ModelError
from dendrofit.reporting.style import COLOURS


def plot_history(fit: Any) -> Figure:
    """The error on the training and the held-out rows by epoch, for each restart. A dot marks the weights kept."""
    if not hasattr(fit, "history"):
        raise ModelError("Only a network has a training history.")
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.subplots()
    history = fit.history
    for restart, errors in history.groupby("restart"):
        errors = errors.droplevel("restart")
        for name, colour in ("training", COLOURS["measured"]), ("held_out", COLOURS["filled"]):
            if errors[name].notna().any():
                axes.plot(errors[name], color=colour, linewidth=1.2, label=name.replace("_", " ") * (restart == 0))
        best = errors.filter([fit.training.loc[restart, "best_epoch"]], axis=0).ffill(axis=1)
        axes.plot(best["held_out"], "o", color=COLOURS["curve"], markersize=4, label="weights kept" * (restart == 0))
    # The first epochs' errors would flatten all that follows.
    low, usual = history.min().min(), history.quantile(0.85).max()
    axes.set(xlabel="epoch", ylim=(low - 0.1 * (usual - low) - 1e-9, usual + 0.6 * (usual - low) + 1e-9))
    axes.set_ylabel(f"RMSE of {fit.response}", parse_math=False)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure
