"""spaCy's models, by an installed one's name or by folder: whole, or their word vectors alone."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.vector_files import Block

_BLOCK_WORDS = 20_000


def is_spacy_model(source: str | Path) -> bool:
    return (Path(source) / "config.cfg").is_file() or str(source) in entry_points(group="spacy_models").names


@contextmanager
def _loading(source: str | Path) -> Iterator[Any]:
    try:
        yield importlib.import_module("spacy")
    except (ImportError, OSError, ValueError) as error:
        raise TagbeamError(f"Cannot load the spaCy model {source}: {error}") from None


def spacy_pipeline(source: str) -> Any:
    with _loading(source) as spacy:
        return spacy.load(source)


def spacy_vocabulary(source: str | Path) -> Any:
    """Without the pipeline, whose tokenizer may need other packages."""
    with _loading(source) as spacy:
        folder = Path(source) if Path(source).is_dir() else spacy.util.get_package_path(str(source))
        return spacy.vocab.Vocab().from_disk(next(folder.glob("**/vocab"), folder / "vocab"), exclude=["lookups"])


def spacy_vectors(source: str | Path) -> Iterator[Block]:
    """In the model's own order, which has the commonest words first."""
    vocabulary = spacy_vocabulary(source)
    table, strings = vocabulary.vectors, vocabulary.strings
    if not table.size:
        raise TagbeamError(f"The spaCy model {source} has no word vectors. Those that end in _md and _lg do.")
    # A floret table holds pieces of words, so it is asked about the words that the model has met.
    keys = list(strings) if table.mode == "floret" else [key for key in table.key2row if key in strings]
    for start in range(0, len(keys), _BLOCK_WORDS):
        block = keys[start : start + _BLOCK_WORDS]
        yield pa.array([strings.as_string(key) for key in block], pa.string()), np.asarray(table.get_batch(block))
