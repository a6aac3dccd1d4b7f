"""The choices that settings leave open, made to suit the trainer and the size of the problem."""

import math
from dataclasses import dataclass

from dendrofit.errors import ModelError
from dendrofit.networks.architecture import Architecture
from dendrofit.networks.settings import Settings

MAX_LM_WEIGHTS = 3_000  # its square matrices then take about 200 MB


@dataclass(frozen=True)
class Recipe:
    trainer: str
    epochs: int
    batch_size: int | None = None
    min_gradient: float = 0.0
    max_fail: int = 0
    stopping_rounds: int = 0
    peak_rate: float = 0.0  # of Adam's schedule


_USUAL = {
    "lm": Recipe("lm", 1000, min_gradient=1e-7, max_fail=6),  # MATLAB's trainlm
    "rprop": Recipe("rprop", 1000, min_gradient=1e-5, max_fail=6),  # MATLAB's trainrp
    "lbfgs": Recipe("lbfgs", 1000, min_gradient=1e-5, max_fail=30),  # its epochs achieve less, so it waits longer
    "adadelta": Recipe("adadelta", 10, batch_size=1, stopping_rounds=5),  # H2O's
}


def choose(architecture: Architecture, rows: int, settings: Settings) -> Recipe:
    if settings.trainer == "lm" and architecture.size > MAX_LM_WEIGHTS:
        raise ModelError(
            f"Levenberg-Marquardt is limited to {MAX_LM_WEIGHTS:,} weights, as its memory grows with their square, "
            f"and this network has {architecture.size:,}. Use a smaller network, or the trainer auto, lbfgs or adam."
        )
    usual = vars(_USUAL.get(settings.trainer) or _adam(architecture, rows, settings))
    given = {name: value for name, value in vars(settings).items() if name in usual and value not in (None, "auto")}
    chosen = usual | given
    if chosen["batch_size"]:
        chosen["batch_size"] = min(chosen["batch_size"], rows)
    return Recipe(**chosen)


def _adam(architecture: Architecture, rows: int, settings: Settings) -> Recipe:
    """A planned number of steps, with no early stop, as most is gained while the rate falls.

    More rows earn both more steps and larger batches, which comes to about 50 epochs from 1,000 to 100,000 rows.
    """
    steps = 50 * math.sqrt(rows)
    suited = math.sqrt(rows) if settings.epochs is None else min(math.sqrt(rows), rows * settings.epochs / steps)
    batch_size = settings.batch_size or min(max(2 ** round(math.log2(suited)), 32), 256)
    epochs = math.ceil(steps / math.ceil(rows / batch_size))
    # Adam moves every weight by about its rate, so the more weights, the further one step moves the output.
    return Recipe("adam", epochs, batch_size, peak_rate=min(0.05, 0.5 / math.sqrt(architecture.size)))
