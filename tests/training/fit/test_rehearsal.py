"""The nonsense that holds a fine-tuned model to its old answers."""

import numpy as np
import pyarrow as pa

from tagbeam.schemas.model_input import Sentences, Vocabulary
from tagbeam.training.fit.examples import Examples
from tagbeam.training.fit.rehearsal import Rehearsal


def test_copies_keep_their_spans_among_plain_words_names_and_acronyms():
    sentences = Sentences.encode(pa.array(["Rats", "got", "MTX"] * 100), np.arange(0, 301, 3))
    tags, unmarked = np.tile([0, 0, 4], 100), np.tile([False, True], (100, 1))
    examples = Examples(sentences, tags, np.zeros(300, int), unmarked)
    rehearsal = Rehearsal(Vocabulary(pa.array(["imf", "lisbon"]), "lower"), examples, np.array([False, True]))
    both = rehearsal.added_to(examples, np.random.default_rng(0)).sentences
    words = np.array(both.words.take(both.tokens).to_pylist()).reshape(2, 100, 3)
    assert (words[0] == ["Rats", "got", "MTX"]).all() and (words[1, :, 2] == "MTX").all()
    assert set(words[1, :, :2].ravel()) == {"Rats", "got", "imf", "Imf", "IMF", "lisbon", "Lisbon"}
