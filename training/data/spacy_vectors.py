"""The word vectors of a spaCy model."""

import importlib
from collections.abc import Iterator
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pyarrow as pa

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.vector_files import Block

_BLOCK_WORDS = 20_000


def is_spacy_model(source: str | Path) -> bool:
    return (Path(source) / "vocab/vectors").is_file() or str(source) in entry_points(group="spacy_models").names


def spacy_vectors(source: str | Path) -> Iterator[Block]:
    """In the model's own order, which has the commonest words first."""
    try:
        spacy = importlib.import_module("spacy")
        vocab = spacy.load(str(source), config={"nlp": {"pipeline": [], "disabled": []}}).vocab
    except (ImportError, OSError, ValueError) as error:
        raise TagbeamError(f"Cannot load the spaCy model {source}: {error}") from None
    table = vocab.vectors
    if not table.size:
        raise TagbeamError(f"The spaCy model {source} has no word vectors. Those that end in _md and _lg do.")
    # A floret table holds pieces of words, so it is asked about the words that the model has met.
    keys = list(vocab.strings) if table.mode == "floret" else [key for key in table.key2row if key in vocab.strings]
    for start in range(0, len(keys), _BLOCK_WORDS):
        block = keys[start : start + _BLOCK_WORDS]
        yield pa.array([vocab.strings.as_string(key) for key in block], pa.string()), np.asarray(table.get_batch(block))
