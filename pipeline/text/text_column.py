"""The column to label: finding it, telling what it holds, and bringing it to one plain type."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import InputKind
from tagbeam.schemas.ragged import Ints, offsets_of

MAX_ROW_BYTES = 16 << 20
DEPTHS: dict[InputKind, int] = {"text": 0, "texts": 1, "tokens": 1, "document": 2}
TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())
LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)


def _leaf(kind: pa.DataType) -> tuple[pa.DataType, int]:
    """The type of the innermost values, and how many lists lie around them."""
    if isinstance(kind, LIST_TYPES):
        leaf, depth = _leaf(kind.value_type)
        return leaf, depth + 1
    if isinstance(kind, pa.BaseExtensionType):
        return _leaf(kind.storage_type)
    return _leaf(kind.value_type) if pa.types.is_dictionary(kind) else (kind, 0)


def text_depth(kind: pa.DataType) -> int | None:
    """0 for text, 1 for a list of it, 2 for a list of lists, and None for any other type."""
    leaf, depth = _leaf(kind)
    is_text = leaf in TEXT_TYPES or pa.types.is_null(leaf) or pa.types.is_fixed_size_binary(leaf)
    return depth if is_text and depth <= 2 else None


def holds_only_nulls(kind: pa.DataType) -> bool:
    return pa.types.is_null(kind)


def _paths(
    fields: pa.Schema | pa.StructType, above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], pa.DataType]]:
    for field in fields:
        yield (*above, field.name), field.type
        if pa.types.is_struct(field.type):
            yield from _paths(field.type, (*above, field.name))


def find_column(schema: pa.Schema, column: str) -> tuple[tuple[str, ...], pa.DataType]:
    """The path and type of a column, which may be `struct.field`."""
    if (at := schema.get_field_index(column)) >= 0 and text_depth(kind := schema.field(at).type) is not None:
        return (column,), kind
    columns = {".".join(path): (path, kind) for path, kind in sorted(_paths(schema), key=lambda pair: -len(pair[0]))}
    if column in columns and text_depth(columns[column][1]) is not None:
        return columns[column]
    likely = [name for name, (_, kind) in columns.items() if text_depth(kind) is not None]
    likely.sort(key=lambda name: -difflib.SequenceMatcher(None, name.lower(), column.lower()).ratio())
    fault = (
        f"Column {column!r} holds {columns[column][1]}, not text"
        if column in columns
        else f"There is no column {column!r}"
    )
    advice = f"Choose one with --column: {', '.join(map(repr, likely[:10]))}" if likely else "No column holds text"
    raise TagbeamError(f"{fault}. {advice}.")


def select(batch: pa.RecordBatch | pa.Table, path: tuple[str, ...]) -> pa.Array:
    values = batch.column(path[0])
    return pc.struct_field(values, list(path[1:])) if path[1:] else values


def input_kinds(
    types: Mapping[str, pa.DataType], given: str | None, sample: Callable[[str], pa.Array]
) -> dict[str, InputKind]:
    """What each column holds. Where some hold lists, `given` speaks of those alone."""
    any_lists = any(map(text_depth, types.values()))
    return {
        column: input_kind(kind, None if any_lists and not text_depth(kind) else given, partial(sample, column))
        for column, kind in types.items()
    }


def input_kind(kind: pa.DataType, given: str | None, sample: Callable[[], pa.Array]) -> InputKind:
    """What a column of this type holds. A list of strings may be tokens or texts; `sample` tells, if it can."""
    depth = text_depth(kind)
    if given not in (None, "tokens", "texts"):
        raise TagbeamError(f"--input must be tokens or texts, not {given!r}.")
    if depth == 0 and given == "tokens" and not holds_only_nulls(kind):
        raise TagbeamError("--input tokens needs a column of lists, and this one holds strings. Leave the option out.")
    if depth == 2 and given == "texts":
        raise TagbeamError("--input texts needs a list of strings, and this column holds lists of lists.")
    if depth == 2:
        return "document"
    if given == "tokens":
        return "tokens"
    if depth == 0:
        return "text"
    if given == "texts":
        return "texts"
    if _look_like_texts(as_binary(sample(), 1).flatten().drop_null()):
        raise TagbeamError(
            "Items of this list column hold several words, so they may be texts rather than tokens. "
            "Say which with --input texts or --input tokens."
        )
    return "tokens"


def _look_like_texts(items: pa.Array) -> bool:
    """A token may hold a space, as in `New York`. Most do not, and hardly any holds a whole clause."""
    sizes = pc.binary_length(items).to_numpy()
    spaced, clauses = (
        pc.match_substring_regex(items, rf"\S(\s+\S+){{{gaps}}}").to_numpy(zero_copy_only=False) for gaps in (1, 3)
    )
    return bool(2 * spaced.sum() > len(items) or 20 * sizes[clauses].sum() > sizes.sum())


def _nested(leaf: pa.DataType, depth: int) -> pa.DataType:
    return pa.list_(_nested(leaf, depth - 1)) if depth else leaf


def binary_type(depth: int) -> pa.DataType:
    return _nested(pa.large_binary(), depth)


def as_binary(values: pa.Array, depth: int) -> pa.Array:
    """The same values as `large_binary`, in `depth` plain lists. The bytes are not yet known to be UTF-8."""
    if holds_only_nulls(values.type):
        return pa.nulls(len(values), binary_type(depth))
    if isinstance(values, pa.ExtensionArray):
        return as_binary(values.storage, depth)
    if pa.types.is_dictionary(values.type):
        return as_binary(values.dictionary, depth).take(values.indices)
    if depth == 0:
        return values.cast(pa.large_binary())
    offsets = pa.array(list_offsets(values), pa.int32())
    return pa.ListArray.from_arrays(offsets, as_binary(values.flatten(), depth - 1), mask=values.is_null())


def list_offsets(lists: pa.Array) -> Ints:
    """Offsets into `lists.flatten()`; a null list is empty."""
    return offsets_of(pc.list_value_length(lists).fill_null(0).to_numpy())


def row_bytes(values: pa.Array) -> Ints:
    """The size of each row of an `as_binary` array, counting a space after each string."""
    if not pa.types.is_list(values.type):
        lengths = pc.binary_length(values)
        return (lengths.fill_null(0) if lengths.null_count else lengths).to_numpy() + 1
    return np.diff(offsets_of(row_bytes(values.flatten()))[list_offsets(values)]) + 1


def as_text(values: pa.Array, depth: int) -> tuple[pa.Array, dict[int, str]]:
    """An `as_binary` array as strings. Rows that cannot be labelled become null, and are returned with their causes."""
    too_long = np.flatnonzero(row_bytes(values) > MAX_ROW_BYTES + 1).tolist()
    faults = dict.fromkeys(too_long, f"the text is over the limit of {MAX_ROW_BYTES >> 20} MiB a row")
    wanted = _nested(pa.string(), depth)

    def without_faults() -> pa.Array:
        if not faults:
            return values
        rows = np.arange(len(values))
        return values.take(pa.array(rows, mask=np.isin(rows, list(faults))))

    def find_invalid(first: int, count: int) -> None:
        try:
            values.take(np.arange(first, first + count)).cast(wanted)
        except pa.ArrowInvalid:
            if count == 1:
                faults.setdefault(first, "the text is not valid UTF-8")
            else:
                find_invalid(first, count // 2)
                find_invalid(first + count // 2, count - count // 2)

    try:
        return without_faults().cast(wanted), faults
    except pa.ArrowInvalid:
        find_invalid(0, len(values))
        return without_faults().cast(wanted), faults


def top_level_names(columns: Iterable[str]) -> set[str]:
    """The columns in which these may lie.

    >>> sorted(top_level_names(["page.body"]))
    ['page', 'page.body']
    """
    return {column.rsplit(".", cuts)[0] for column in columns for cuts in range(column.count(".") + 1)}
