"""Where tokens start and end, as regular expressions over classes.

No pattern looks more than a few words ahead, so time is linear in the text.
"""

import re
import string
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text.character_classes import (
    ACCENT,
    CASELESS,
    ELLIPSIS,
    JOINER,
    KATAKANA,
    LONG_DASH,
    PARAGRAPH,
    STOP,
    SYLLABLE,
    SYMBOL,
    VOWEL_AFTER,
    VOWEL_BEFORE,
)
from tagbeam.pipeline.text.english import (
    ABBREVIATIONS,
    DOLLARS,
    ENDINGS,
    NOT_IN_CAPITALS,
    PREFIXES,
    RUN_TOGETHER,
    UNITS,
)
from tagbeam.pipeline.text.languages import listed
from tagbeam.pipeline.text.matching import among_all, are_few, between_marks, rewritten
from tagbeam.schemas.ragged import Bools, Ints, as_strings, ranges, string_bytes
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

TOKENIZER_VERSION = 1  # raise it when any text gets other tokens or sentences under a stored model's settings

_OPEN, _CLOSE = "\x01", "\x02"
_LETTER = f"[A-Za-z{CASELESS}{ACCENT}{JOINER}]"
_WORD = f"[0-9_{_LETTER[1:]}+"
_UNSPACED = SYLLABLE + KATAKANA + VOWEL_BEFORE + VOWEL_AFTER
_ABBREVIATED = {re.sub(r"\[(.).\]", r"\1", form).lower() for form in ABBREVIATIONS.split("|")}
_NEED_RULES = pa.array(
    [*_ABBREVIATED, *string.ascii_lowercase]
    + [first + rest for firsts, rests in RUN_TOGETHER for first in firsts.split("|") for rest in rests.split("|")]
)


def _any_of(words: list[str]) -> str:
    """A pattern for the classes of these words."""
    return "|".join(re.sub("[^ -~]", "q", re.escape(word)) for word in sorted(words, key=len, reverse=True))


@cache
def _rewrites(settings: TokenizerSettings) -> list[tuple[str, str]]:
    """Pairs of pattern and replacement that put marks around each token. The first alternative that fits wins."""
    joiners = "&" + "-" * (not settings.split_hyphens) + "/" * (not settings.split_slashes)
    joiners += "'" * (not settings.split_apostrophes)
    joiner = "[" + joiners.replace("-", r"\-") + "]"
    word = f"{_WORD}(?:{joiner}{_WORD})*"
    after_address = r'\s<>"' + (_UNSPACED + STOP) * settings.split_unspaced
    alternatives = [
        rf"(?:(?i:https?|ftp)://|www\.|mailto:)[^{after_address}]*[^{after_address}.,;:!?)\]'*]",
        rf"(?:{_WORD}(?:[.+'-]{_WORD}){{0,3}})?@{_WORD}(?:[.-]{_WORD})*",
        rf"{_WORD}(?:[.-]{_WORD}){{0,3}}\.(?:{ENDINGS}|{ENDINGS.upper()})\b(?:/[\w/.%?=&#~-]*[\w/])?",
        rf"#{_LETTER}{_WORD}",
    ]
    if settings.many_languages:
        alternatives.append(rf"(?:{_WORD})?[A-Z0-9]:(?:{_any_of(listed('after_colon'))})\b|(?:{DOLLARS})\$")
    if not settings.split_abbreviations:
        if settings.many_languages:
            alternatives.append(rf"(?i:{_any_of(listed('dotted'))})\b\.?")
        if settings.clean_text:
            capitals = {form.upper() for form in _ABBREVIATED} - set(NOT_IN_CAPITALS)
            alternatives.append(rf"(?:{'|'.join(sorted(capitals))})\.")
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

    # Second thoughts: cuts inside a token, each with what comes before the cut and what comes after.
    if settings.split_elisions:
        short = [word for word in listed("elided") if len(word) == 1]
        longer = _any_of([word for word in listed("elided") if len(word) > 1])
        cuts = [  # a capital on both sides is a name, as in D'Angelo and N'Golo
            (f"{_OPEN}(?:[Lld]|(?i:{longer}))'", r"[AEIOUYHQaeiouyhq\d]"),
            (f"{_OPEN}(?i:{_any_of(short)})'", "[aeiouyhq]"),
        ]
        rewrites.append(_cutting(cuts))
    if settings.split_clitics:
        clitic = rf"(?i:[a-z{CASELESS}{ACCENT}]|[a-z]\d+)", f"(?i:n't|'s|'m|'d|'re|'ve|'ll){_CLOSE}"
        together = [  # `IM` and `Ive` are words
            (_OPEN + (first if first == "i" else f"(?i:{first})"), f"(?i:{rest}){_CLOSE}")
            for first, rest in RUN_TOGETHER
        ]
        rewrites += [_cutting([clitic]), _cutting(together[:2]), _cutting(together[2:])]
    if settings.split_units:
        rewrites.append(_cutting([(rf"{_OPEN}[\d.,:]+", f"(?i:{UNITS}){_CLOSE}")]))
    return rewrites


