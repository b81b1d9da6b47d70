"""Reading only where a span can be: the tokens near a word that the model thinks may be part of one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Floats, Ints, offsets_of, ranges
from tagbeam.schemas.tags import Prediction


@dataclass(frozen=True)
class Excerpts:
    """Runs of tokens, in order, that are read as if each were a sentence."""

    starts: Ints
    lengths: Ints

    @cached_property
    def places(self) -> Ints:
        return ranges(self.starts, self.lengths)

    def of(self, sentences: Sentences) -> Sentences:
        return Sentences(sentences.words, sentences.tokens.take(self.places), offsets_of(self.lengths))

    def spread(self, found: Prediction, token_count: int) -> Prediction:
        """The excerpts' prediction as one for all tokens. The others get tag 0, which is `O`."""
        whole = Prediction.blank(token_count)
        whole.put(self.places, found)
        return whole


@dataclass(frozen=True)
class Skimming:
    threshold: float  # of a word's interest, which is the log-odds that it lies in a span
    reach: int  # tokens to read on each side of a word that passes it

    def excerpts(self, sentences: Sentences, interest: Floats) -> Excerpts:
        """Windows that touch are joined, and none leaves its sentence.

        >>> sentences = Sentences(None, np.array([0, 0, 0, 1, 1, 0, 0, 0, 0, 1]), np.array([0, 4, 10]))
        >>> Skimming(0, 1).excerpts(sentences, np.array([-1, 1]))
        Excerpts(starts=array([2, 4, 8]), lengths=array([2, 2, 2]))
        """
        centres = np.flatnonzero((interest > self.threshold).take(sentences.tokens))
        sentence = np.searchsorted(sentences.offsets, centres, side="right") - 1
        starts = np.maximum(centres - self.reach, sentences.offsets[sentence])
        ends = np.minimum(centres + self.reach + 1, sentences.offsets[sentence + 1])
        opens = np.ones(len(centres), bool)
        opens[1:] = (starts[1:] > ends[:-1]) | (sentence[1:] != sentence[:-1])
        return Excerpts(starts[opens], ends[np.roll(opens, -1)] - starts[opens])
