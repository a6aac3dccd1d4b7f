"""The rows of an imputation that deserve a second look, by reason."""

from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Bools
from dendrofit.models.contract import NONE, OUT_OF_RANGE
from dendrofit.workflows.filling import MEASURED, SET_ASIDE
from dendrofit.workflows.imputation import Imputation

MOST_LISTED = 20


class Remark(NamedTuple):
    reason: str
    total: int
    rows: list[int]  # the first few, as a spreadsheet numbers them


def remarks(result: Imputation) -> dict[str, list[Remark]]:
    """Under "aside", "unfilled", "extrapolated" and "other". A kind that no row has is left out."""
    source = result.added[f"{result.model.response}_source"]
    is_unfilled, is_measured = (source == NONE).to_numpy(), (source == MEASURED).to_numpy()
    notes = _rows_by_note(result)
    outside = {note: rows for note, rows in notes.items() if note.endswith(OUT_OF_RANGE)}
    kinds = {
        "aside": result.screened.reasons,
        "unfilled": {note: rows & is_unfilled for note, rows in notes.items()},
        # A measured tree keeps its own value, so nothing was extrapolated for it.
        "extrapolated": {note: rows & ~is_measured for note, rows in outside.items()},
        "other": {note: rows & ~is_unfilled for note, rows in notes.items() if note not in outside},
    }
    numbers = result.inventory.row_numbers
    return {
        kind: [
            Remark(reason, int(rows.sum()), numbers[rows][:MOST_LISTED].tolist())
            for reason, rows in reasons.items()
            if rows.any()
        ]
        for kind, reasons in kinds.items()
        if any(rows.any() for rows in reasons.values())
    }


def _rows_by_note(result: Imputation) -> dict[str, Bools]:
    codes, texts = result.added[f"{result.model.response}_note"].factorize()
    codes_by_note: dict[str, list[int]] = {}
    for code, text in enumerate(texts):
        for note in text.split("; "):
            if note and not note.endswith(SET_ASIDE):
                codes_by_note.setdefault(note, []).append(code)
    return {note: np.isin(codes, found) for note, found in codes_by_note.items()}
