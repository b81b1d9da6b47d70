"""Pick the tokenizer settings under which raw text would look most like the training data."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.ragged import Bools, as_strings, first_flags, string_bytes
from tagbeam.schemas.tokenizer_settings import TokenizerSettings
from tagbeam.training.data.character_spans import AnnotatedTexts
from tagbeam.training.data.corpus import Corpus

_SAMPLE_SENTENCES = 4000
_LEAST_GAIN = 3  # a setting changes only on more evidence than a few stray tokens
_FITTED = [
    setting.name
    for setting in fields(TokenizerSettings)
    if setting.name.startswith("split_") and setting.name != "split_unspaced"
]


def fit_tokenizer(sources: Sequence[Corpus | AnnotatedTexts], start: TokenizerSettings) -> TokenizerSettings:
    texts = [source if isinstance(source, AnnotatedTexts) else Detokenized(_sample(source)) for source in sources]
    best, fewest = start, sum(text.misaligned(start) for text in texts)
    for name in _FITTED:
        trial = replace(best, **{name: not getattr(best, name)})
        misses = sum(text.misaligned(trial) for text in texts)
        if misses <= fewest - _LEAST_GAIN:
            best, fewest = trial, misses
    return best


def _sample(corpus: Corpus) -> Corpus:
    return corpus.take(np.arange(0, len(corpus), -(-len(corpus) // _SAMPLE_SENTENCES)))


class Detokenized:
    """A corpus's sentences as they were probably typed, and where its tokens lie in them."""

    def __init__(self, corpus: Corpus) -> None:
        def matches(pattern: str) -> Bools:
            return pc.match_substring_regex(corpus.tokens, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)

        def between(marks: str, sides: str) -> Bools:
            around = matches(sides)
            mark = matches(marks) & np.roll(around, 1) & np.roll(around, -1)
            return mark | np.roll(mark, 1)

        touches = matches(r"[.,;:!?)%]|(?i:n['’]t|['’](?:s|m|d|re|ve|ll))") | np.roll(matches(r"[($]"), 1)
        touches |= between("[-/]", r"[\pL\d]+") | between("[.]", r"\d+")
        apostrophe = matches("['’]") & (np.roll(matches(r"\pL"), 1) | np.roll(matches("s"), -1))  # O ' Neil, Ana ' s
        touches |= apostrophe | np.roll(apostrophe, 1)
        spaced = pa.array(~touches & ~first_flags(corpus.offsets))
        data, offsets = string_bytes(pc.binary_join_element_wise(pc.if_else(spaced, " ", ""), corpus.tokens, ""))
        self.texts = as_strings(data, offsets[corpus.offsets])
        self.ends = offsets[1:]

    def misaligned(self, settings: TokenizerSettings) -> int:
        """How many token ends the tokenizer misses or adds."""
        return len(np.setxor1d(self.ends, tokenize(self.texts, settings).ends))
