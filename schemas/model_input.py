"""How words become the network's input, in training and in labelling alike."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.schemas.affixes import affix_slots
from tagbeam.schemas.compounds import Compounds, may_have_compounds, spelt_and_meant
from tagbeam.schemas.lanes import Lanes
from tagbeam.schemas.pieces import Pieces
from tagbeam.schemas.ragged import Ints, distinct, offsets_of, ranges, string_bytes

Lookup = Literal["exact", "lower", "exact-then-lower"]
Inputs = dict[str, NDArray[np.int32]]

UNKNOWN_WORD = 0
WORD_START, WORD_END = 1, 2
MAX_WORD_BYTES = 48  # a longer word is spelt by its first and last 24 bytes
_KEPT_CHARACTERS = 256  # at each end of a word; ordering a run of accents takes time that grows with its square
ASCII_FORMS = {"'": "‘’‚‛ʼ", '"': "“”„‟", "-": "‐‑–−", "--": "—―", "...": "…", "": "\u00ad\u200b\u2060\ufeff"}


def normalise(words: pa.Array) -> pa.Array:
    """Compose accents, give typographic marks their ASCII forms and drop invisible ones."""
    if string_bytes(words)[0].max(initial=0) < 0x80:
        return words
    foreign = pc.invert(pc.string_is_ascii(words))
    changed = words.filter(foreign)
    if (pc.binary_length(changed).to_numpy() > 2 * _KEPT_CHARACTERS).any():
        changed = pc.utf8_replace_slice(changed, _KEPT_CHARACTERS, -_KEPT_CHARACTERS, "")
    changed = pc.utf8_normalize(changed, "NFC")
    for plain, marks in ASCII_FORMS.items():
        changed = pc.replace_substring_regex(changed, f"[{marks}]", plain)
    return pc.replace_with_mask(words, foreign, changed)


@dataclass(frozen=True)
class Vocabulary:
    """The words that have a vector, sorted by their bytes. A word's id is its index plus one."""

    words: pa.Array
    lookup: Lookup
    pieces: Pieces | None = None
    affixes: bool = False  # whether a word is spelt by its affixes, and not by its bytes
    compounds: bool = False  # whether a Chinese or Japanese character takes the vector of the word that it lies in

    @classmethod
    def from_text(cls, text: str, lookup: Lookup, pieces: str = "") -> "Vocabulary":
        words = pc.split_pattern(pa.array([text]), "\n").flatten()[:-1]
        return cls(words, lookup, Pieces(pieces) if pieces else None)

    def to_text(self) -> str:
        return "".join(word + "\n" for word in self.words.to_pylist())

    def __len__(self) -> int:
        return len(self.words) + 1

    def ids(self, words: pa.Array) -> NDArray[np.int32]:
        """The id of each normalised word."""
        ids = self._exact_ids(pc.utf8_lower(words) if self.lookup == "lower" else words)
        if self.lookup == "exact-then-lower":
            missing = np.flatnonzero(ids == UNKNOWN_WORD)
            ids[missing] = self._exact_ids(pc.utf8_lower(words.take(missing)))
        return ids

    def in_compounds(self, sentences: "Sentences") -> "Sentences":
        """The same tokens, as the network is to see them. Doing it again changes nothing."""
        if not (self.compounds and may_have_compounds(sentences.words) and len(self._compounds.words)):
            return sentences
        words, tokens = self._compounds.marked(sentences.words, sentences.tokens, sentences.offsets)
        return replace(sentences, words=words, tokens=tokens)

    def spelt_and_meant(self, words: pa.Array) -> tuple[pa.Array, pa.Array]:
        """Both normalised: what describes each word's spelling, and what its vector is looked up by."""
        words = normalise(words)
        return spelt_and_meant(words) if self.compounds else (words, words)

    @cached_property
    def _compounds(self) -> Compounds:
        return Compounds.among(self.words)

    def _exact_ids(self, words: pa.Array) -> NDArray[np.int32]:
        if len(self.words) == 0 or len(words) == 0:
            return np.full(len(words), UNKNOWN_WORD, np.int32)
        place = np.minimum(pc.search_sorted(self.words, words).to_numpy(), len(self.words) - 1)
        found = pc.equal(self.words.take(place), words).to_numpy(zero_copy_only=False)
        return np.where(found, place + 1, UNKNOWN_WORD).astype(np.int32)


