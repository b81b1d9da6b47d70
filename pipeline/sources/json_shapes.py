"""The shape of JSON values, and the one Arrow type that holds all values of a shape unchanged.

A shape is itself JSON: null, "bool", "string", a number's flags, [the items' shape], {each key's shape}, or ANY for
values that share no type and are kept as JSON text.

>>> arrow_type(join(shape_of({"n": 1, "tags": []}), shape_of({"n": 1.5, "tags": [None, "x"]})))
StructType(struct<n: double, tags: list<item: string>>)
>>> join(shape_of(1), shape_of("one")) == join(shape_of(2**53 + 1), shape_of(0.5)) == ANY
True
"""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

Shape = Any

ANY = "any"
MOST_DEPTH, MOST_KEYS = 30, 2000
TOO_DEEP = f"is nested over the limit of {MOST_DEPTH} levels"
TWICE = object()  # stands for the values of a key that an object has twice

_NEGATIVE, _PAST_FLOAT, _PAST_SIGNED, _FRACTION = 1, 2, 4, 8
_EXACT_IN_FLOAT = 2**53
_TEXTS = (None, "string", [None], ["string"], [[None]], [["string"]])


class BadValue(Exception):
    """Says what is wrong with a line, and never quotes it."""


def shape_of(value: Any, depth: int = 1) -> Shape:
    kind = type(value)
    if kind is str:
        if not value.isascii():
            try:
                value.encode()
            except UnicodeError:
                raise BadValue("has half of a surrogate pair") from None
        return "string"
    if kind is int:
        return _integer_shape(value)
    if kind is float:
        return _FRACTION
    if value is None or kind is bool:
        return None if value is None else "bool"
    if value is TWICE:
        raise BadValue("has a key twice")
    if depth >= MOST_DEPTH:
        raise BadValue(TOO_DEEP)
    if kind is dict:
        shape_of("".join(value))
        fields = {key: shape_of(item, depth + 1) for key, item in value.items()}
        return fields if len(fields) <= MOST_KEYS else ANY
    items = None
    for item in value:
        items = join(items, shape_of(item, depth + 1))
    return [items]


def _integer_shape(value: int) -> Shape:
    if not -(2**63) <= value < 2**64:
        return ANY
    return _NEGATIVE * (value < 0) | _PAST_FLOAT * (abs(value) > _EXACT_IN_FLOAT) | _PAST_SIGNED * (value >= 2**63)


def join(first: Shape, second: Shape) -> Shape:
    if second is None or first == second:
        return first
    if first is None:
        return second
    match first, second:
        case int(), int():
            flags = first | second
            clash = (flags & _FRACTION and flags & _PAST_FLOAT) or (flags & _NEGATIVE and flags & _PAST_SIGNED)
            return ANY if clash else flags
        case list(), list():
            return [join(first[0], second[0])]
        case dict(), dict():
            fields = first | {key: join(first.get(key), shape) for key, shape in second.items()}
            return fields if len(fields) <= MOST_KEYS else ANY  # then the keys are data, such as words with counts
    return ANY


def may_be_text(shape: Shape, column: str) -> bool:
    """Whether what lies at `column`, such as `page.body`, can be labelled or is missing."""
    if shape is None or not column:
        return shape in _TEXTS
    return isinstance(shape, dict) and all(
        may_be_text(inner, rest) for key, inner in shape.items() for rest in _below(key, [column])
    )


def only(shape: Shape, columns: Sequence[str]) -> Shape:
    """With ANY for all that is off the way to these columns.

    >>> only({"page": {"body": "string", "likes": {"Ana": 0}}}, ["page.body"])
    {'page': {'body': 'string', 'likes': 'any'}}
    """
    if "" in columns:
        return shape
    if not columns or not isinstance(shape, dict):
        return ANY
    return {key: only(inner, _below(key, columns)) for key, inner in shape.items()}


def _below(key: str, columns: Sequence[str]) -> list[str]:
    """The rest of each column's path that starts with the key."""
    return [column[len(key) + 1 :] for column in columns if f"{column}.".startswith(f"{key}.")]


def arrow_type(shape: Shape, json_text: pa.DataType = pa.json_()) -> pa.DataType:  # noqa: B008
    """Parquet has no struct without fields, so `{}` is JSON text too."""
    match shape:
        case None:
            return pa.null()
        case int():
            return pa.float64() if shape & _FRACTION else pa.uint64() if shape & _PAST_SIGNED else pa.int64()
        case list():
            return pa.list_(arrow_type(shape[0], json_text))
        case dict() if shape:
            return pa.struct({key: arrow_type(inner, json_text) for key, inner in shape.items()})
    return pa.string() if shape == "string" else pa.bool_() if shape == "bool" else json_text


def has_json_text(shape: Shape) -> bool:
    inner = shape.values() if isinstance(shape, dict) else shape if isinstance(shape, list) else ()
    return shape in (ANY, {}) or any(map(has_json_text, inner))


def to_array(values: list[Any], shape: Shape) -> pa.Array:
    if not has_json_text(shape):
        return pa.array(values, arrow_type(shape))
    plain = pa.array([_with_json_text(value, shape) for value in values], arrow_type(shape, pa.string()))
    return plain.cast(arrow_type(shape))


_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _with_json_text(value: Any, shape: Shape) -> Any:
    if value is None:
        return None
    if shape in (ANY, {}):
        return _dumps(value)
    if isinstance(shape, list):
        return [_with_json_text(item, shape[0]) for item in value]
    return {k: _with_json_text(item, shape[k]) for k, item in value.items()} if isinstance(shape, dict) else value


def numbers_fit(values: pa.Array | pa.ChunkedArray, shape: Shape) -> bool:
    """Whether these values, which Arrow parsed as the shape's type, add nothing to its flags."""
    match shape:
        case list():
            return numbers_fit(pc.list_flatten(values), shape[0])
        case dict():
            return all(numbers_fit(pc.struct_field(values, [at]), inner) for at, inner in enumerate(shape.values()))
        case int() if values.null_count < len(values):
            ends = pc.min_max(values).as_py().values()
            if shape & _FRACTION:  # a larger float may have been an integer, and lost digits
                return not any(abs(end) >= _EXACT_IN_FLOAT for end in ends)
            return all(join(shape, _integer_shape(end)) == shape for end in ends)
    return True
