"""One type for a column that differs between files."""

import pyarrow as pa

from tagbeam.pipeline.sources.nested_types import leaves

_STRINGS = (pa.string(), pa.large_string(), pa.string_view())


def common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType | None:
    """None if there is none, or if it would round."""
    if first == second or pa.types.is_null(second):
        return first
    if pa.types.is_null(first):
        return second
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in (first, second)]
    if all(kind in _STRINGS for kind in plain):
        return plain[0]
    try:
        common = pa.unify_schemas([pa.schema([("x", kind)]) for kind in plain], promote_options="permissive").types[0]
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        return None
    rounded = any(map(pa.types.is_decimal, _replaced(first, common) + _replaced(second, common))) and _has_floats(
        common
    )
    return None if rounded else common


def depends_on_values(own: pa.DataType, common: pa.DataType) -> bool:
    """Whether some values of one type do not fit the other, as with a large integer among floats."""
    return any(
        pa.types.is_temporal(kind) or kind == pa.uint64() or (pa.types.is_integer(kind) and _has_floats(common))
        for kind in _replaced(own, common)
    )


def with_wide_indices(field: pa.Field) -> pa.Field:
    """Row groups that each have 100 categories may have 200 between them."""
    kind = field.type
    if pa.types.is_dictionary(kind) and kind.index_type.bit_width < 32:
        index = pa.int32() if pa.types.is_signed_integer(kind.index_type) else pa.uint32()
        return field.with_type(pa.dictionary(index, kind.value_type, kind.ordered))
    return field


def _replaced(own: pa.DataType, common: pa.DataType) -> list[pa.DataType]:
    before, after = list(leaves(own)), list(leaves(common))
    return [kind for kind in before if before.count(kind) > after.count(kind)]


def _has_floats(kind: pa.DataType) -> bool:
    return any(map(pa.types.is_floating, leaves(kind)))
