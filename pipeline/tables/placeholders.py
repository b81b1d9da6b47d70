"""What stands where a span was removed, and putting it there."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.annotators.marks import Marks
from tagbeam.pipeline.annotators.passage import joined_starts
from tagbeam.pipeline.text.text_column import list_offsets
from tagbeam.schemas.ragged import Ints, as_strings, offsets_of, owners, ranges, string_bytes


def numbers_in_rows(rows: Sequence[int], labels: Sequence[str], values: Sequence[Sequence[str]]) -> list[int]:
    """Equal values, given as words, share a number. So does a lone word with the only longer value that has it.

    >>> numbers_in_rows([0, 0, 0, 1], ["PER"] * 4, [["quist"], ["ana"], ["nora", "quist"], ["ana"]])
    [1, 2, 1, 1]
    """
    longer: dict[tuple[int, str, str], set[str]] = {}
    for row, label, words in zip(rows, labels, values, strict=True):
        for word in words if len(words) > 1 else ():
            longer.setdefault((row, label, word), set()).add("".join(words))
    counts: Counter[tuple[int, str]] = Counter()
    given: dict[tuple[int, str, str], int] = {}
    numbers = []
    for row, label, words in zip(rows, labels, values, strict=True):
        value = "".join(words)
        if len(holders := longer.get((row, label, value), set())) == 1:
            [value] = holders
        if (row, label, value) not in given:
            counts[row, label] += 1
            given[row, label, value] = counts[row, label]
        numbers.append(given[row, label, value])
    return numbers


def put_placeholders(rows: pa.Array, gap: int, marks: Marks, placeholders: pa.Array) -> tuple[pa.Array, Marks]:
    """The rows with each mark replaced, and where the placeholders lie.

    Rows that are lists keep their shape: marks count the bytes of their items, joined with `gap` bytes between
    them, and one that covers several items leaves a placeholder in each.
    """
    items, row_offsets = _items(rows)
    data, offsets = string_bytes(items.fill_null(""))
    lengths = np.diff(offsets)
    item_starts = joined_starts(lengths, row_offsets, gap)
    first = np.searchsorted(item_starts + lengths, marks.starts, "right")
    counts = np.searchsorted(item_starts, marks.ends) - first
    item, mark = ranges(first, counts), owners(counts)
    starts, ends = (np.clip(at[mark] - item_starts[item], 0, lengths[item]) for at in (marks.starts, marks.ends))
    item, mark, starts, ends = (values[ends > starts] for values in (item, mark, starts, ends))

    # The text before each part of a mark, that part's placeholder, and at last the rest.
    edges = np.concatenate([[0], (np.column_stack([starts, ends]) + offsets[item, None]).ravel(), [len(data)]])
    order = np.arange(len(edges) - 1)
    order[1::2] = len(order) + mark
    new_data, new_edges = string_bytes(pa.concat_arrays([as_strings(data, edges), placeholders]).take(order))
    growth = offsets_of(np.diff(new_edges)[1::2] - (ends - starts))
    new_offsets = offsets + growth[np.searchsorted(item, np.arange(len(offsets)))]
    new_items = pc.if_else(items.is_valid(), as_strings(new_data, new_offsets), None)

    shift = (joined_starts(np.diff(new_offsets), row_offsets, gap) - new_offsets[:-1])[item]
    return _shaped_like(rows, new_items), replace(
        marks[mark], starts=new_edges[1:-1:2] + shift, ends=new_edges[2::2] + shift
    )


def _items(rows: pa.Array) -> tuple[pa.Array, Ints]:
    """The innermost strings, and each row's first."""
    if not pa.types.is_list(rows.type):
        return rows, np.arange(len(rows) + 1)
    items, offsets = _items(rows.flatten())
    return items, offsets[list_offsets(rows)]


def _shaped_like(rows: pa.Array, items: pa.Array) -> pa.Array:
    if not pa.types.is_list(rows.type):
        return items
    inner = _shaped_like(rows.flatten(), items)
    return pa.ListArray.from_arrays(list_offsets(rows).astype(np.int32), inner, mask=rows.is_null())
