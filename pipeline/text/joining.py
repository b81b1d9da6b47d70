"""Tokens that English splits and other languages keep whole: `Baden-Württemberg`, `9.`, `ul.`, `dont`.

No option names the language. The words around a token vote on whether it stands in English.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.pipeline.text.word_kinds import Role, TokenStream, WordKinds
from tagbeam.schemas.ragged import Bools, Ints, first_flags, substrings
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

_VOTERS = 20  # on each side


class _Surroundings:
    """Of some tokens, within their rows."""

    def __init__(self, stream: TokenStream, places: Ints) -> None:
        self.kinds, self._stream, self._places = stream.kinds, stream, places
        self._words: dict[int, tuple[Ints, Bools]] = {}
        rows = np.searchsorted(stream.row_offsets, places, side="right")
        self._first, self._end = stream.row_offsets[rows - 1], stream.row_offsets[rows]

    def at(self, distance: int, flags: Bools) -> Bools:
        """Whether the token that far on is in the row, and has the flag."""
        if distance not in self._words:
            places = self._places + distance
            words: Ints = self._stream.tokens.take(places, mode="clip").astype(np.intp)
            self._words[distance] = words, (places >= self._first) & (places < self._end)
        words, in_row = self._words[distance]
        return flags[words] & in_row

    def next_touches(self) -> Bools:
        return self._stream.starts.take(self._places + 1, mode="clip") == self._stream.ends[self._places]

    def vote(self) -> Ints:
        """Above 0 where the text is not English, and below where it is."""
        kinds = self.kinds
        foreign_letters = kinds.lower & (kinds.beyond_ascii > 0) | kinds.upper & (kinds.beyond_ascii > 2)
        foreign = kinds.has(Role.FOREIGN) | foreign_letters & kinds.ends_in_letter | kinds.caseless | kinds.unspaced
        votes = foreign.astype(np.int8) - 2 * kinds.has(Role.ENGLISH).astype(np.int8) - kinds.has(Role.SHARED)
        so_far = np.zeros(len(self._stream.tokens) + 1, np.int32)
        votes.take(self._stream.tokens).cumsum(out=so_far[1:])
        first, end = np.maximum(self._places - _VOTERS, self._first), np.minimum(self._places + _VOTERS, self._end)
        return so_far[end] - so_far[first]


def _stop_belongs(around: _Surroundings, vote: Ints) -> Bools:
    """Whether a full stop belongs to the abbreviation or ordinal before it."""
    kinds, at = around.kinds, around.at
    trailing = at(-1, kinds.has(Role.TRAILING))
    leading = at(-1, kinds.has(Role.LEADING)) & ~(trailing & at(-2, kinds.digit))
    trailing |= at(-1, kinds.lower & (kinds.lengths == 1))

    number = kinds.digit & kinds.ends_in_digit
    small, roman = at(-1, number & (kinds.lengths <= 3)), at(-1, kinds.has(Role.ROMAN))
    numeral = at(-1, number & (kinds.lengths <= 4)) | roman
    announced = at(-2, kinds.has(Role.BEFORE_ORDINAL)) & ~at(1, kinds.has(Role.OPENER))
    ordinal = (small | roman) & (announced | at(1, kinds.has(Role.AFTER_ORDINAL))) | numeral & at(1, kinds.lower)
    likely = (
        trailing & ~at(1, kinds.upper | kinds.quote)
        | numeral & at(1, kinds.pause | kinds.dash | kinds.bracket)
        | small & at(1, number & (kinds.lengths <= 4))
        | roman
        & ~at(-2, kinds.upper & kinds.ends_in_letter | kinds.has(Role.NUMBERING))
        & ~at(1, kinds.has(Role.OPENER))
    )
    return leading | ordinal | likely & (vote > 0)


def joined_to_previous(stream: TokenStream, settings: TokenizerSettings) -> Ints:
    """The tokens that are part of the one before them."""
    kinds = stream.kinds
    may_join = kinds.has(Role.FULL_STOP | Role.HYPHEN | Role.CLITIC | Role.POSSESSIVE | Role.APOSTROPHE)
    places = np.flatnonzero(may_join.take(stream.tokens[1:])) + 1
    ends_row = first_flags(stream.row_offsets).take(places + 1, mode="wrap") & kinds.stop[stream.tokens[places]]
    places = places[(stream.starts[places] == stream.ends[places - 1]) & ~ends_row]
    if len(places) == 0:
        return places
    every = _Surroundings(stream, places)
    vote = every.vote()
    initial = kinds.upper & (kinds.lengths == 2) & ~kinds.ends_in_letter & ~kinds.ends_in_digit
    vote[every.at(-2, initial) & every.at(-1, kinds.has(Role.ROMAN))] = 1  # V. I. Lenin, in any language
    places, vote = places[vote >= 0], vote[vote >= 0]  # nothing else is joined in English
    around = _Surroundings(stream, places)
    at = around.at

    stop = at(0, kinds.has(Role.FULL_STOP)) & _stop_belongs(around, vote) & (not settings.split_abbreviations)
    clitic = at(0, kinds.has(Role.CLITIC)) & at(-1, kinds.ends_in_letter)
    clitic &= (vote > 0) | at(0, kinds.lengths == 1)  # `im` is far more often German than English
    clitic |= at(0, kinds.has(Role.POSSESSIVE)) & at(-1, kinds.ends_in_letter) & (vote > 2)  # more than `de la`
    elision = at(0, kinds.has(Role.APOSTROPHE)) & at(-1, kinds.has(Role.ELIDED)) & (vote > 0) & settings.split_elisions
    hyphen = at(0, kinds.has(Role.HYPHEN)) & (vote > 0) & (not settings.split_foreign_hyphens)
    hyphen &= at(-1, kinds.ends_in_letter | kinds.ends_in_digit) & around.next_touches()
    hyphen &= at(1, (kinds.lower | kinds.upper | kinds.digit | kinds.caseless) & ~kinds.has(Role.AFTER_HYPHEN))
    return np.sort(np.append(places[stop | clitic | elision | hyphen], places[hyphen] + 1))


def join(stream: TokenStream, joined: Ints, data: NDArray[np.uint8], settings: TokenizerSettings) -> TokenStream:
    """The stream in which these tokens are part of the ones before them."""
    apart = np.diff(joined) > 1
    firsts, lasts = joined[np.append(True, apart)] - 1, joined[np.append(apart, True)]
    new = pc.dictionary_encode(substrings(data, stream.starts[firsts], stream.ends[lasts]))
    kept = np.ones(len(stream.tokens), bool)
    kept[joined] = False
    tokens, ends = stream.tokens[kept], stream.ends[kept]
    places = firsts - np.searchsorted(joined, firsts)
    tokens[places], ends[places] = new.indices.to_numpy() + len(stream.words), stream.ends[lasts]
    return TokenStream(
        pa.concat_arrays([stream.words, new.dictionary]),
        stream.kinds + WordKinds(new.dictionary, settings),
        tokens,
        stream.starts[kept],
        ends,
        stream.row_offsets - np.searchsorted(joined, stream.row_offsets),
    )
