"""Texts with spans of characters, and how they become tokens with tags."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.text.tokenizer import TextTokens, tokenize
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.ragged import Ints, offsets_of, owners, ranges
from tagbeam.schemas.tags import Spans, TagSet
from tagbeam.training.data.corpus import Corpus, check_tag_count
from tagbeam.training.data.offset_units import WrittenSpans
from tagbeam.training.data.options import ReadOptions
from tagbeam.training.data.tag_spelling import named_labels

_BY_CHANCE = 1e-6


class Mark(NamedTuple):
    """A span as a file has it."""

    text: int
    start: int
    end: int
    label: str
    quote: str | None


@dataclass(frozen=True)
class AnnotatedTexts:
    """Span offsets count code points through all the texts, and the spans are in order, longest first."""

    texts: pa.Array
    rows: Ints  # each text's line or row in its file, from 1
    starts: Ints
    ends: Ints
    labels: list[str]

    def _token_edges(self, settings: TokenizerSettings) -> tuple[TextTokens, Ints, Ints]:
        tokens = tokenize(self.texts, settings)
        return tokens, tokens.text.characters(tokens.starts), tokens.text.characters(tokens.ends)

    def _misses(self, token_starts: Ints, token_ends: Ints) -> int:
        return int(np.sum(~np.isin(self.starts, token_starts) | ~np.isin(self.ends, token_ends)))

    def misaligned(self, settings: TokenizerSettings) -> int:
        """How many spans start or end inside a token."""
        return self._misses(*self._token_edges(settings)[1:])

    def corpus(self, settings: TokenizerSettings, path: Path, options: ReadOptions) -> Corpus:
        """Tokens with tags. A span covers each token that it touches, and each text is a document."""
        tokens, token_starts, token_ends = self._token_edges(settings)
        if not len(token_starts):
            raise TagbeamError(f"{path} holds no tokens.")
        starts, ends = np.searchsorted(token_ends, self.starts, side="right"), np.searchsorted(token_starts, self.ends)
        tags, offsets, dropped = span_tags(starts, ends, self.labels, tokens.sentences.offsets)
        report_changes(path, len(starts), self._misses(token_starts, token_ends), dropped, options)
        words, texts = tokens.sentences.words.take(tokens.sentences.tokens), owners(np.diff(tokens.row_offsets))
        return Corpus(words, tags, self.rows[texts], offsets, texts[offsets[:-1]])


def annotated_texts(
    path: Path, texts: list[str], rows: list[int], marks: list[Mark], place: Callable[[int], str], options: ReadOptions
) -> AnnotatedTexts:
    """`place` names a text in a message."""
    in_texts, starts, ends, labels, quotes = zip(*marks, strict=True)
    whose = np.array(in_texts)
    edges = WrittenSpans(texts, whose, np.array([starts, ends]).T, quotes).located(path, place, options)
    edges += offsets_of(np.array(list(map(len, texts))))[whose, None]
    spelt = named_labels(list(set(labels)), options.tag_names)
    found = sorted({(start, -end, spelt[label]) for (start, end), label in zip(edges.tolist(), labels, strict=True)})
    starts, ends, labels = zip(*found, strict=True)

    begun = max(in_texts) + 1
    if (1 - (len(set(in_texts)) - 1) / (begun + 1)) ** (len(texts) - begun) < _BY_CHANCE:
        options.doubt(
            f"The last {len(texts) - begun:,} texts, from {place(begun)}, have no spans. "
            "If nobody has labelled them yet, leave them out."
        )
    return AnnotatedTexts(pa.array(texts, pa.string()), np.array(rows), np.array(starts), -np.array(ends), list(labels))


def span_tags(starts: Ints, ends: Ints, labels: Sequence[str], offsets: Ints) -> tuple[pa.Array, Ints, int]:
    """Tags for sorted spans of tokens, sentences that end within none, and how many spans were dropped as overlaps."""
    kept, reached = [], 0
    for number, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        if reached <= start < end:
            kept.append(number)
            reached = end

    names, numbers = np.unique(np.array(labels, str), return_inverse=True)
    check_tag_count(len(names))
    spans, count = Spans(starts, ends, numbers)[np.array(kept, int)], int(offsets[-1])
    if len(spans) == count:  # every token is a span: parts of speech
        tags = pa.array(names.tolist(), pa.string()).take(spans.labels)
    else:
        tag_set = TagSet.iobes(tuple(names.tolist())).public
        tags = pa.array(tag_set.names).take(tag_set.tag(spans, count))
    inside = ranges(spans.starts + 1, spans.ends - spans.starts - 1)
    return tags, np.setdiff1d(offsets, inside), len(starts) - len(kept)


def report_changes(path: Path, spans: int, widened: int, dropped: int, options: ReadOptions) -> None:
    (options.doubt if widened or dropped else options.say)(
        f"{path}: {widened:,} of {spans:,} spans miss the token boundaries and were widened to whole tokens; "
        f"{dropped:,} overlap another and were dropped."
    )
