"""Finding any number of phrases among tokens, at a cost that does not grow with their number.

Phrases and words are compared by a 64-bit hash of their spelling, in which a space counts only between two letters or
digits. The hash of several tokens follows from those of their words, so a phrase matches however it was tokenized.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.annotators.passage import Words, rows_of, texts_of
from tagbeam.pipeline.annotators.stand_ins import ACCENT, INVISIBLE, Bytes, among, stand_ins, starts_character
from tagbeam.schemas.hashes import BASE, POWERS, Hashes, running_hashes
from tagbeam.schemas.ragged import Bools, Ints, first_flags, offsets_of, string_bytes

Fold = Callable[[pa.Array], pa.Array]  # makes alike the spellings that should match each other
_Matches = tuple[Ints, Ints, Ints]

MAX_PHRASE_CHARACTERS = 300

_ROW_FACTOR = np.uint64(0xD6E8FEB86659FD93)
_WORD = f"0-9A-Za-z{ACCENT}"
_NO_MATCHES: _Matches = (np.zeros(0, np.int64),) * 3
_BLOCK = 20_000  # phrases that are hashed at once
_BROKEN = r"\t|\n\s*\n|[\f\x{2029}]|^\.\s"  # the last is a full stop before NET, which is no .NET


def with_case(texts: pa.Array) -> pa.Array:
    return texts if string_bytes(texts)[0].max(initial=0) < 128 else pc.utf8_normalize(texts, "NFKD")


def without_case(texts: pa.Array) -> pa.Array:
    """Going by way of capitals makes ς a σ. Arrow keeps İ one character, as Python does not."""
    lower = pc.utf8_lower(with_case(pc.utf8_lower(pc.utf8_upper(texts))))
    return pc.replace_substring(lower, "ß", "ss")


@dataclass(frozen=True)
class _Spellings:
    data: Bytes
    offsets: Ints
    in_word: Bools  # for each byte

    @classmethod
    def of(cls, texts: pa.Array, fold: Fold) -> "_Spellings":
        # Ordering a long run of accents would take quadratic time, and no phrase is that long.
        data, offsets = string_bytes(fold(pc.utf8_slice_codeunits(texts, 0, MAX_PHRASE_CHARACTERS + 1)))
        codes = stand_ins(data)
        in_word, space = among(codes, _WORD), among(codes, r"\s")
        is_mark = among(codes, "!-/:-@")
        kept = ~space & (codes != ord(INVISIBLE)) & (starts_character(data) | ~is_mark)
        data, places = np.where(is_mark, codes, data), np.flatnonzero(kept)
        offsets, in_word = np.searchsorted(places, offsets), in_word[places]
        spaced = (np.diff(space.cumsum(dtype=np.int32)[places]) > 0) & in_word[:-1] & in_word[1:]
        gaps = np.flatnonzero(spaced & ~first_flags(offsets)[1:]) + 1
        return cls(
            np.insert(data[places], gaps, ord(" ")),
            offsets + np.searchsorted(gaps, offsets),
            np.insert(in_word, gaps, False),
        )

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def sums(self) -> Hashes:
        return running_hashes(self.data + np.uint64(1), self.lengths)


class _Sieve:
    """Says no to nearly every hash that it was not given, with one look into memory."""

    def __init__(self, parts: list[Hashes]) -> None:
        bits = min(28, max(8, (4 * sum(map(len, parts))).bit_length()))
        self._shift, flags = np.uint64(64 - bits), np.zeros(1 << bits, bool)
        for hashes in parts:
            flags[(hashes >> self._shift).view(np.int64)] = True
        self._bits = np.packbits(flags, bitorder="little")

    def may_hold(self, hashes: Hashes) -> Bools:
        places = (hashes >> self._shift).view(np.int64)
        return (self._bits.take(places >> 3) >> (places.astype(np.uint8) & 7) & 1).view(bool)


class _Index:
    """Hashes in order, with the place where each value of their first bits begins."""

    def __init__(self, hashes: Hashes) -> None:
        distinct, self._numbers = np.unique(hashes, return_index=True)
        bits = (2 * len(distinct) + 1).bit_length()
        self._shift, self._hashes = np.uint64(64 - bits), np.append(distinct, ~np.uint64(0))
        counts = np.bincount((distinct >> self._shift).view(np.int64), minlength=1 << bits)
        self._places = offsets_of(counts).astype(np.int32)

    def look_up(self, hashes: Hashes) -> tuple[Ints, Ints]:
        """Which of these it has, and where each stood first among those that it was given."""
        places = self._places.take((hashes >> self._shift).view(np.int64))
        behind = np.flatnonzero(self._hashes.take(places) < hashes)
        while len(behind):
            places[behind] += 1
            behind = behind[self._hashes.take(places[behind]) < hashes[behind]]
        found = np.flatnonzero((self._hashes.take(places) == hashes) & (places < len(self._numbers)))
        return found, self._numbers.take(places[found])


class Phrases:
    """With `rows`, each phrase is looked for in one row alone. Of equal phrases, the first is found."""

    def __init__(self, texts: pa.Array, fold: Fold, rows: Ints | None = None) -> None:
        self._fold, self._by_row = fold, rows is not None
        salts = np.zeros(len(texts), np.uint64) if rows is None else rows.astype(np.uint64) * _ROW_FACTOR
        wholes, self._longest = [np.zeros(0, np.uint64)], 0
        beginnings: list[Hashes] = []
        for at in range(0, len(texts), _BLOCK):
            spellings = _Spellings.of(texts[at : at + _BLOCK], fold)
            sums, lengths = spellings.sums(), spellings.lengths
            bases = sums[spellings.offsets[:-1]]
            wholes.append(sums[spellings.offsets[1:]] - bases + salts[at : at + _BLOCK])
            beginnings.append(sums[1:] - np.repeat(bases, lengths))
            self._longest = max(self._longest, int(lengths.max()))
        self._beginnings, self._wholes = _Sieve(beginnings), _Index(np.concatenate(wholes))

    def find(self, words: Words) -> _Matches:
        """The start, end and number of every match.

        A match is whole tokens, but may leave out a last token's full stop, as that of `Inc.`
        """
        single, longer = [_NO_MATCHES], [_NO_MATCHES]
        for length, matches in self._by_length(words) if len(words.tokens) else ():
            (longer if length > 1 else single).append(matches)
        return _joined([*single, _unbroken(words, _joined(longer))])

    def _by_length(self, words: Words) -> Iterator[tuple[int, _Matches]]:
        """Runs from all tokens at once grow by a token a step, for as long as some phrase may begin so."""
        known, tokens = _KnownWords(_Spellings.of(words.distinct, self._fold)), words.tokens
        starts_row = np.append(first_flags(words.row_offsets), True)
        first = np.flatnonzero((self._beginnings.may_hold(known.hashes) & (known.lengths > 0) | known.dotted)[tokens])
        last, hashes, powers = first, np.zeros(len(first), np.uint64), np.ones(len(first), np.uint64)
        for length in range(1, self._longest + 1):
            word = tokens[last]
            if len(dotted := np.flatnonzero(known.dotted[word])):
                bare = hashes[dotted] + powers[dotted] * known.undotted[word[dotted]]
                at, numbers = self._look_up(bare, words, first[dotted])
                starts, ends = words.starts[first[dotted[at]]], words.ends[last[dotted[at]]]
                yield length, (starts, ends - (words.text.data[ends - 1] == ord(".")), numbers)
            hashes = hashes + powers * known.hashes[word]
            alive = np.flatnonzero(self._beginnings.may_hold(hashes))
            at, numbers = self._look_up(hashes[alive], words, first[alive])
            yield length, (words.starts[first[alive[at]]], words.ends[last[alive[at]]], numbers)

            alive = alive[~starts_row[last[alive] + 1]]
            if len(alive) == 0:
                return
            first, last, hashes, word = first[alive], last[alive] + 1, hashes[alive], word[alive]
            has_gap = words.ends[last - 1] < words.starts[last]
            spaced = has_gap & known.ends_word[word] & known.starts_word[tokens[last]]
            powers = powers[alive] * known.powers[word] * np.where(spaced, BASE, np.uint64(1))
            hashes += powers * spaced * np.uint64(ord(" ") + 1)

    def _look_up(self, hashes: Hashes, words: Words, first_tokens: Ints) -> tuple[Ints, Ints]:
        """Which of the hashes are phrases, and which phrases."""
        if self._by_row:
            hashes = hashes + rows_of(words.text, words.starts[first_tokens]).astype(np.uint64) * _ROW_FACTOR
        return self._wholes.look_up(hashes)


def _joined(parts: list[_Matches]) -> _Matches:
    starts, ends, numbers = map(np.concatenate, zip(*parts, strict=True))
    return starts, ends, numbers


def _unbroken(words: Words, matches: _Matches) -> _Matches:
    starts, ends, numbers = matches
    if len(starts) == 0:
        return matches
    whole = ~pc.match_substring_regex(texts_of(words.text, starts, ends), _BROKEN).to_numpy(zero_copy_only=False)
    return starts[whole], ends[whole], numbers[whole]


class _KnownWords:
    """What matching needs of each distinct word."""

    def __init__(self, spellings: _Spellings) -> None:
        sums, starts, ends = spellings.sums(), spellings.offsets[:-1], spellings.offsets[1:]
        self.lengths = spellings.lengths
        self.hashes, self.undotted = sums[ends] - sums[starts], sums[ends - 1] - sums[starts]
        self.powers = POWERS.take(self.lengths, mode="clip")
        self.dotted = (np.append(spellings.data, 0)[ends - 1] == ord(".")) & (self.lengths > 1)
        in_word = np.append(spellings.in_word, False)
        self.starts_word, self.ends_word = (in_word[at] & (self.lengths > 0) for at in (starts, ends - 1))
