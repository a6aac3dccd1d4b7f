"""Checks shared by the specifications."""

from numbers import Integral, Real

import numpy as np

from dendrofit.errors import ModelError

_HIGHEST_BREAST_M = 3


def require_count(name: str, value: object, least: int, most: int | None = None) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (whole and least <= value <= (most or value)):  # type: ignore[operator]
        span = f"from {least} to {most:,}" if most else f"of at least {least}"
        raise ModelError(f"{name} must be a whole number {span}, not {value!r}.")


def seeded(seed: int) -> np.random.Generator:
    require_count("seed", seed, 0)
    return np.random.default_rng(seed)


def require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ModelError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}.")


def require_breast_height(value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= _HIGHEST_BREAST_M):
        raise ModelError(f"Breast height is in metres, usually 1.3 or 1.37, not {value!r}.")
