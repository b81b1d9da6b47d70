"""Which words a new model knows, and which of their vectors train."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from tagbeam.schemas.model_input import UNKNOWN_WORD, Lookup, Sentences, Vocabulary, normalise
from tagbeam.training.data.vectors import Vectors
from tagbeam.training.network.model import WordVectors
from tagbeam.training.network.settings import NetworkSettings

_NEW_VECTOR_SPREAD = 0.4


def build_lexicon(
    train: Sentences, pretrained: Vectors | None, settings: NetworkSettings
) -> tuple[Vocabulary, WordVectors]:
    """The pretrained words and the repeated training words. Dev and test data have no say."""
    new_word_limit = settings.new_words if pretrained else settings.new_words or len(train.words)
    if settings.features == "byte":
        pretrained, new_word_limit = None, 0
    if pretrained is None:
        pretrained = Vectors.rounded(pa.array([], pa.string()), np.zeros((0, settings.word_size), np.float32))
        lookup: Lookup = "lower"
    else:
        lookup = pretrained.lookup(settings.lower_fallback)

    words = normalise(train.words)
    missing = pretrained.vocabulary(lookup).ids(words) == UNKNOWN_WORD
    forms = pc.utf8_lower(words) if lookup == "lower" else words
    counted = forms.take(train.tokens[missing[train.tokens]]).value_counts()
    counted = counted.take(pc.array_sort_indices(counted.field("counts"), "descending"))
    # Words seen once stay unknown, which is how the unknown word's vector learns.
    usable = pc.and_(
        pc.greater(counted.field("counts"), 1), pc.invert(pc.match_substring(counted.field("values"), "\n"))
    )
    new_words = counted.field("values").filter(usable)[:new_word_limit]

    all_words = pa.concat_arrays([pretrained.words, new_words])
    order = pc.sort_indices(all_words).to_numpy()
    vocabulary = Vocabulary(all_words.take(order), lookup)
    codes = np.pad(np.pad(pretrained.codes, ((0, len(new_words)), (0, 0)))[order], ((1, 0), (0, 0)))
    scales = np.pad(np.pad(pretrained.scales, (0, len(new_words)))[order], (1, 0))

    is_new = np.append(True, order >= len(pretrained.words))
    counts = np.bincount(vocabulary.ids(words)[train.tokens], minlength=len(vocabulary)) * ~is_new
    tuned = np.argsort(-counts, kind="stable")[: min(settings.tuned_words, np.count_nonzero(counts))]
    learning = np.concatenate([np.flatnonzero(is_new), tuned])
    learned_rows = np.zeros(len(vocabulary), np.int32)
    learned_rows[learning] = np.arange(1, len(learning) + 1)
    learned = torch.zeros(len(learning) + 1, codes.shape[1])
    learned[1 : 1 + is_new.sum()].normal_(std=_NEW_VECTOR_SPREAD)
    return vocabulary, WordVectors(
        torch.from_numpy(codes), torch.from_numpy(scales), torch.from_numpy(learned_rows), learned
    )
