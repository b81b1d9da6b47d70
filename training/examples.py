"""Training sentences with their tags, varied and batched for each epoch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Ints, offsets_of, ranges
from tagbeam.schemas.tags import TagSet
from tagbeam.training.corpus import Corpus
from tagbeam.training.losses import word_classes


@dataclass(frozen=True)
class Examples:
    sentences: Sentences
    tags: Ints
    word_classes: Ints  # for each token, what the language model predicts

    @classmethod
    def from_corpus(cls, corpus: Corpus, tag_set: TagSet) -> "Examples":
        sentences = corpus.sentences()
        tags = tag_set.tag(corpus.spans(tag_set)[0], len(corpus.tokens))
        return cls(sentences, tags, word_classes(sentences)[sentences.tokens])

    def with_case_variants(self) -> "Examples":
        """The same examples over three word lists: as written, upper case and lower case."""
        words = self.sentences.words
        variants = pa.concat_arrays([words, pc.utf8_upper(words), pc.utf8_lower(words)])
        return replace(self, sentences=replace(self.sentences, words=variants))

    def recased(self, rate: float, random: np.random.Generator) -> "Examples":
        """Move some sentences to the other word lists of `with_case_variants`."""
        old = self.sentences
        variant = random.choice(3, len(old), p=[1 - rate, rate / 2, rate / 2])
        tokens = old.tokens + np.repeat(variant * (len(old.words) // 3), old.lengths)
        return replace(self, sentences=replace(old, tokens=tokens))

    def with_swapped_mentions(self, tag_set: TagSet, rate: float, random: np.random.Generator) -> "Examples":
        """Replace some spans with others of their label, so that context has to count."""
        old = self.sentences
        spans = tag_set.spans(self.tags, old.offsets)
        lengths = spans.ends - spans.starts
        if tag_set.task != "spans" or lengths.sum() > len(self.tags) / 2:
            return self  # chunks and single tags cannot stand in for each other

        swapped = np.flatnonzero(random.random(len(spans)) < rate)
        by_label, label_offsets = np.argsort(spans.labels, kind="stable"), offsets_of(np.bincount(spans.labels))
        labels = spans.labels[swapped]
        donors = by_label[random.integers(label_offsets[labels], label_offsets[labels + 1])]

        # Each old token becomes a run of tokens: itself, nothing, or a whole donor span.
        sources, counts = np.arange(len(self.tags)), np.ones(len(self.tags), np.int64)
        counts[ranges(spans.starts[swapped], lengths[swapped])] = 0
        sources[spans.starts[swapped]], counts[spans.starts[swapped]] = spans.starts[donors], lengths[donors]
        chosen = ranges(sources, counts)
        sentences = Sentences(old.words, old.tokens[chosen], offsets_of(counts)[old.offsets])
        return Examples(sentences, self.tags[chosen], self.word_classes[chosen])

    def batches(self, size: int, random: np.random.Generator) -> Iterator["Examples"]:
        order = random.permutation(len(self.sentences))
        for start in range(0, len(order), size):
            chosen = order[start : start + size]
            places = self.sentences.token_indices(chosen)
            yield Examples(self.sentences.take(chosen), self.tags[places], self.word_classes[places])
