"""Text as one ASCII byte per character, so that small rules serve every script.

ASCII stands for itself. Other letters become `Q` or `q`, digits `0`, and marks their ASCII relatives or a code below.
"""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.schemas.model_input import ASCII_FORMS
from tagbeam.schemas.ragged import Ints, as_strings, offsets_of, string_bytes

CASELESS, ACCENT, JOINER, SYMBOL, STOP, LONG_DASH, ELLIPSIS, PARAGRAPH = "\x03\x04\x05\x06\x07\x0e\x0f\x0c"

_FORM_CLASSES = {"--": LONG_DASH, "...": ELLIPSIS, "": ACCENT}
_MARKS = {_FORM_CLASSES.get(plain, plain): marks for plain, marks in ASCII_FORMS.items()}
_MORE_MARKS = {
    " ": "\u200b\ufeff",
    "\n": "\n\x0b\x85\u2028",
    "\r": "\r",
    PARAGRAPH: "\x0c\u2029",
    JOINER: "\u200d",
    ACCENT: "🏻🏼🏽🏾🏿",
    STOP: "。！？｡।॥؟۔։።፧။។",
    ",": "，、،",
    ";": "；؛",
    '"': "«»‹›",
    "*": "•◦▪‣",
}
_SPECIAL = {mark: codes for codes, marks in (*_MARKS.items(), *_MORE_MARKS.items()) for mark in marks}
_BY_CATEGORY = {
    **{"Lu": "Q", "Lt": "Q", "Ll": "q", "Lo": CASELESS, "Lm": CASELESS, "Nd": "0", "Nl": "0", "No": "0"},
    **{"Mn": ACCENT, "Mc": ACCENT, "Me": ACCENT, "Cf": ACCENT, "Zs": " ", "Cc": " ", "Sc": "$", "Ps": "(", "Pe": ")"},
}

_class_of = np.zeros(0x110000, np.uint8)  # filled as characters are met


def _classify(character: str) -> str:
    if "!" <= character <= "~":
        return character
    return _SPECIAL.get(character) or _BY_CATEGORY.get(unicodedata.category(character), SYMBOL)


def classes_of(texts: pa.Array) -> tuple[pa.Array, Ints]:
    """The texts' classes, and where each character starts among the texts' bytes (and where the last one ends).

    >>> classes_of(pa.array(["“Été”"]))[0].to_pylist()
    ['"Qtq"']
    """
    data, _ = string_bytes(texts)
    characters = np.frombuffer(str(data.data, "utf-8").encode("utf-32-le"), np.uint32)
    classes = _class_of.take(characters)
    if not classes.all():
        for code in set(characters[classes == 0].tolist()):
            _class_of[code] = ord(_classify(chr(code)))
        classes = _class_of.take(characters)
    starts = np.flatnonzero(np.append(data & 0xC0 != 0x80, True))
    return as_strings(classes, offsets_of(pc.utf8_length(texts).to_numpy())), starts
