"""Pick the tokenizer settings under which raw text would look most like the training data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from tagbeam.pipeline.text.given_tokens import written
from tagbeam.pipeline.text.languages import listed
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.ragged import Bools
from tagbeam.schemas.tokenizer_settings import TokenizerSettings
from tagbeam.training.data.character_spans import AnnotatedTexts
from tagbeam.training.data.corpus import Corpus

_SAMPLE_SENTENCES = 4000
_LEAST_GAIN = 3  # a setting changes only on more evidence than a few stray tokens
_LEAST_SHARE = 0.01  # of spans, that must lie in markup or code before those are read as text
_FITTED = [
    *("split_hyphens", "split_prefixes", "split_slashes", "split_clitics", "split_apostrophes", "split_numbers"),
    *("split_units", "split_abbreviations"),
]
_FITTED_FOR_MANY_LANGUAGES = ["split_elisions", "split_foreign_hyphens"]


def fit_tokenizer(sources: Sequence[Corpus | AnnotatedTexts], start: TokenizerSettings) -> TokenizerSettings:
    best = _reaching_all_spans([source for source in sources if isinstance(source, AnnotatedTexts)], start)
    texts = [source if isinstance(source, AnnotatedTexts) else Detokenized(_sample(source)) for source in sources]
    fewest = sum(text.misaligned(best) for text in texts)
    for name in _FITTED + _FITTED_FOR_MANY_LANGUAGES * start.many_languages:
        trial = replace(best, **{name: not getattr(best, name)})
        misses = sum(text.misaligned(trial) for text in texts)
        if misses <= fewest - _LEAST_GAIN:
            best, fewest = trial, misses
    return best


def _reaching_all_spans(sources: Sequence[AnnotatedTexts], settings: TokenizerSettings) -> TokenizerSettings:
    """A model that is taught spans inside markup, or inside code, must be able to find them there."""
    in_markup = in_code = 0
    for source in sources if settings.clean_text else ():
        tokens = tokenize(source.texts, settings)
        starts = np.searchsorted(tokens.text.characters(tokens.ends), source.starts, side="right")
        ends = np.searchsorted(tokens.text.characters(tokens.starts), source.ends)
        in_markup += int(np.sum(starts >= ends))
        in_code += int(np.sum(tokens.in_code(starts[starts < ends], ends[starts < ends])))
    enough = max(_LEAST_GAIN, _LEAST_SHARE * sum(len(source.starts) for source in sources))
    if in_markup >= enough:
        return replace(settings, clean_text=False)
    return replace(settings, spans_in_code=True) if in_code >= enough else settings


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
        touches |= np.roll(matches(f"(?i:{'|'.join(listed('elided'))})['’]"), 1)  # l' eau
        self.texts, self.ends = written(corpus.tokens, corpus.offsets, touches)

    def misaligned(self, settings: TokenizerSettings) -> int:
        """How many token ends the tokenizer misses or adds."""
        return len(np.setxor1d(self.ends, tokenize(self.texts, settings).ends))
