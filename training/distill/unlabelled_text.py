"""The sentences of an unlabelled input."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources import formats
from tagbeam.pipeline.sources.batches import End, Selection, read_batches
from tagbeam.pipeline.sources.opening import open_inputs
from tagbeam.pipeline.sources.scanned import Reading
from tagbeam.pipeline.sources.survey import Survey
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.text import text_column
from tagbeam.pipeline.text.splitting import split_rows
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import offsets_of

DEFAULT_TOKENS = 2_000_000  # chosen when no limit on rows is given
_POOL_TOKENS = 16_000_000  # read, to choose them from
_SURVEYED_BYTES = 2 << 30  # of files drawn at random, since some formats have to be read to be surveyed
_ENCODED = (formats.JSONL, formats.CSV, formats.TSV, formats.TEXT)
_BATCH_BYTES = 1 << 20


def read_sentences(
    source: str, out: Path, reading: Reading, given: str | None, limit: int | None, tokenizer: TokenizerSettings
) -> Sentences:
    """Those of the first `limit` rows, or else a rich sample of the whole input."""
    inputs, [column] = open_inputs(source, Location.parse(out), reading=replace(reading, encoding=None)), reading.texts
    if reading.encoding and inputs.source.origin.format in _ENCODED:  # else it is meant for the labelled files
        inputs = open_inputs(source, Location.parse(out), reading=reading)
    if not limit:
        names = list(inputs.files)
        Random(0).shuffle(names)
        inputs = replace(inputs, files={name: inputs.files[name] for name in names})
    survey = Survey.of(inputs, limit, text_column.top_level_names([column]), None if limit else _SURVEYED_BYTES)
    units = survey.units if limit else sorted(survey.units, key=lambda unit: (unit.path, unit.start))
    kind = survey.settle_columns([column], given)[column]
    for path, cause in survey.unreadable.items():
        raise TagbeamError(f"Cannot read {path}: {cause}")

    def parts(unit: Unit) -> Iterator[Sentences]:
        for batch in read_batches(Selection(survey.source, {column: kind}), [unit], _BATCH_BYTES):
            for piece in batch:
                if not isinstance(piece, End):
                    rows = text_column.as_text(piece.texts[0], text_column.DEPTHS[kind])[0]
                    yield split_rows(rows, kind, tokenizer).sentences
                elif piece.error:
                    raise TagbeamError(f"Cannot read {piece.unit.path}: {piece.error}")

    # Units come in a fixed random order, and each gives its share of what is still wanted.
    pool: dict[int, list[Sentences]] = {}
    wanted = math.inf if limit else _POOL_TOKENS
    for done, number in enumerate(np.random.default_rng(0).permutation(len(units))):
        if wanted <= 0:
            break
        enough = wanted - wanted / (len(units) - done)
        for part in parts(units[number]):
            pool.setdefault(number, []).append(part)
            if (wanted := wanted - len(part.tokens)) <= enough:
                break
    found = [part for number in sorted(pool) for part in pool[number] if len(part)]
    if not found:
        raise TagbeamError(f"Column {column!r} of {source} holds no text.")
    return _joined(found) if limit else rich_sample(_joined(found), DEFAULT_TOKENS)


def _joined(parts: list[Sentences]) -> Sentences:
    tokens = pa.chunked_array([pa.DictionaryArray.from_arrays(part.tokens, part.words) for part in parts])
    whole = tokens.combine_chunks()
    return Sentences(whole.dictionary, whole.indices.to_numpy(), offsets_of(np.concatenate([p.lengths for p in parts])))


def rich_sample(sentences: Sentences, most_tokens: int) -> Sentences:
    """No sentence twice, and each drawn by the mean rarity of its words, since names are rare words."""
    if len(sentences.tokens) <= most_tokens:
        return sentences
    random, starts = np.random.default_rng(0), sentences.offsets[:-1]
    marks = np.add.reduceat(random.integers(2**63, size=len(sentences.words))[sentences.tokens], starts)
    distinct = np.unique(marks, return_index=True)[1]
    rarity = np.add.reduceat(np.bincount(sentences.tokens)[sentences.tokens] ** -0.5, starts) / sentences.lengths
    order = distinct[np.argsort(random.exponential(size=len(distinct)) / rarity[distinct])]
    return sentences.take(np.sort(order[np.cumsum(sentences.lengths[order]) <= most_tokens]))
