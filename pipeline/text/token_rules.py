"""Where tokens start and end, as regular expressions over classes.

Arrow runs them in RE2, without the GIL. No pattern looks more than a few words ahead, so time is linear in the text.
"""

import re
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.pipeline.text.character_classes import (
    ACCENT,
    CASELESS,
    ELLIPSIS,
    JOINER,
    KATAKANA,
    LONG_DASH,
    STOP,
    SYLLABLE,
    SYMBOL,
    VOWEL_AFTER,
    VOWEL_BEFORE,
)
from tagbeam.pipeline.text.english import ABBREVIATIONS, ENDINGS, PREFIXES, UNITS
from tagbeam.schemas.ragged import Ints, as_strings, string_bytes
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

TOKENIZER_VERSION = 1  # raise it when any text gets other tokens or sentences
FEW_BYTES = 1000

_OPEN, _CLOSE = "\x01", "\x02"
_LETTER = f"[A-Za-z{CASELESS}{ACCENT}{JOINER}]"
_WORD = f"[0-9_{_LETTER[1:]}+"


@cache
def _rewrites(settings: TokenizerSettings) -> list[tuple[str, str]]:
    """Pairs of pattern and replacement that put marks around each token. The first alternative that fits wins."""
    joiners = "&" + "-" * (not settings.split_hyphens) + "/" * (not settings.split_slashes)
    joiners += "'" * (not settings.split_apostrophes)
    joiner = "[" + joiners.replace("-", r"\-") + "]"
    word = f"{_WORD}(?:{joiner}{_WORD})*"
    alternatives = [
        r"""(?:(?i:https?|ftp)://|www\.|mailto:)[^\s<>"]*[^\s<>".,;:!?)\]'*]""",
        rf"(?:{_WORD}(?:[.+'-]{_WORD}){{0,3}})?@{_WORD}(?:[.-]{_WORD})*",
        rf"{_WORD}(?:[.-]{_WORD}){{0,3}}\.(?:{ENDINGS}|{ENDINGS.upper()})\b(?:/[\w/.%?=&#~-]*[\w/])?",
        rf"#{_LETTER}{_WORD}",
    ]
    if not settings.split_abbreviations:
        alternatives += [
            r"[A-Za-z](?:\.[A-Za-z])+\b\.?",
            rf"(?:{ABBREVIATIONS}|[A-HJ-Z]{ACCENT}*)\.",
            r"(?:b/c|w/o|[nN]/[aA]|c/o)\b|w/",
        ]
    if not settings.split_numbers:
        number = r"\d+(?:[.,:]\d+)+"
        alternatives += [
            r"(?:(?:\d-)?(?:\d{3}[-/])?\d{3}-\d{4}|\d-\d{4}|\d{5}-\d{4}|\d{4}-\d\d-\d\d|\d\d?-\d\d?-\d{2,4})\b",
            r"\d+/\d+/\d+|\d\d?/\d\d?\b|'\d\ds?\b",
            rf"{_LETTER}*{number}(?:{_WORD})?(?:{joiner}{_WORD})*|\.\d+\b",
        ]
    if not settings.split_prefixes and settings.split_hyphens:
        alternatives.append(rf"(?i:{PREFIXES})-{word}")
    if settings.split_clitics:
        alternatives.append(r"(?i:'(?:s|m|d|re|ve|ll|em))\b")
    alternatives += [
        word,
        f"{VOWEL_BEFORE}*{SYLLABLE}[{ACCENT}{VOWEL_AFTER}]*|{KATAKANA}[{KATAKANA}{ACCENT}]*",
        r"[:;=]-?(?:\)+|\(+|[DPp]\b)|<3\b|\^_*\^",
        rf"[.!?{ELLIPSIS}{STOP}]+|[-={LONG_DASH}]+|\*+|,+|\$+|<+|>+|\++|~+|#+|`+|''",
        rf"{SYMBOL}(?:{ACCENT}|{JOINER}{SYMBOL}?)*|\S",
    ]
    rewrites = [("|".join(alternatives), rf"{_OPEN}\0{_CLOSE}")]

    # Second thoughts: cuts inside a token. Each pattern has a group before the cut and one after.
    cuts = []
    if settings.split_clitics:
        cuts += [
            rf"(?i)([a-z{CASELESS}{ACCENT}]|[a-z]\d+)((?:n't|'s|'m|'d|'re|'ve|'ll){_CLOSE})",
            rf"(?i)({_OPEN}(?:do|does|did|ca|wo|is|are|was|would|could|should|have))(nt{_CLOSE})",
            rf"(?i)({_OPEN}can)(not{_CLOSE})|({_OPEN}(?:gon|wan))(na{_CLOSE})|({_OPEN}got)(ta{_CLOSE})"
            rf"|({_OPEN}(?-i:i))((?:m|ve){_CLOSE})",
        ]
    if settings.split_units:
        cuts.append(rf"(?i)({_OPEN}[\d.,:]+)((?:{UNITS}){_CLOSE})")
    for cut in cuts:
        pairs = range(1, 2 * cut.count(")|(") + 3, 2)
        before, after = ("".join(rf"\{group + side}" for group in pairs) for side in (0, 1))
        rewrites.append((cut, before + _CLOSE + _OPEN + after))
    return rewrites


def _rewritten(texts: pa.Array, pattern: str, replacement: str) -> NDArray[np.uint8]:
    """The texts' bytes after the replacement. Arrow compiles a pattern at each call, so Python serves a few words."""
    if texts.get_total_buffer_size() > FEW_BYTES:
        return string_bytes(pc.replace_substring_regex(texts, pattern, replacement))[0]
    compiled, template = re.compile(pattern, re.ASCII), replacement.replace(r"\0", r"\g<0>")
    return np.frombuffer("".join(compiled.sub(template, text) for text in texts.to_pylist()).encode(), np.uint8)


def find_tokens(classes: pa.Array, settings: TokenizerSettings) -> tuple[Ints, Ints]:
    """Each token's start and end, counted in characters through all the classes.

    >>> find_tokens(pa.array(["don't ", "go."]), TokenizerSettings())
    (array([0, 2, 6, 8]), array([2, 5, 8, 9]))
    """
    for pattern, replacement in _rewrites(settings):
        marked = _rewritten(classes, pattern, replacement)
        # Once tokens are marked, one long string gives the same cuts as many short ones, and sooner.
        classes = as_strings(marked, np.array([0, len(marked)]))
    marks = np.flatnonzero(marked <= ord(_CLOSE))
    marks -= np.arange(len(marks))
    return marks[::2], marks[1::2]
