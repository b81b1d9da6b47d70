"""Sentences as a corpus, labelled by teachers whose answers are cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import safetensors.numpy

from tagbeam.pipeline.annotators.annotator import TaggingAnnotator
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import string_bytes
from tagbeam.schemas.tags import Prediction
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.distill.teachers import Panel

_SHARD_SENTENCES = 1000


def teach(panel: Panel, sentences: Sentences, cache: Path, on_progress: Callable[[float], None]) -> Corpus:
    tags = []
    for start in range(0, len(sentences), _SHARD_SENTENCES):
        shard = sentences.take(np.arange(start, min(len(sentences), start + _SHARD_SENTENCES)))
        tags.append(panel.vote([_cached(teacher, shard, cache) for teacher in panel.teachers], shard))
        on_progress(start + len(shard))
    names = pa.array(panel.tag_set.names).take(np.concatenate(tags))
    return Corpus(sentences.words.take(sentences.tokens), names, np.zeros(len(names), int), sentences.offsets)


def _cached(teacher: TaggingAnnotator, shard: Sentences, cache: Path) -> Prediction:
    """The file's name is a digest of the teacher and the text, so a cached answer is never stale."""
    digest = hashlib.sha256(teacher.digest.encode())
    for part in (*string_bytes(shard.words.take(shard.tokens)), shard.offsets):
        digest.update(part.tobytes())
    file = cache / f"{digest.hexdigest()[:32]}.safetensors"
    if not file.exists():
        Location.parse(file).write(safetensors.numpy.save(vars(teacher.predict(shard))))
    return Prediction(**safetensors.numpy.load_file(file))
