"""The columns that labelling adds."""

from typing import Literal

import pyarrow as pa

# text: a string a row. texts: a list of them. tokens: a sentence a row. document: a list of sentences a row.
InputKind = Literal["text", "texts", "tokens", "document"]

TOKENS_COLUMN = "tokens"
ROW_ID_FIELDS = [pa.field("source_file", pa.string()), pa.field("source_row", pa.int64())]

_PLACE = [("text", pa.string()), ("start", pa.int32()), ("end", pa.int32())]
SPAN = pa.struct([("label", pa.string()), *_PLACE, ("score", pa.float32())])
TOKEN = pa.struct([*_PLACE, ("sentence", pa.int32())])


def added_fields(model_names: list[str], kind: InputKind, tags: bool) -> list[pa.Field]:
    unit = {"unit": "code_points" if kind in ("text", "texts") else "tokens"}
    fields = [pa.field(name, pa.list_(SPAN), metadata=unit) for name in model_names]
    if tags:
        fields.append(pa.field(TOKENS_COLUMN, pa.list_(TOKEN), metadata=unit))
        fields += [pa.field(f"{name}_tags", pa.list_(pa.string())) for name in model_names]
    return fields
