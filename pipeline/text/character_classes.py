"""Text as one ASCII byte per character, so that small rules serve every script.

ASCII stands for itself. Other letters become `Q` or `q`, digits `0`, and marks their ASCII relatives or a code below.
"""

import re
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.schemas.model_input import ASCII_FORMS
from tagbeam.schemas.ragged import Ints, as_strings, character_starts, code_points, offsets_of, string_bytes
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

CASELESS, ACCENT, JOINER, SYMBOL, STOP, LONG_DASH, ELLIPSIS, PARAGRAPH = "\x03\x04\x05\x06\x07\x0e\x0f\x0c"
# Scripts without spaces: a letter that stands alone, katakana, and Thai or Lao vowels before and after a consonant.
SYLLABLE, KATAKANA, VOWEL_BEFORE, VOWEL_AFTER = "\x10\x11\x12\x13"

_UNSPACED = {
    VOWEL_BEFORE: "\u0e40-\u0e44\u0ec0-\u0ec4",
    VOWEL_AFTER: "\u0e30\u0e32\u0e33\u0e45\u0eb0\u0eb2\u0eb3",
    KATAKANA: "\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f",
    SYLLABLE: "\u0e01-\u0e2f\u0e46\u0e81-\u0eaf\u0ec6\u3005-\u3007\u3041-\u3096\u309d-\u309f"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af",
}
UNSPACED_LETTERS = "".join(_UNSPACED.values())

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


@cache
def _class_table(unspaced: bool, tabs_break: bool) -> NDArray[np.uint8]:
    """Filled as characters are met."""
    table = np.zeros(0x110000, np.uint8)
    table[ord("\t")] = ord(PARAGRAPH if tabs_break else " ")
    return table


def _classify(character: str, unspaced: bool) -> str:
    if "!" <= character <= "~":
        return character
    if unspaced and character >= "\u0e00":
        for code, letters in _UNSPACED.items():
            if re.match(f"[{letters}]", character):
                return code
    return _SPECIAL.get(character) or _BY_CATEGORY.get(unicodedata.category(character), SYMBOL)


def classes_of(texts: pa.Array, settings: TokenizerSettings) -> tuple[pa.Array, Ints]:
    """The texts' classes, and where each character starts among the texts' bytes (and where the last one ends).

    >>> classes_of(pa.array(["“Été”"]), TokenizerSettings())[0].to_pylist()
    ['"Qtq"']
    """
    data, _ = string_bytes(texts)
    characters = code_points(texts)
    table = _class_table(settings.split_unspaced, settings.clean_text)
    classes = table.take(characters)
    if not classes.all():
        for code in set(characters[classes == 0].tolist()):
            table[code] = ord(_classify(chr(code), settings.split_unspaced))
        classes = table.take(characters)
    return as_strings(classes, offsets_of(pc.utf8_length(texts).to_numpy())), character_starts(data)
