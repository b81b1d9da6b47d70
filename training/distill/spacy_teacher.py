"""A spaCy pipeline's entities as a teacher."""

import hashlib

import numpy as np

from tagbeam.pipeline.annotators.annotator import TaggingAnnotator
from tagbeam.pipeline.text.given_tokens import unspaced_joints, written
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import character_starts, string_bytes
from tagbeam.schemas.tags import Prediction, Spans, TagSet
from tagbeam.training.data.spacy_models import spacy_pipeline


class SpacyTeacher(TaggingAnnotator):
    """It reads each sentence as text, with its own tokenizer. A span that ends inside one of our tokens is widened."""

    def __init__(self, name: str) -> None:
        self._pipeline = spacy_pipeline(name)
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
        texts, ends = written(tokens, sentences.offsets, unspaced_joints(tokens))
        ends = np.searchsorted(character_starts(string_bytes(texts)[0]), ends)
        firsts = np.append(0, ends)[sentences.offsets]

        found: list[tuple[int, int, int]] = []
        for first, document in zip(firsts, self._pipeline.pipe(texts.to_pylist()), strict=False):
            for entity in document.ents:
                start = int(np.searchsorted(ends, first + entity.start_char, side="right"))
                if not found or start >= found[-1][1]:
                    end = int(np.searchsorted(ends, first + entity.end_char)) + 1
                    found.append((start, end, self.tag_set.labels.index(entity.label_)))
        tags = self.tag_set.tag(Spans(*np.array(found, int).reshape(-1, 3).T), len(tokens))
        return Prediction(tags, *np.ones((2, len(tags)), np.float32))  # spaCy gives no scores
