"""Chinese and Japanese are read a character at a time, and pretrained vectors are for whole words.

So a character that lies in a word of the vocabulary takes that word's vector, and is spelt with its place in the word.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.schemas.hashes import POWERS, Hashes, running_hashes
from tagbeam.schemas.ragged import Ints, code_points, first_flags, offsets_of, string_bytes

_FIRST, _END = "\u3000", "\ua000"  # kana and Han; each takes three bytes
_LONGEST = 6
_PLACES = ["<", "=", ">"]  # first, inner and last
_DIVIDER = "\x1f"


@dataclass(frozen=True)
class Compounds:
    words: pa.Array
    hashes: Hashes  # of the words, in rising order

    @classmethod
    def among(cls, sorted_words: pa.Array) -> "Compounds":
        first, end = pc.search_sorted(sorted_words, pa.array([_FIRST, _END])).to_pylist()
        words = sorted_words[first:end]
        lengths = pc.utf8_length(words).to_numpy()
        hashes = np.diff(running_hashes(code_points(words), lengths)[offsets_of(lengths)])
        order = np.argsort(hashes)
        order = order[(lengths[order] > 1) & (lengths[order] <= _LONGEST)]
        return cls(words.take(order), hashes[order])

    def marked(self, words: pa.Array, tokens: Ints, offsets: Ints) -> tuple[pa.Array, Ints]:
        """The words and tokens, with a new word for each place in a compound. The longest wins, and then the first.

        >>> compounds = Compounds.among(pa.array(["北京"]))
        >>> words, tokens = compounds.marked(pa.array([*"在北京"]), np.arange(3), np.array([0, 3]))
        >>> words.take(tokens).to_pylist()
        ['在', '北<\\x1f北京', '京>\\x1f北京']
        """
        codes = _character_codes(words).take(tokens)
        joins = np.append((codes[:-1] > 0) & (codes[1:] > 0) & ~first_flags(offsets)[1:], False)
        starts, found = np.flatnonzero(joins), np.full(len(tokens), -1)
        hashes = codes[starts] * POWERS[1]
        for length in range(2, _LONGEST + 1):
            goes_on = joins[starts + length - 2]
            starts = starts[goes_on]
            hashes = hashes[goes_on] + codes[starts + length - 1] * POWERS[length]
            numbers = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
            is_word = np.flatnonzero(self.hashes[numbers] == hashes)
            for place in range(length):
                found[starts[is_word] + place] = numbers[is_word] * _LONGEST + place

        inside = np.flatnonzero(found >= 0)
        kinds, firsts, kind_of = np.unique(found[inside], return_index=True, return_inverse=True)
        whole, places = self.words.take(kinds // _LONGEST), kinds % _LONGEST
        marks = pa.array(_PLACES).take(np.sign(places) + (places + 1 == pc.utf8_length(whole).to_numpy()))
        added = pc.binary_join_element_wise(words.take(tokens[inside[firsts]]), marks, _DIVIDER, whole, "")
        tokens = tokens.copy()
        tokens[inside] = len(words) + kind_of
        return pa.concat_arrays([words, added]), tokens


def may_have_compounds(words: pa.Array) -> bool:
    data, _ = string_bytes(words)
    return bool((data - np.uint8(_FIRST.encode()[0]) < _END.encode()[0] - _FIRST.encode()[0]).any())


def spelt_and_meant(words: pa.Array) -> tuple[pa.Array, pa.Array]:
    """What to spell and what to look up. They differ only for the words that `marked` adds."""
    if ord(_DIVIDER) not in string_bytes(words)[0]:
        return words, words
    is_added = pc.equal(pc.utf8_slice_codeunits(words, 2, 3), _DIVIDER)
    spelt, meant = pc.utf8_slice_codeunits(words, 0, 2), pc.utf8_slice_codeunits(words, 3)
    return pc.if_else(is_added, spelt, words), pc.if_else(is_added, meant, words)


def _character_codes(words: pa.Array) -> NDArray[np.uint64]:
    """The code point of each word that is one such character, and 0 for the others."""
    is_one = pc.and_(pc.equal(pc.utf8_length(words), 1), pc.and_(pc.greater(words, _FIRST), pc.less(words, _END)))
    codes = np.zeros(len(words), np.uint64)
    codes[is_one.to_numpy(zero_copy_only=False)] = code_points(words.filter(is_one))
    return codes
