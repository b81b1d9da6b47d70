"""How many tokens a job has left, for --dry-run."""

from collections import Counter
from contextlib import suppress

import numpy as np

from tagbeam.pipeline.job.plan import Plan
from tagbeam.pipeline.sources.batches import Selection, read_rows
from tagbeam.pipeline.sources.source import READ_ERRORS
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.text.text_column import row_bytes

_LARGE_PICKS, _MOST_PICKS, _PICK_BYTES = 16, 100, 2 << 20
_MOST_READ_BYTES = 1 << 30  # of text, over all picks
_PIECE_BYTES = 1 << 20
_TOKENIZED_SHARE = 0.03


def estimate_tokens(plan: Plan) -> int:
    """From units picked in proportion to their size. Their text is measured, since its stored size can mislead."""
    units = [unit for unit in plan.pending if unit.rows != 0 and unit.path not in plan.manifest.unreadable]
    if not units:
        return 0
    sizes = np.array([max(1, unit.data_bytes) for unit in units])
    count = int(np.clip(_MOST_PICKS * _PICK_BYTES // sizes.mean(), _LARGE_PICKS, _MOST_PICKS))
    if len(units) <= count:
        weights = dict.fromkeys(range(len(units)), 1.0)
    else:
        step = sizes.sum() / count
        picks = Counter(np.searchsorted(sizes.cumsum(), (np.arange(count) + 0.5) * step).tolist())
        weights = {at: times * step / sizes[at] for at, times in picks.items()}
    return round(
        sum(weight * _tokens(plan, units[at], _MOST_READ_BYTES // len(weights)) for at, weight in weights.items())
    )


def _tokens(plan: Plan, unit: Unit, most_bytes: int) -> float:
    kinds = plan.manifest.job.terms.kinds
    labeller = plan.loaded.table_labeller(kinds)
    rows = read = tokenized = tokens = 0
    with suppress(*READ_ERRORS):  # the job reports damage
        for piece in read_rows(Selection(plan.source, kinds), unit, _PIECE_BYTES):
            size = sum(int(row_bytes(text).sum()) for text in piece.texts)
            if tokenized <= max(_PIECE_BYTES // 16, _TOKENIZED_SHARE * read):
                tokens += labeller.count_tokens(piece.texts)
                tokenized += size
            rows, read = rows + len(piece.numbers), read + size
            if read >= most_bytes:
                break
    return tokens / tokenized * read * unit.rows / rows if rows else 0
