"""Training sentences with their tags, varied and batched for each epoch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Bools, Ints, first_flags, offsets_of, ranges
from tagbeam.schemas.tags import TagSet
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.network.losses import word_classes

_COMMON_WORDS = 80


@dataclass(frozen=True)
class Examples:
    sentences: Sentences
    tags: Ints
    word_classes: Ints  # for each token, what the language model predicts
    unmarked: Bools | None = None  # [sentences, labels]: those that a token tagged O may still have
    sources: Ints | None = None  # each sentence's file

    @classmethod
    def from_corpus(
        cls, corpus: Corpus, tag_set: TagSet, unmarked: Bools | None = None, sources: Ints | None = None
    ) -> "Examples":
        sentences = corpus.sentences()
        tags = tag_set.tag(corpus.spans(tag_set)[0], len(corpus.tokens))
        return cls(sentences, tags, word_classes(sentences)[sentences.tokens], unmarked, sources)

    def allowed_tags(self, tag_set: TagSet) -> Bools:
        """`[tokens, tags]`"""
        allowed = self.tags[:, None] == np.arange(len(tag_set.names))
        if self.unmarked is not None:
            unmarked = np.repeat(self.unmarked[:, tag_set.label_of], self.sentences.lengths, axis=0)
            allowed |= unmarked & (self.tags == 0)[:, None]
        return allowed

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
        """Replace some spans with others of their label and file, so that context has to count."""
        old = self.sentences
        spans = tag_set.spans(self.tags, old.offsets)
        lengths = spans.ends - spans.starts
        if tag_set.task != "spans" or lengths.sum() > len(self.tags) / 2:
            return self  # chunks and single tags cannot stand in for each other

        drawn = np.flatnonzero(random.random(len(spans)) < rate)
        kinds = spans.labels
        if self.sources is not None:
            kinds = kinds + len(tag_set.labels) * self.sources[np.searchsorted(old.offsets, spans.starts, "right") - 1]
        swapped, donors = _match(kinds, drawn, np.arange(len(spans)), random)

        sources, counts = np.arange(len(self.tags)), np.ones(len(self.tags), np.int64)
        counts[ranges(spans.starts[swapped], lengths[swapped])] = 0
        sources[spans.starts[swapped]], counts[spans.starts[swapped]] = spans.starts[donors], lengths[donors]
        return self._rebuilt(sources, counts)

    def with_made_up_errors(self, tag_set: TagSet, rate: float, random: np.random.Generator) -> "Examples":
        """Spoil some right tokens as the data's writers do: leave out a common word, or use one of their wrong ones."""
        if tag_set.task != "errors":
            return self
        old, is_error = self.sentences, tag_set.label_of[self.tags] >= 0
        real, right = np.flatnonzero(is_error), np.flatnonzero(~is_error)
        is_common = self.word_classes < _COMMON_WORDS
        way = (random.random(len(right)) / rate).astype(int)

        # A wrong word stands in for one with the same first letters, or for a common word after the same word.
        stems = pc.dictionary_encode(pc.utf8_slice_codeunits(pc.utf8_lower(old.words), 0, 4)).indices.to_numpy()
        sources, counts = np.arange(len(self.tags)), np.ones(len(self.tags), np.int64)
        for keys, places, pool in (
            (stems[old.tokens], right[way == 0], real),
            (np.roll(old.tokens, 1), right[(way == 1) & is_common[right]], real[is_common[real]]),
        ):
            places, donors = _match(keys, places, pool, random)
            differs = old.tokens[places] != old.tokens[donors]
            sources[places[differs]] = donors[differs]

        # The mark for a missing word goes on the word after it.
        inner = ~first_flags(old.offsets) & ~np.roll(first_flags(old.offsets), -1)
        dropped = right[(way == 2) & (self.word_classes[right] < _COMMON_WORDS // 4) & inner[right]]
        counts[dropped] = 0
        spoilt = self._rebuilt(sources, counts)
        spoilt.tags[offsets_of(counts)[dropped]] = np.argmax(tag_set.label_of)
        return spoilt

    def _rebuilt(self, sources: Ints, counts: Ints) -> "Examples":
        """Each token becomes a run of `counts` tokens from `sources` on, with their tags."""
        old, chosen = self.sentences, ranges(sources, counts)
        sentences = Sentences(old.words, old.tokens[chosen], offsets_of(counts)[old.offsets])
        return Examples(sentences, self.tags[chosen], self.word_classes[chosen], self.unmarked)

    def batches(self, size: int, random: np.random.Generator) -> Iterator["Examples"]:
        order = random.permutation(len(self.sentences))
        for start in range(0, len(order), size):
            chosen = order[start : start + size]
            places = self.sentences.token_indices(chosen)
            unmarked = None if self.unmarked is None else self.unmarked[chosen]
            yield Examples(self.sentences.take(chosen), self.tags[places], self.word_classes[places], unmarked)


def _match(keys: Ints, places: Ints, pool: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
    """The places whose key occurs in the pool, and for each a random member of the pool with that key."""
    pool = pool[np.argsort(keys[pool], kind="stable")]
    first, end = (np.searchsorted(keys[pool], keys[places], side) for side in ("left", "right"))
    found = end > first
    return places[found], pool[random.integers(first[found], end[found])]
