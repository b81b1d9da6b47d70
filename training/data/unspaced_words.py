"""Chinese, Japanese and Thai corpora that are split into words, which raw text never is."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text.character_classes import UNSPACED_LETTERS
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.ragged import offsets_of, owners, ranges
from tagbeam.schemas.tags import Spans, TagSet
from tagbeam.schemas.tokenizer_settings import TokenizerSettings
from tagbeam.training.data.corpus import Corpus


def with_pieces(corpus: Corpus, tag_set: TagSet, settings: TokenizerSettings) -> Corpus:
    """The corpus, and once more each sentence with such words, in the pieces that the tokenizer makes of them.

    A model then serves both raw text and given words. A piece lies in its word's span, or has its word's tag.
    """
    if not settings.split_unspaced:
        return corpus
    words = corpus.sentences()
    unspaced = pc.match_substring_regex(words.words, f"[{UNSPACED_LETTERS}]")
    split = tokenize(pc.if_else(unspaced, words.words, ""), settings)
    counts = np.maximum(np.diff(split.row_offsets), 1)
    chosen = np.flatnonzero(np.diff(offsets_of(counts[words.tokens] > 1)[corpus.offsets]))
    if len(chosen) == 0:
        return corpus

    # A word that is not split is its own piece.
    pieces = pa.concat_arrays([words.words, split.sentences.words.take(split.sentences.tokens)])
    first_piece = np.where(counts > 1, len(counts) + split.row_offsets[:-1], np.arange(len(counts)))
    whole, indices = corpus.take(chosen), words.tokens[words.token_indices(chosen)]
    firsts, word_of = offsets_of(counts[indices]), owners(counts[indices])
    tags = whole.tags.take(word_of)
    if tag_set.task == "spans":
        spans, public = whole.spans(tag_set)[0], tag_set.public
        spread = Spans(firsts[spans.starts], firsts[spans.ends], spans.labels)
        tags = pa.array(public.names).take(public.tag(spread, len(word_of)))
    tokens = pieces.take(ranges(first_piece[indices], counts[indices]))
    return Corpus.join(
        [corpus, Corpus(tokens, tags, whole.lines[word_of], firsts[whole.offsets], whole.documents).cut()]
    )
