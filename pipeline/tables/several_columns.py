"""The labels of several columns of the same rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tagbeam.pipeline.tables.labeller import Labelled


def side_by_side(by_column: Mapping[str, Labelled]) -> Labelled:
    """In the order of `schemas.output.added_fields`. A row that is bad in several columns is listed for the first."""
    first, *others = parts = list(by_column.values())
    if not others:
        return first
    return replace(
        first,
        columns=[column for part in parts for column in part.columns],
        row_tokens=np.sum([part.row_tokens for part in parts], 0),
        row_spans=np.sum([part.row_spans for part in parts], 0),
        faults={
            row: f"in {name!r}, {cause}"
            for name, part in reversed(list(by_column.items()))
            for row, cause in part.faults.items()
        },
    )