def _cutting(cuts: list[tuple[str, str]]) -> tuple[str, str]:
    """One rewrite for up to four cuts, since RE2 numbers only nine groups."""
    before, after = ("".join(rf"\{2 * cut + side}" for cut in range(len(cuts))) for side in (1, 2))
    return "|".join(f"({left})({right})" for left, right in cuts), before + _CLOSE + _OPEN + after


def _by_rule(classes: pa.Array, settings: TokenizerSettings) -> tuple[Ints, Ints]:
    for pattern, replacement in _rewrites(settings):
        marked = rewritten(classes, pattern, replacement)
        # Once tokens are marked, one long string gives the same cuts as many short ones, and sooner.
        classes = as_strings(marked, np.array([0, len(marked)]))
    return between_marks(marked <= ord(_CLOSE))


def _lengths(strings: pa.Array) -> Ints:
    return np.diff(string_bytes(strings)[1])


def _plain_chunks(classes: pa.Array) -> tuple[Bools, Ints, Ints, Ints]:
    """Which chunks are a word with marks around it that are tokens each, such as `(Oslo).`

    For those, where the words start and end, and where the marks are.
    """
    codes, offsets = string_bytes(classes)
    visible = pc.ascii_rtrim(classes, f" \r\n{PARAGRAPH}")
    opened = pc.ascii_rtrim(visible, '.,;:!?")]')
    words = pc.ascii_ltrim(opened, '"([')
    starts, ends = offsets[:-1], offsets[:-1] + _lengths(opened)
    before, after = _lengths(opened) - _lengths(words), _lengths(visible) - _lengths(opened)

    letters = _lengths(pc.ascii_ltrim(words, string.ascii_letters + CASELESS)) == 0
    listed_words = pc.is_in(pc.ascii_lower(words), _NEED_RULES).to_numpy(zero_copy_only=False)
    plain = letters & ~listed_words | pc.ascii_is_decimal(words).to_numpy(zero_copy_only=False)
    pairs = np.flatnonzero(after == 2)  # `."` is two tokens, while `?!` and `;)` are one
    first, second = codes[ends[pairs]], codes[ends[pairs] + 1]
    plain[pairs] &= (first == ord(")")) | (first == ord('"')) | (second == ord('"'))
    plain &= after <= 2

    starts, ends, before, after = starts[plain], ends[plain], before[plain], after[plain]
    marks = ranges(np.append(starts, ends), np.append(before, after))
    has_word = starts + before < ends
    return plain, (starts + before)[has_word], ends[has_word], marks


def find_tokens(classes: pa.Array, settings: TokenizerSettings) -> tuple[Ints, Ints]:
    """Each token's start and end, counted in characters through all the classes.

    Most tokens need no pattern: those of plain chunks, and Chinese and Japanese characters.

    >>> find_tokens(pa.array(["don't ", "go, ", "Jo."]), TokenizerSettings())
    (array([ 0,  2,  6,  8, 10, 12]), array([ 2,  5,  8,  9, 12, 13]))
    """
    codes, offsets = string_bytes(classes)
    if are_few(classes) and ord(SYLLABLE) not in codes:  # sorting them out would take longer than the patterns
        return _by_rule(classes, settings)
    opens, closes = np.zeros((2, len(codes) + 1), bool)

    alone = codes == ord(SYLLABLE)
    if alone.any():
        alone[1:] &= codes[:-1] != ord(VOWEL_BEFORE)
        alone[:-1] &= (codes[1:] != ord(ACCENT)) & (codes[1:] != ord(VOWEL_AFTER))
        opens[:-1] = closes[1:] = alone
        classes = as_strings(np.where(alone, np.uint8(ord(" ")), codes), offsets)

    plain, starts, ends, marks = _plain_chunks(classes)
    opens[starts] = closes[ends] = opens[marks] = closes[marks + 1] = True
    rest = np.flatnonzero(~plain)
    starts, ends = among_all(*_by_rule(classes.take(rest), settings), offsets, rest)
    opens[starts] = closes[ends] = True
    return np.flatnonzero(opens), np.flatnonzero(closes)
