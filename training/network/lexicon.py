"""Which words a new model knows, and which of their vectors train."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch.nn import functional

from tagbeam.schemas.affixes import SLOT_BITS, affix_slots, are_telling
from tagbeam.schemas.model_input import UNKNOWN_WORD, Lookup, Sentences, Vocabulary, normalise
from tagbeam.schemas.pieces import Pieces
from tagbeam.training.data.vectors import Vectors
from tagbeam.training.network.compression import CompressedVectors, compressed
from tagbeam.training.network.model_folder import TrainedModel
from tagbeam.training.network.settings import MOST_AFFIXES, NetworkSettings
from tagbeam.training.network.word_features import Affixes, FrozenVectors, PieceVectors, Tables, WordVectors

_NEW_VECTOR_SPREAD = 0.4
_LEAST_AFFIX_USES, _UNKNOWN_WEIGHT = 4, 6


def build_lexicon(
    train: Sentences, pretrained: Vectors | None, settings: NetworkSettings, pieces: Vectors | None = None
) -> tuple[Vocabulary, Tables]:
    """Dev and test data have no say."""
    vocabulary, vectors = _words(train, pretrained and compressed(pretrained, settings.vector_bytes), settings)
    tables = Tables(vectors)
    if pieces:
        pieces = compressed(pieces, settings.vector_bytes)
        codes, scales = np.pad(pieces.codes, ((1, 0), (0, 0))), np.pad(pieces.scales, (1, 0))
        table = PieceVectors(torch.from_numpy(codes), torch.from_numpy(scales), _centroids(pieces))
        text = "".join(piece + "\n" for piece in pieces.words.to_pylist())
        vocabulary, tables = replace(vocabulary, pieces=Pieces(text)), replace(tables, pieces=table)
    if settings.affixes and settings.features != "word":
        none = Affixes(torch.zeros(1 << SLOT_BITS, dtype=torch.int32), torch.zeros(1, 2 * settings.byte_units))
        tables = replace(tables, affixes=with_new_affixes(none, train, vocabulary, settings.affixes))
        vocabulary = replace(vocabulary, affixes=True)
    return vocabulary, tables


def frozen_vectors(model: TrainedModel) -> tuple[Vectors | None, Vectors | None]:
    """The pretrained vectors of a model's words, and those of its pieces."""

    def taken(table: FrozenVectors | None, words: pa.Array) -> Vectors | None:
        if table is None or not table.scales.any():
            return None
        rows = np.flatnonzero(table.scales.numpy())
        parts = words.take(rows - 1), table.codes.numpy()[rows], table.scales.numpy()[rows]
        return Vectors(*parts) if table.centroids is None else CompressedVectors(*parts, table.centroids.numpy())

    pieces = model.vocabulary.pieces.listed() if model.vocabulary.pieces else pa.array([])
    return taken(model.tagger.vectors, model.vocabulary.words), taken(model.tagger.pieces, pieces)


def _centroids(vectors: Vectors) -> torch.Tensor | None:
    return torch.from_numpy(vectors.centroids) if isinstance(vectors, CompressedVectors) else None


def with_new_affixes(known: Affixes, train: Sentences, vocabulary: Vocabulary, most: int) -> Affixes:
    """With a row of zeros for each of the commonest affixes that have none. Words with no vector need them most."""
    train = vocabulary.in_compounds(train)
    (spelt, meant), uses = (
        vocabulary.spelt_and_meant(train.words),
        np.bincount(train.tokens, minlength=len(train.words)),
    )
    slots, uses = affix_slots(spelt), np.where(vocabulary.ids(meant) == UNKNOWN_WORD, _UNKNOWN_WEIGHT * uses, uses)
    rows, count = known.rows.numpy().copy(), len(known.learned)
    counts = np.bincount(slots.ravel(), (uses * are_telling(spelt)).ravel(), len(rows)) * (rows == 0)
    room = min(most, MOST_AFFIXES + 1 - count, int(np.count_nonzero(counts >= _LEAST_AFFIX_USES)))
    rows[np.argsort(-counts, kind="stable")[:room]] = count + np.arange(room)
    return Affixes(torch.from_numpy(rows), functional.pad(known.learned.detach(), (0, 0, 0, room)))


def _words(train: Sentences, pretrained: Vectors | None, settings: NetworkSettings) -> tuple[Vocabulary, WordVectors]:
    """The pretrained words and the repeated training words."""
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
    vocabulary = Vocabulary(all_words.take(order), lookup, compounds=settings.compounds)
    codes = np.pad(np.pad(pretrained.codes, ((0, len(new_words)), (0, 0)))[order], ((1, 0), (0, 0)))
    scales = np.pad(np.pad(pretrained.scales, (0, len(new_words)))[order], (1, 0))

    is_new = np.append(True, order >= len(pretrained.words))
    counts = np.bincount(vocabulary.ids(words)[train.tokens], minlength=len(vocabulary)) * ~is_new
    tuned = np.argsort(-counts, kind="stable")[: min(settings.tuned_words, np.count_nonzero(counts))]
    learning = np.concatenate([np.flatnonzero(is_new), tuned])
    learned_rows = np.zeros(len(vocabulary), np.int32)
    learned_rows[learning] = np.arange(1, len(learning) + 1)
    centroids = _centroids(pretrained)
    learned = torch.zeros(len(learning) + 1, codes.shape[1] * (1 if centroids is None else centroids.shape[2]))
    learned[1 : 1 + is_new.sum()].normal_(std=_NEW_VECTOR_SPREAD)
    return vocabulary, WordVectors(
        torch.from_numpy(codes), torch.from_numpy(scales), torch.from_numpy(learned_rows), learned, centroids
    )
