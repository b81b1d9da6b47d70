"""A spaCy pipeline's entities as a teacher."""

import hashlib
import importlib
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.annotators.annotator import TaggingAnnotator
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import offsets_of
from tagbeam.schemas.tags import Prediction, Spans, TagSet

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\x{3000}-\x{30ff}\x{ff00}-\x{ffef}]"


def is_spacy_pipeline(name: str) -> bool:
    return (Path(name) / "config.cfg").is_file() or name in entry_points(group="spacy_models").names


class SpacyTeacher(TaggingAnnotator):
    """It reads each sentence as text, with its own tokenizer. A span that ends inside one of our tokens is widened."""

    def __init__(self, name: str) -> None:
        try:
            self._pipeline = importlib.import_module("spacy").load(name)
        except (ImportError, OSError, ValueError) as error:
            raise TagbeamError(f"Cannot load the spaCy pipeline {name}: {error}") from None
        finders = [
            pipe for key, pipe in self._pipeline.pipeline if "doc.ents" in self._pipeline.get_pipe_meta(key).assigns
        ]
        labels = tuple(sorted({label for pipe in finders for label in pipe.labels}))
        if not labels:
            raise TagbeamError(f"The spaCy pipeline {name} finds no entities.")
        self.tag_set = TagSet.iobes(labels)
        self.digest = hashlib.sha256(self._pipeline.to_bytes(exclude=["vocab"])).hexdigest()

    def predict(self, sentences: Sentences) -> Prediction:
        tokens = sentences.words.take(sentences.tokens)
        unspaced = pc.match_substring_regex(tokens, _UNSPACED).to_numpy(zero_copy_only=False)
        spaced = pc.binary_join_element_wise(tokens, pc.if_else(unspaced | np.roll(unspaced, -1), "", " "), "")
        starts = offsets_of(pc.utf8_length(spaced).to_numpy())
        texts = pc.binary_join(pa.ListArray.from_arrays(sentences.offsets.astype(np.int32), spaced), "")

        found: list[tuple[int, int, int]] = []
        for first, document in zip(starts[sentences.offsets], self._pipeline.pipe(texts.to_pylist()), strict=False):
            for entity in document.ents:
                start = int(np.searchsorted(starts, first + entity.start_char, side="right")) - 1
                if not found or start >= found[-1][1]:
                    end = int(np.searchsorted(starts, first + entity.end_char))
                    found.append((start, end, self.tag_set.labels.index(entity.label_)))
        tags = self.tag_set.tag(Spans(*np.array(found, int).reshape(-1, 3).T), len(tokens))
        return Prediction(tags, *np.ones((2, len(tags)), np.float32))  # spaCy gives no scores
