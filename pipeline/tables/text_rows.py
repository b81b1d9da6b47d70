"""One column's rows as valid text, tokenized once for each way that is asked for."""

from dataclasses import dataclass, field

import pyarrow as pa

from tagbeam.pipeline.annotators.passage import Passage
from tagbeam.pipeline.text.text_column import DEPTHS, as_text
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.output import InputKind

_GAPS: dict[InputKind, int] = {"text": 0, "texts": len("\u2029".encode()), "tokens": 1, "document": 1}


@dataclass(frozen=True)
class TextRows:
    rows: pa.Array
    kind: InputKind
    faults: dict[int, str]  # the rows that became null, with the cause
    _passages: dict[TokenizerSettings | None, Passage] = field(default_factory=dict)

    @classmethod
    def of(cls, binary: pa.Array, kind: InputKind) -> "TextRows":
        """From an array made by `text_column.as_binary`."""
        rows, faults = as_text(binary, DEPTHS[kind])
        return cls(rows, kind, faults)

    @property
    def missing(self) -> pa.Array | None:
        return self.rows.is_null() if self.rows.null_count else None

    @property
    def gap(self) -> int:
        """The bytes between a row's items in its passage."""
        return _GAPS[self.kind]

    def passage(self, settings: TokenizerSettings) -> Passage:
        key = settings if self.kind in ("text", "texts") else None
        if key not in self._passages:
            self._passages[key] = Passage(self.rows, self.kind, settings)
        return self._passages[key]
