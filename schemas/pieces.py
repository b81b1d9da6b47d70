"""Words as WordPiece pieces, whose vectors give one to any word in any script.

A piece is known by a 64-bit hash, so that all words can look for their next one together.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tagbeam.schemas.hashes import POWERS, running_hashes
from tagbeam.schemas.ragged import Bools, Ints, code_points, first_flags, offsets_of, owners

MOST_PIECES = 6  # a word with more keeps its first and last three
INNER = "##"  # marks a piece that goes on with a word
_LONGEST_PIECE, _LONGEST_WORD = 16, 48
_INNER_HASH, _FILTER_SHIFT = POWERS[2 * _LONGEST_PIECE + 1], np.uint64(64 - 21)

_STANDS_ALONE = np.zeros(0xA001, bool)  # punctuation and Han characters
_STANDS_ALONE[np.r_[33:48, 58:65, 91:97, 123:127, 0x3400:0xA000]] = True


def _characters(words: pa.Array) -> tuple[NDArray[np.uint32], Ints]:
    """Each code point plus one, so that even NUL changes a hash, and the words' offsets among them."""
    return code_points(words) + 1, offsets_of(pc.utf8_length(words).to_numpy())


@dataclass(frozen=True)
class Pieces:
    text: str  # a piece a line; its id is its line's number, from 1

    def listed(self) -> pa.Array:
        return pc.split_pattern(pa.array([self.text]), "\n").flatten()[:-1]

    @cached_property
    def _index(self) -> tuple[NDArray[np.uint64], Ints, Bools]:
        """The pieces' hashes in order, their ids, and a table that rules out most other hashes at a glance."""
        pieces = self.listed()
        inner = pc.starts_with(pieces, INNER)
        codes, offsets = _characters(pc.if_else(inner, pc.utf8_slice_codeunits(pieces, len(INNER)), pieces))
        totals = running_hashes(codes, np.diff(offsets))
        hashes = np.diff(totals[offsets]) + _INNER_HASH * inner.to_numpy(zero_copy_only=False)
        possible, order = np.zeros(1 << (64 - int(_FILTER_SHIFT)), bool), np.argsort(hashes)
        possible[hashes >> _FILTER_SHIFT] = True
        return hashes[order], order + 1, possible

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self.text}

    def ids(self, words: pa.Array) -> NDArray[np.int32]:
        """`[MOST_PIECES, words]`, padded with 0. The longest piece that fits comes first.

        >>> Pieces("a\\nab\\n##c\\n-\\n").ids(pa.array(["abc-a", "?"])).T
        array([[2, 3, 4, 1, 0, 0],
               [0, 0, 0, 0, 0, 0]], dtype=int32)
        """
        codes, offsets = _characters(pc.utf8_slice_codeunits(words, 0, _LONGEST_WORD))
        starting = self._starting_at(codes, offsets)
        counts = np.diff(offsets_of(starting > 0)[offsets])
        word = owners(counts)
        rank = np.arange(len(word)) - offsets_of(counts)[word]
        place = np.where(rank < MOST_PIECES // 2, rank, rank - np.maximum(counts - MOST_PIECES, 0)[word])
        kept = (rank == place) | (place >= MOST_PIECES // 2)
        ids = np.zeros((MOST_PIECES, len(words)), np.int32)
        ids[place[kept], word[kept]] = starting[starting > 0][kept]
        return ids

    def _starting_at(self, codes: NDArray[np.uint32], offsets: Ints) -> Ints:
        """The id of the piece that starts at each character, or 0. A character that starts none is passed over."""
        known, known_ids, possible = self._index
        alone = _STANDS_ALONE.take(codes - 1, mode="clip")
        opens = first_flags(offsets) | alone | np.roll(alone, 1)
        places = np.flatnonzero(opens)
        ends = np.append(places, len(codes))[1:]
        windows = sliding_window_view(np.pad(codes, (0, _LONGEST_PIECE)), _LONGEST_PIECE)
        found, most, lengths = np.zeros(len(codes), np.int32), ends - places, np.arange(1, _LONGEST_PIECE + 1)
        while len(places):
            width = min(_LONGEST_PIECE, most.max())
            hashes = np.cumsum(windows[places, :width] * POWERS[1 : width + 1], axis=1)
            hashes += (_INNER_HASH * ~opens[places])[:, None]
            fitting = possible.take((hashes >> _FILTER_SHIFT).view(np.int64)) & (lengths[:width] <= most[:, None])
            fitting[:, 0] = True
            length = width - fitting[:, ::-1].argmax(axis=1)
            longest = hashes[np.arange(len(places)), length - 1]
            at = np.minimum(np.searchsorted(known, longest), len(known) - 1)
            is_piece = known[at] == longest
            found[places[is_piece]] = known_ids[at[is_piece]]
            moves = is_piece | (length == 1)  # or else the table was wrong, and a shorter one is tried
            places = places + length * moves
            most = np.where(moves, ends - places, length - 1)
            places, ends, most = places[most > 0], ends[most > 0], most[most > 0]
        return found
