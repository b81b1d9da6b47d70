"""Parsing lines of JSON. Arrow takes those that plainly fit a known shape, and Python's parser all others."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from tagbeam.pipeline.sources import json_shapes as shapes
from tagbeam.pipeline.sources.byte_streams import Block, lines_of, not_text
from tagbeam.pipeline.sources.json_shapes import BadValue, Shape
from tagbeam.schemas.ragged import Ints, string_bytes

Fields = dict[str, Shape]

_MOST_LINES = 16_384  # at once, since each of them gets a value in every column
_FEW_LINES = 128
_MOST_BRACKETS = 1_000_000  # in a line; each may become a Python object


class Lines(NamedTuple):
    """Some lines that are not blank."""

    texts: pa.Array
    numbers: Ints  # from 1

    def overlap(self, first: int, last: int) -> bool:
        return self.numbers[0] <= last and first <= self.numbers[-1]

    def parts(self, size: int = _FEW_LINES) -> Iterator["Lines"]:
        return (
            Lines(self.texts[at : at + size], self.numbers[at : at + size]) for at in range(0, len(self.texts), size)
        )


def lines_in(block: Block) -> list[Lines]:
    if not block.data:
        return []
    texts = pc.ascii_trim(lines_of(block.data).view(pa.string()), " \t\r")
    filled = np.flatnonzero(pc.binary_length(texts).to_numpy())
    return list(
        Lines(texts if len(filled) == len(texts) else texts.take(filled), block.line + filled).parts(_MOST_LINES)
    )


def parse_plainly(lines: Lines, fields: Fields, others_allowed: bool) -> pa.Table | None:
    """None unless each line is one object that fits the fields.

    Left to itself, Arrow guesses types, dies of a line that is `null`, and returns invalid arrays for bad bytes.
    """
    texts, empty = lines.texts, [key for key, shape in fields.items() if shape == {}]
    if not fields or any(shapes.has_json_text(shape) for shape in fields.values() if shape != {}):
        return None
    if not pc.all(pc.and_(pc.starts_with(texts, "{"), pc.ends_with(texts, "}"))).as_py():
        return None
    data = pa.py_buffer(string_bytes(pc.binary_join_element_wise(texts, "", "\n"))[0])
    schema = pa.schema({k: pa.struct([]) if k in empty else shapes.arrow_type(shape) for k, shape in fields.items()})
    try:
        texts.validate(full=True)
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore" if others_allowed else "error"),
        )
        table.validate()
    except (pa.ArrowException, UnicodeError):
        return None
    if len(table) != len(texts) or not all(map(shapes.numbers_fit, table.columns, fields.values())):
        return None
    for key in empty:
        braces = pc.if_else(table[key].is_valid(), "{}", None).cast(pa.json_())
        table = table.set_column(schema.get_field_index(key), key, braces)
    return table


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        record |= {key: shapes.TWICE for key, count in Counter(key for key, _ in pairs).items() if count > 1}
    return record


_decode = json.JSONDecoder(object_pairs_hook=_object).decode


class Record(NamedTuple):
    values: dict[str, Any]  # null in the fields that are at fault
    fields: Fields
    fault: str | None


def parse_carefully(lines: Lines, used: Collection[str] | None, encoding: str | None) -> Iterator[Record]:
    """Keys that are not `used` are not looked into, and get a rough shape."""
    for line in lines.texts.view(pa.binary()).to_pylist():
        try:
            if len(line) > _MOST_BRACKETS and line.count(b"{") + line.count(b"[") > _MOST_BRACKETS:
                raise BadValue(f"opens over {_MOST_BRACKETS:,} brackets")
            values = _decode(line.decode().removeprefix("\ufeff"))  # files joined by `cat` have marks inside
            if type(values) is not dict:
                raise BadValue("is not a JSON object")
            shapes.shape_of("".join(values))
        except UnicodeError:
            yield Record({}, {}, not_text(encoding))
        except json.JSONDecodeError as error:
            yield Record({}, {}, f"is not JSON: {error.msg.removesuffix(' at').lower()}")
        except (RecursionError, BadValue, ValueError) as error:
            causes = {RecursionError: shapes.TOO_DEEP, ValueError: "has a number of thousands of digits"}
            yield Record({}, {}, causes.get(type(error), str(error)))
        else:
            fields, fault = {}, None
            for key, value in values.items():
                try:
                    is_used = used is None or key in used
                    fields[key] = shapes.shape_of(value) if is_used else "string" if type(value) is str else shapes.ANY
                except BadValue as error:
                    fault, fields[key], values[key] = str(error), None, None
            yield Record(values, fields, fault)


def widened(known: Fields, fields: Fields, texts: Sequence[str]) -> tuple[Fields, Fields]:
    """`known` joined with the fields, and apart from that those that would make a column of `texts` unfit to label."""
    wider, unfit = {}, {}
    for key, shape in fields.items():
        if key not in known or (shape is not None and shape != known[key]):
            joined = shapes.join(known.get(key), shape)
            if all(shapes.may_be_text({key: joined}, column) for column in texts):
                wider[key] = joined
            else:
                unfit[key] = shape
    return known | wider if wider else known, unfit
