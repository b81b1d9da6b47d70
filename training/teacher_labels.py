"""Unlabelled Parquet as a corpus, labelled by teachers whose answers are cached."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import safetensors.numpy

from tagbeam.pipeline import text_column
from tagbeam.pipeline.inputs import find_inputs
from tagbeam.pipeline.labeller import split_rows
from tagbeam.pipeline.storage import Location
from tagbeam.pipeline.survey import Survey
from tagbeam.pipeline.unit_reader import End, Selection, read_batches
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import offsets_of, string_bytes
from tagbeam.schemas.tags import Prediction
from tagbeam.training.corpus import Corpus
from tagbeam.training.teachers import Panel, Teacher

DEFAULT_TOKENS = 2_000_000  # read when no limit on rows is given
_SHARD_SENTENCES = 1000
_BATCH_BYTES = 1 << 20


def read_sentences(
    source: str, out: Path, column: str, given: str | None, limit: int | None, tokenizer: TokenizerSettings
) -> Sentences:
    survey = Survey.of(*find_inputs(source, Location.parse(out)), limit)
    kind = survey.settle_column(column, given)
    for path, cause in survey.unreadable.items():
        raise TagbeamError(f"Cannot read {path}: {cause}")

    def parts() -> Iterator[Sentences]:
        for batch in read_batches(Selection(survey.root, column, kind, pa.schema([])), survey.units, _BATCH_BYTES):
            for piece in batch:
                if not isinstance(piece, End):
                    yield split_rows(
                        text_column.as_text(piece.text, text_column.DEPTHS[kind])[0], kind, tokenizer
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


def teach(panel: Panel, sentences: Sentences, cache: Path, on_progress: Callable[[float], None]) -> Corpus:
    tags = []
    for start in range(0, len(sentences), _SHARD_SENTENCES):
        shard = sentences.take(np.arange(start, min(len(sentences), start + _SHARD_SENTENCES)))
        tags.append(panel.vote([_cached(teacher, shard, cache) for teacher in panel.teachers], shard))
        on_progress(start + len(shard))
    names = pa.array(panel.tag_set.names).take(np.concatenate(tags))
    return Corpus(sentences.words.take(sentences.tokens), names, np.zeros(len(names), int), sentences.offsets)


def _cached(teacher: Teacher, shard: Sentences, cache: Path) -> Prediction:
    """The file's name is a digest of the teacher and the text, so a cached answer is never stale."""
    digest = hashlib.sha256(teacher.identity.encode())
    for part in (*string_bytes(shard.words.take(shard.tokens)), shard.offsets):
        digest.update(part.tobytes())
    file = cache / f"{digest.hexdigest()[:32]}.safetensors"
    if not file.exists():
        Location.parse(file).write(safetensors.numpy.save(vars(teacher.predict(shard))))
    return Prediction(**safetensors.numpy.load_file(file))
