"""One ASCII character to stand for each of a text's, so that patterns and `\\b` serve every script.

Digits, spaces, dashes and accented or full-width letters keep their meaning. Other letters become `Q` or `q`.
"""

import html
import re
import unicodedata
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tagbeam.pipeline.text.tokenizer import Utf8Rows
from tagbeam.schemas.model_input import ASCII_FORMS
from tagbeam.schemas.ragged import Bools, Ints

Bytes = NDArray[np.uint8]

BARRIER = "\0"  # between rows; no pattern matches it
UNSPACED, ACCENT, INVISIBLE, SYMBOL = "\x01", "\x02", "\x03", "\x04"  # UNSPACED: a letter whose word has no clear end

_UNSPACED_NAMES = (
    "CJK",
    "HIRAGANA",
    "KATAKANA",
    "HALFWIDTH",
    "IDEOGRAPHIC",
    "HANGUL",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
)
_MARKS = {mark: plain[0] for plain, marks in ASCII_FORMS.items() if plain in ("'", '"', "-", "--") for mark in marks}
_MARKS |= {"\x85": "\n", "\u2028": "\n", "\u2029": "\f"}
_BY_CATEGORY = {"Lu": "Q", "Lt": "Q", "Ll": "q", "Lo": "q", "Lm": "q", "Zs": " ", "Pd": "-", "Cf": INVISIBLE}
_BY_CATEGORY |= dict.fromkeys(("Mn", "Mc", "Me"), ACCENT)
_ESCAPES = [re.compile(p) for p in (rb"&#?\w{1,8};", rb"\\(?:[nrt]|u[0-9a-fA-F]{4})", rb"%[2-7][0-9A-F]")]
_COLOUR_CODES = re.compile(rb"\x1b\[[0-9;]{0,20}m")

_known = np.zeros(0x110000, np.uint8)  # filled as characters are met


def _stand_in(character: str) -> str:
    if character.isascii():
        return character
    if character.isdecimal():
        return str(int(character))
    category, parts = unicodedata.category(character), unicodedata.normalize("NFKD", character)
    if category[0] in "LP" and parts[0].isascii():
        return parts[0]
    if category[0] == "L" and unicodedata.name(character, "").startswith(_UNSPACED_NAMES):
        return UNSPACED
    return _MARKS.get(character) or _BY_CATEGORY.get(category, "+" if parts == "+" else SYMBOL)


def among(codes: Bytes, characters: str) -> Bools:
    return _members(characters).take(codes)


@lru_cache(64)
def _members(characters: str) -> Bools:
    """The ASCII codes that a class of a regular expression holds."""
    return np.array([re.fullmatch(f"[{characters}]", chr(code), re.ASCII) is not None for code in range(128)])


def starts_character(data: Bytes) -> Bools:
    return data.view(np.int8) >= -64


def stand_ins(data: Bytes) -> Bytes:
    """For each byte of UTF-8, the stand-in of the character that it is part of.

    >>> stand_ins(np.frombuffer("É ４".encode(), np.uint8)).tobytes()
    b'EE 444'
    """
    codes, places = data.copy(), np.flatnonzero(data > 127)
    if len(places):
        foreign = data[places]
        characters = np.frombuffer(str(foreign.data, "utf-8").encode("utf-32-le"), np.uint32)
        for code in set(characters[_known[characters] == 0].tolist()):
            _known[code] = ord(_stand_in(chr(code)))
        codes[places] = _known[characters][starts_character(foreign).cumsum() - 1]
    return codes


@lru_cache(4096)
def _unescaped(escape: bytes) -> str:
    """The stand-in for what `&amp;`, `\\n` or `%40` means, or nothing if it is no escape."""
    if escape.startswith(b"%"):  # it was escaped so as not to end its part of a URL
        return meant if (meant := chr(int(escape[1:], 16))) in "@+" else SYMBOL
    meant = html.unescape(escape.decode()) if escape.startswith(b"&") else escape.decode("unicode_escape")
    return _stand_in(meant) if len(meant) == 1 else ""


class PlainText:
    """All rows as stand-ins, each followed by a barrier. An escape is one character, and an accent none.

    >>> PlainText(Utf8Rows(np.frombuffer("é&#64;x".encode(), np.uint8), np.array([0, 7, 8]))).text
    b'e@\\x00x\\x00'
    """

    def __init__(self, rows: Utf8Rows) -> None:
        codes, raw = stand_ins(rows.data), rows.data.tobytes()
        shown = starts_character(rows.data) & (codes != ord(ACCENT))
        row_edges = np.zeros(len(raw) + 1, bool)
        row_edges[rows.offsets] = True
        for pattern in (*_ESCAPES, _COLOUR_CODES):
            for match in pattern.finditer(raw):
                start, end = match.span()
                code = INVISIBLE if pattern is _COLOUR_CODES else _unescaped(match[0])
                if code and not any(row_edges[start + 1 : end]):
                    codes[start], shown[start + 1 : end] = ord(code), False
        edges = np.flatnonzero(np.append(shown, True) | row_edges).astype(np.int32)
        visible = codes[edges[:-1]] != ord(INVISIBLE)
        places, ends = edges[:-1][visible], edges[1:][visible]
        row_ends = np.searchsorted(places, rows.offsets[1:])
        self.codes: Bytes = np.insert(codes[places], row_ends, ord(BARRIER))
        self.text = self.codes.tobytes()
        self._starts, self._ends = np.insert(places, row_ends, 0), np.insert(ends, row_ends, 0)

    def original(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """Ranges of this text as ranges of the rows' bytes."""
        return self._starts[starts], self._ends[ends - 1]
