"""Rows of any kind as tokens and sentences."""

import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text.given_tokens import GivenTokens
from tagbeam.pipeline.text.tokenizer import TextTokens, tokenize
from tagbeam.schemas.output import InputKind
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

_ITEM_BREAK = "\u2029"  # between the items of a list of texts: one code point, and it always ends a sentence

Tokens = TextTokens | GivenTokens


def split_rows(rows: pa.Array, kind: InputKind, settings: TokenizerSettings) -> Tokens:
    if kind in ("tokens", "document"):
        return GivenTokens.from_rows(rows, settings)
    if kind == "texts":
        rows = pc.binary_join(pa.ListArray.from_arrays(rows.offsets, rows.values.fill_null("")), _ITEM_BREAK)
    return tokenize(rows, settings)