@dataclass(frozen=True)
class Sentences:
    """Tokens as indices into a list of words, so that work is done once per word and not per token."""

    words: pa.Array
    tokens: Ints
    offsets: Ints  # each sentence's first token, then the end; no sentence is empty
    row_offsets: Ints | None = None  # each row's first token, then the end; without them each sentence is a row

    @classmethod
    def encode(cls, tokens: pa.Array, offsets: Ints) -> "Sentences":
        encoded = pc.dictionary_encode(tokens)
        return cls(encoded.dictionary, encoded.indices.to_numpy(), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def token_indices(self, chosen: Ints) -> Ints:
        return ranges(self.offsets[chosen], self.offsets[chosen + 1] - self.offsets[chosen])

    def take(self, chosen: Ints) -> "Sentences":
        """The chosen sentences, with only the words that they use."""
        used, tokens = distinct(self.tokens[self.token_indices(chosen)], len(self.words))
        return Sentences(self.words.take(used), tokens, offsets_of(self.offsets[chosen + 1] - self.offsets[chosen]))


def spell(words: pa.Array) -> tuple[Ints, Ints]:
    """Each word's bytes between the start and end marks, and how many symbols that makes.

    >>> spell(pa.array(["a", ""]))
    (array([ 1, 97,  2,  1,  2], dtype=uint8), array([3, 2], dtype=int32))
    """
    data, offsets = string_bytes(words)
    lengths = np.diff(offsets)
    if lengths.max() > MAX_WORD_BYTES:
        lengths = np.minimum(lengths, MAX_WORD_BYTES)
        head = lengths // 2
        tail = lengths - head
        starts = np.column_stack([offsets[:-1], offsets[1:] - tail])
        data = data[ranges(starts.ravel(), np.column_stack([head, tail]).ravel())]
    marked = offsets_of(lengths + 2)
    symbols = np.empty(marked[-1], np.uint8)
    symbols[ranges(marked[:-1] + 1, lengths)] = data
    symbols[marked[:-1]], symbols[marked[1:] - 1] = WORD_START, WORD_END
    return symbols, lengths + 2


def word_numbers(vocabulary: Vocabulary, words: pa.Array) -> list[Ints]:
    """Tables with a row for each word: its id, then its pieces' ids and its affixes if the model has those."""
    spelt, meant = vocabulary.spelt_and_meant(words)
    tables: list[Ints] = [vocabulary.ids(meant)[:, None]]
    tables += [vocabulary.pieces.ids(spelt).T] if vocabulary.pieces else []
    return [*tables, affix_slots(spelt).T] if vocabulary.affixes else tables


def word_input(words: pa.Array, vocabulary: Vocabulary, width: int, numbers: list[Ints] | None = None) -> Inputs:
    """The inputs that describe words. A caller may have their `word_numbers` already."""
    word_ids, *others = (
        np.ascontiguousarray(table.T, np.int32) for table in numbers or word_numbers(vocabulary, words)
    )
    inputs = {"word_ids": word_ids[0]}
    if vocabulary.pieces:
        used, places = distinct(others[0].ravel(), int(others[0].max()) + 1)
        inputs |= {"piece_ids": used.astype(np.int32), "pieces": places.astype(np.int32).reshape(others[0].shape)}
    if vocabulary.affixes:
        return inputs | {"affixes": others[-1]}
    symbols, lengths = spell(vocabulary.spelt_and_meant(words)[0])
    lanes = Lanes.pack(lengths, width)
    first_bytes, last_bytes = (cells.astype(np.int32) for cells in lanes.end_cells(lengths))
    return inputs | {"bytes": lanes.grid(symbols), "first_bytes": first_bytes, "last_bytes": last_bytes}


def model_input(sentences: Sentences, vocabulary: Vocabulary, width: int) -> tuple[Inputs, Lanes]:
    """The graph's inputs by name, in about `width` lanes, and where each token lies in them."""
    sentences, lanes = vocabulary.in_compounds(sentences), Lanes.pack(sentences.lengths, width)
    return word_input(sentences.words, vocabulary, width) | {"tokens": lanes.grid(sentences.tokens)}, lanes
