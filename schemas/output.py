"""The columns that labelling adds."""

from collections.abc import Mapping, Sequence
from typing import Literal

import pyarrow as pa

# text: a string a row. texts: a list of them. tokens: a sentence a row. document: a list of sentences a row.
InputKind = Literal["text", "texts", "tokens", "document"]

TOKENS_COLUMN = "tokens"
ROW_ID_FIELDS = [pa.field("source_file", pa.string()), pa.field("source_row", pa.int64())]

_STRINGS = pa.list_(pa.string())
_TEXT_TYPES = {"text": pa.string(), "texts": _STRINGS, "tokens": _STRINGS, "document": pa.list_(_STRINGS)}
_PLACE = [("text", pa.string()), ("start", pa.int32()), ("end", pa.int32())]
SPAN = pa.struct([("label", pa.string()), *_PLACE, ("score", pa.float32())])
SPAN_WITH_ID = pa.struct([*SPAN, ("id", pa.string())])
TOKEN = pa.struct([*_PLACE, ("sentence", pa.int32())])


def redacted_name(column: str) -> str:
    return column.replace(".", "_")


def column_prefixes(columns: Sequence[str]) -> list[str]:
    """What the names of each labelled column's results start with.

    >>> column_prefixes(["text"]), column_prefixes(["title", "page.body"])
    ([''], ['title_', 'page_body_'])
    """
    return [f"{redacted_name(column)}_" if len(columns) > 1 else "" for column in columns]


def added_fields(
    model_names: Sequence[str], kinds: Mapping[str, InputKind], tags: bool, ids: bool = False, redact: bool = False
) -> list[pa.Field]:
    """For each labelled column in turn: its redacted text, each model's spans, the tokens and each model's tags."""
    fields, spans = [], pa.list_(SPAN_WITH_ID if ids else SPAN)
    for prefix, (column, kind) in zip(column_prefixes(list(kinds)), kinds.items(), strict=True):
        unit = {"unit": "code_points" if kind in ("text", "texts") else "tokens"}
        if redact:
            fields.append(pa.field(redacted_name(column), _TEXT_TYPES[kind]))
        fields += [pa.field(prefix + name, spans, metadata=unit) for name in model_names]
        if tags:
            fields.append(pa.field(prefix + TOKENS_COLUMN, pa.list_(TOKEN), metadata=unit))
            fields += [pa.field(f"{prefix}{name}_tags", _STRINGS) for name in model_names]
    return fields
