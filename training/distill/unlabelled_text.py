"""The sentences of an unlabelled input."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources.batches import End, Selection, read_batches
from tagbeam.pipeline.sources.opening import open_inputs
from tagbeam.pipeline.sources.survey import Survey
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.text import text_column
from tagbeam.pipeline.text.splitting import split_rows
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import offsets_of

DEFAULT_TOKENS = 2_000_000  # read when no limit on rows is given
_BATCH_BYTES = 1 << 20


def read_sentences(
    source: str, out: Path, column: str, given: str | None, limit: int | None, tokenizer: TokenizerSettings
) -> Sentences:
    survey = Survey.of(open_inputs(source, Location.parse(out)), limit, text_column.top_level_names([column]))
    kind = survey.settle_columns([column], given)[column]
    for path, cause in survey.unreadable.items():
        raise TagbeamError(f"Cannot read {path}: {cause}")

    def parts() -> Iterator[Sentences]:
        for batch in read_batches(Selection(survey.source, {column: kind}), survey.units, _BATCH_BYTES):
            for piece in batch:
                if not isinstance(piece, End):
                    yield split_rows(
                        text_column.as_text(piece.texts[0], text_column.DEPTHS[kind])[0], kind, tokenizer
                    ).sentences
                elif piece.error:
                    raise TagbeamError(f"Cannot read {piece.unit.path}: {piece.error}")

    tokens, lengths = [], []
    for part in parts():
        tokens.append(part.words.take(part.tokens))
        lengths.append(part.lengths)
        if limit is None and sum(map(len, tokens)) >= DEFAULT_TOKENS:
            break
    if not any(map(len, tokens)):
        raise TagbeamError(f"Column {column!r} of {source} holds no text.")
    return Sentences.encode(pa.concat_arrays(tokens), offsets_of(np.concatenate(lengths)))
