"""Walking Arrow types that hold other types."""

from collections.abc import Callable, Iterator

import pyarrow as pa


def children(kind: pa.DataType) -> list[pa.Field]:
    """A struct's fields, a list's item, or a map's key and item."""
    if pa.types.is_map(kind):
        return [kind.key_field, kind.item_field]
    return [kind.field(at) for at in range(kind.num_fields)]


def leaves(kind: pa.DataType) -> Iterator[pa.DataType]:
    if not kind.num_fields:
        yield kind
    for child in children(kind):
        yield from leaves(child.type)


def with_children(kind: pa.DataType, fields: list[pa.Field]) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if pa.types.is_map(kind):
        return pa.map_(*fields, keys_sorted=kind.keys_sorted)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(fields[0], kind.list_size)
    if pa.types.is_large_list(kind):
        return pa.large_list(fields[0])
    return pa.list_(fields[0]) if pa.types.is_list(kind) else kind


def changed(field: pa.Field, change: Callable[[pa.Field], pa.Field]) -> pa.Field:
    """The field with `change` applied to it and to every field inside it."""
    if field.type.num_fields:
        field = field.with_type(with_children(field.type, [changed(child, change) for child in children(field.type)]))
    return change(field)
