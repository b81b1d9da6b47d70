"""Nonsense on which a model that is being fine-tuned is held to its old answers.

The new data may have few spans of the old labels, and the old data is gone.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.schemas.model_input import Sentences, Vocabulary
from tagbeam.schemas.pieces import INNER
from tagbeam.schemas.ragged import Bools, offsets_of
from tagbeam.training.fit.examples import Examples

_REPLACED_SHARE, _RUN_TOKENS = 0.9, 2
_ACRONYM_SHARE, _LONGEST_ACRONYM = 0.4, 5


class Rehearsal:
    def __init__(self, vocabulary: Vocabulary, examples: Examples, old_labels: Bools) -> None:
        self._old_labels = old_labels
        # Any word of the vocabulary is likely to be a name. Pieces come commonest first, so they give plain words.
        pieces = vocabulary.pieces.listed().to_pylist() if vocabulary.pieces else []
        common = [piece for piece in pieces if len(piece) > 1 and not piece.startswith(INNER)]
        known = vocabulary.words if len(vocabulary.words) else examples.sentences.words  # a model of bytes has none
        self._words = pa.concat_arrays([known, pa.array(common, pa.string())])
        shares = np.ones(len(known)), 1 / (10 + np.arange(len(common)))
        chances = np.concatenate([part / part.sum() for part in shares if len(part)])
        self._chances = chances / chances.sum()

    def added_to(self, examples: Examples, random: np.random.Generator) -> Examples:
        """The examples, and copies in which most words outside spans are drawn at random and may have any old label."""
        old = examples.sentences
        run_of = np.cumsum(random.random(len(old.tokens)) < 1 / _RUN_TOKENS)
        replaced, capitalised = random.random((2, run_of[-1] + 1)) < [[_REPLACED_SHARE], [0.5]]
        places = np.flatnonzero(replaced[run_of] & (examples.tags == 0))
        drawn = self._words.take(random.choice(len(self._words), len(places), p=self._chances))
        drawn = pc.if_else(capitalised[run_of[places]], pc.utf8_capitalize(drawn), drawn)
        # Or the new labels would claim every acronym.
        short = pc.utf8_length(drawn).to_numpy() <= _LONGEST_ACRONYM
        drawn = pc.if_else(short & (random.random(len(drawn)) < _ACRONYM_SHARE), pc.utf8_upper(drawn), drawn)
        tokens = old.tokens.copy()
        tokens[places] = len(old.words) + np.arange(len(places))

        words, offsets = pa.concat_arrays([old.words, drawn]), offsets_of(np.tile(old.lengths, 2))
        assert examples.unmarked is not None
        return Examples(
            Sentences(words, np.append(old.tokens, tokens), offsets),
            np.tile(examples.tags, 2),
            np.tile(examples.word_classes, 2),
            np.vstack([examples.unmarked, examples.unmarked | self._old_labels]),
        )
