"""What the rules need to know of each distinct word, and the tokens that they read."""

from copy import copy
from dataclasses import dataclass
from enum import IntFlag, auto
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text import english
from tagbeam.pipeline.text.character_classes import (
    ACCENT,
    CASELESS,
    ELLIPSIS,
    KATAKANA,
    LONG_DASH,
    STOP,
    SYLLABLE,
    SYMBOL,
    VOWEL_BEFORE,
    classes_of,
)
from tagbeam.pipeline.text.languages import listed
from tagbeam.schemas.ragged import Bools, Ints, string_bytes
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

_ROMAN = [
    "X" * tens + ones for tens in range(3) for ones in ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X")
]


class Role(IntFlag):
    """The lists that a word is in."""

    MAY_END = auto()
    OPENER = auto()
    NUMBERING = auto()
    OPENING_QUOTE = auto()
    ENGLISH = auto()
    SHARED = auto()
    FOREIGN = auto()
    LEADING = auto()
    TRAILING = auto()
    BEFORE_ORDINAL = auto()
    AFTER_ORDINAL = auto()
    ROMAN = auto()
    FULL_STOP = auto()
    HYPHEN = auto()
    AFTER_HYPHEN = auto()
    CLITIC = auto()
    POSSESSIVE = auto()
    ELIDED = auto()
    APOSTROPHE = auto()


def _capitalised(words: list[str]) -> list[str]:
    return [word.capitalize() for word in words]


@cache
def _lexicon(settings: TokenizerSettings) -> tuple[pa.Array, Ints]:
    """The listed words and their roles, and last the role of any other word."""
    lists = [(Role.MAY_END, english.MAY_END), (Role.OPENER, english.OPENERS), (Role.NUMBERING, english.NUMBERING)]
    if settings.clean_text:
        lists += [(role, [word.upper() for word in words]) for role, words in lists]
    if settings.split_unspaced:
        lists.append((Role.OPENING_QUOTE, ["“", "‘"]))
    if settings.many_languages:
        common, leading, elided = listed("common"), listed("leading"), listed("elided")
        lists += [
            (Role.MAY_END, ["usw."]),
            (Role.OPENER, _capitalised(common)),
            (Role.ENGLISH, english.COMMON.split() + _capitalised(english.COMMON.split())),
            (Role.SHARED, english.SHARED.split()),
            (Role.FOREIGN, common),
            (Role.LEADING, leading + _capitalised(leading)),
            (Role.TRAILING, listed("trailing")),
            (Role.BEFORE_ORDINAL, listed("before_ordinal")),
            (Role.AFTER_ORDINAL, listed("after_ordinal")),
            (Role.NUMBERING, listed("numbering")),
            (Role.ELIDED, elided + _capitalised(elided)),
            (Role.APOSTROPHE, ["'", "’"]),
            (Role.ROMAN, _ROMAN),
            (Role.FULL_STOP, ["."]),
            (Role.HYPHEN, ["-", "‐", "‑"]),
            (Role.CLITIC, ["m", "nt", "na", "'m", "’m"]),
            (Role.POSSESSIVE, ["'s", "’s"]),
            (Role.AFTER_HYPHEN, english.AFTER_HYPHEN.split()),
        ]
    roles: dict[str, int] = {}
    for role, words in lists:
        for word in words:
            roles[word] = roles.get(word, 0) | role.value
    return pa.array(roles), np.array([*roles.values(), 0], np.int32)


@cache
def _membership(marks: str) -> Bools:
    return np.isin(np.arange(128), list(marks.encode()))


def _among(codes: Ints, marks: str) -> Bools:
    return _membership(marks).take(codes)


def _between(codes: Ints, first: str, last: str) -> Bools:
    return (codes >= ord(first)) & (codes <= ord(last))


class WordKinds:
    """Flags for each distinct word."""

    def __init__(self, words: pa.Array, settings: TokenizerSettings) -> None:
        data, offsets = string_bytes(classes_of(words, settings)[0])
        data = np.append(data, np.uint8(0))
        first, last, self.lengths = data[offsets[:-1]], data[offsets[1:] - 1], np.diff(offsets)
        single = self.lengths == 1

        self.lower, self.upper = _between(first, "a", "z"), _between(first, "A", "Z")
        self.digit, self.caseless = _between(first, "0", "9"), first == ord(CASELESS)
        self.unspaced = _among(first, SYLLABLE + KATAKANA + VOWEL_BEFORE)
        self.ends_in_letter = _between(last | 0x20, "a", "z") | _among(last, CASELESS + ACCENT) & ~self.unspaced
        self.ends_in_digit = _between(last, "0", "9")
        self.beyond_ascii = np.diff(string_bytes(words)[1]) - self.lengths  # the bytes that its letters add

        stops = f".!?{STOP}{ELLIPSIS}"
        self.stop = _among(first, stops) & _among(last, stops)
        self.unspaced_stop = (first == ord(STOP)) & settings.split_unspaced
        self.ellipsis = (first == ord(ELLIPSIS)) | (first == ord(".")) & (last == ord(".")) & ~single
        self.quote = _among(first, "\"'*") & (first == last)
        self.bracket = _among(first, ")]}>") & single
        self.smiley = _among(first, ":;=^") & _among(last, ")(DPp^") & ~single
        self.pause = _among(first, ",;:") & ~self.smiley
        self.dash = _among(first, f"-{LONG_DASH}")
        self.bullet = _among(first, f"-*>|{SYMBOL}")

        lexicon, roles = _lexicon(settings)
        self._roles = roles[pc.index_in(words, lexicon).fill_null(-1).to_numpy()]

    def has(self, role: Role) -> Bools:
        return self._roles & role.value != 0

    def __add__(self, others: "WordKinds") -> "WordKinds":
        both = copy(self)
        vars(both).update({name: np.append(flags, vars(others)[name]) for name, flags in vars(self).items()})
        return both


@dataclass(frozen=True)
class TokenStream:
    """Tokens of many rows, with what the rules need to know of the text between them."""

    words: pa.Array
    kinds: WordKinds
    tokens: Ints  # indices into `words` and `kinds`
    starts: Ints  # in bytes
    ends: Ints
    row_offsets: Ints
