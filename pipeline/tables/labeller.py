"""The one labeller: a column of text or tokens in, columns of spans out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.annotators.annotator import Annotator
from tagbeam.pipeline.system.processes import Processes
from tagbeam.pipeline.text.splitting import Tokens, split_rows
from tagbeam.pipeline.text.text_column import DEPTHS, as_text
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.output import SPAN, TOKEN, InputKind
from tagbeam.schemas.ragged import Ints

_BYTES_PER_TOKEN = 4  # on the low side, so that a batch rarely needs two runs of the graph
_LEAST_BYTES_FOR_A_PROCESS = 200_000


@dataclass(frozen=True)
class Labelled:
    columns: list[pa.Array]  # in the order of `schemas.output.added_fields`
    row_tokens: Ints
    row_spans: Ints
    faults: dict[int, str]  # the rows that got null labels, with the cause

    def rows(self, start: int, end: int) -> "Labelled":
        faults = {row - start: cause for row, cause in self.faults.items() if start <= row < end}
        part = slice(start, end)
        return Labelled([column[part] for column in self.columns], self.row_tokens[part], self.row_spans[part], faults)


def check_tokenizers(models: Iterable[Annotator], kind: InputKind, tags: bool) -> None:
    if tags and kind in ("text", "texts") and len({model.tokenizer for model in models}) > 1:
        raise TagbeamError(
            "--tags writes one list of tokens, and these models tokenize differently. Run them in separate jobs."
        )


@dataclass(frozen=True)
class Labeller:
    """Safe to call from many threads."""

    models: Mapping[str, Annotator]
    kind: InputKind
    tags: bool = False
    min_score: float = 0.0
    processes: Processes | None = None  # where large batches go

    @property
    def batch_bytes(self) -> int:
        """How much text one call should get."""
        return _BYTES_PER_TOKEN * min(model.batch_tokens for model in self.models.values())

    def label(self, rows: pa.Array) -> Labelled:
        """Label an array made by `text_column.as_binary`."""
        if self.processes and rows.nbytes > _LEAST_BYTES_FOR_A_PROCESS:
            # A slice would be pickled with all that it was cut from.
            return self.processes.call(replace(self, processes=None).label, pa.concat_arrays([rows]))
        rows, faults = as_text(rows, DEPTHS[self.kind])
        missing = rows.is_null() if rows.null_count else None
        tokenized = self._tokenize(rows)

        def by_row(items: pa.Array, offsets: Ints) -> pa.Array:
            return pa.ListArray.from_arrays(offsets.astype(np.int32), items, mask=missing)

        span_columns, tag_columns, row_spans = [], [], np.zeros(len(rows), np.int64)
        for model in self.models.values():
            tokens, tag_set = tokenized[model.tokenizer], model.tag_set
            spans, scores = model.annotate(tokens.sentences)
            unfiltered = spans
            if self.min_score:
                likely = scores.astype(np.float64) >= self.min_score
                spans, scores = spans[likely], scores[likely]

            offsets = np.searchsorted(spans.starts, tokens.row_offsets)
            row_spans += np.diff(offsets)
            labels = pa.array(tag_set.labels, pa.string()).take(spans.labels)
            places = _places(tokens, spans.starts, spans.ends, offsets)
            span_columns.append(by_row(pa.StructArray.from_arrays([labels, *places, scores], type=SPAN), offsets))
            if self.tags:
                shown = tag_set.public.tag(unfiltered if tag_set.task == "tokens" else spans, tokens.row_offsets[-1])
                tag_columns.append(by_row(pa.array(tag_set.public.names).take(shown), tokens.row_offsets))

        tokens = next(iter(tokenized.values()))
        if self.tags:
            each = np.arange(tokens.row_offsets[-1])
            fields = [*_places(tokens, each, each + 1, tokens.row_offsets), tokens.sentence_numbers().astype(np.int32)]
            tag_columns.insert(0, by_row(pa.StructArray.from_arrays(fields, type=TOKEN), tokens.row_offsets))
        return Labelled(span_columns + tag_columns, np.diff(tokens.row_offsets), row_spans, faults)

    def count_tokens(self, rows: pa.Array) -> int:
        return int(next(iter(self._tokenize(as_text(rows, DEPTHS[self.kind])[0]).values())).row_offsets[-1])

    def _tokenize(self, rows: pa.Array) -> Mapping[TokenizerSettings, Tokens]:
        """Models that tokenize alike share the work."""
        wanted = list(dict.fromkeys(model.tokenizer for model in self.models.values()))
        if self.kind in ("tokens", "document"):
            return dict.fromkeys(wanted, split_rows(rows, self.kind, wanted[0]))
        return {settings: split_rows(rows, self.kind, settings) for settings in wanted}


def _places(tokens: Tokens, starts: Ints, ends: Ints, row_offsets: Ints) -> list[pa.Array | Ints]:
    texts, starts, ends = tokens.locate(starts, ends, np.diff(row_offsets))
    return [texts, starts.astype(np.int32), ends.astype(np.int32)]
