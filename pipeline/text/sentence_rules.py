"""Where sentences start in raw text, and where very long ones are cut."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text import english
from tagbeam.pipeline.text.character_classes import ELLIPSIS, LONG_DASH, STOP, SYMBOL, classes_of
from tagbeam.schemas.ragged import Bools, Ints, first_flags, string_bytes

MAX_SENTENCE_TOKENS = 256
_MAX_WRAP_WIDTH = 132

_LISTS = [pa.array(words) for words in (english.MAY_END, english.OPENERS, english.NUMBERING)]


@cache
def _membership(marks: str) -> Bools:
    return np.isin(np.arange(128), list(marks.encode()))


def _among(codes: Ints, marks: str) -> Bools:
    return _membership(marks).take(codes)


class WordKinds:
    """Flags for each distinct word."""

    def __init__(self, words: pa.Array) -> None:
        data, offsets = string_bytes(classes_of(words)[0])
        data = np.append(data, np.uint8(0))
        first, last, self.lengths = data[offsets[:-1]], data[offsets[1:] - 1], np.diff(offsets)
        single = self.lengths == 1

        stops = f".!?{STOP}{ELLIPSIS}"
        self.lower = (first >= ord("a")) & (first <= ord("z"))
        self.upper = (first >= ord("A")) & (first <= ord("Z"))
        self.digit = (first >= ord("0")) & (first <= ord("9"))
        self.stop = _among(first, stops) & _among(last, stops)
        self.ellipsis = (first == ord(ELLIPSIS)) | (first == ord(".")) & (last == ord(".")) & ~single
        self.quote = _among(first, "\"'*") & (first == last)
        self.bracket = _among(first, ")]}>") & single
        self.smiley = _among(first, ":;=^") & _among(last, ")(DPp^") & ~single
        self.pause = _among(first, ",;:") & ~self.smiley
        self.dash = _among(first, f"-{LONG_DASH}")
        self.bullet = _among(first, f"-*>|{SYMBOL}")
        self.may_end, self.opener, self.numbering = (
            pc.is_in(words, listed).to_numpy(zero_copy_only=False) for listed in _LISTS
        )


@dataclass(frozen=True)
class TokenStream:
    """Tokens of many rows, with what the rules need to know of the text between them."""

    kinds: WordKinds
    tokens: Ints  # indices into `kinds`
    starts: Ints  # in bytes
    ends: Ints
    row_offsets: Ints


def after_punctuation(stream: TokenStream) -> Ints:
    """The tokens that start a sentence because closing punctuation came before."""
    kinds, tokens, last = stream.kinds, stream.tokens, len(stream.tokens) - 1
    row_start = first_flags(stream.row_offsets)
    stop = np.flatnonzero((kinds.stop | kinds.may_end | kinds.smiley)[tokens[:-1]])
    if len(stop) == 0:
        return stop

    # Closing quotes, brackets and smileys still belong to the sentence.
    following, closed = stop + 1, np.zeros(len(stop), bool)
    for _ in range(3):
        word = tokens[following]
        touches = stream.starts[following] == stream.ends[following - 1]
        closes = (kinds.quote[word] & touches | kinds.bracket[word]) & ~row_start[following]
        following = np.minimum(following + (closes | kinds.smiley[word] & ~row_start[following]), last)
        closed |= closes

    mark, word = tokens[stop], tokens[following]
    numbered = kinds.numbering[tokens[stop - 1]] & kinds.digit[word] & ~row_start[stop]
    ends = np.select(
        [kinds.may_end[mark], kinds.ellipsis[mark], closed | kinds.smiley[mark]],
        [kinds.opener[word], kinds.upper[word], ~kinds.lower[word] & ~kinds.dash[word]],
        ~numbered,
    )
    trailing = kinds.stop | kinds.pause | kinds.bracket | kinds.smiley
    lone_quote = kinds.quote[word] & ((following == last) | row_start[np.minimum(following + 1, last)])
    dotted_name = (kinds.lower | kinds.digit)[word] & (stream.starts[following] == stream.ends[stop])
    found = ends & ~(trailing[word] | lone_quote | dotted_name | row_start[stop])

    # A number and a full stop are no sentence, but the start of a list item.
    starts = row_start.copy()
    starts[following[found]] = True
    return following[
        found & ~(starts[stop - 1] & kinds.digit[tokens[stop - 1]] & (kinds.lengths[tokens[stop - 1]] < 3))
    ]


def after_line_breaks(stream: TokenStream, line_starts: Ints, gaps: Ints, widths: Ints) -> Ints:
    """The lines that start a sentence: all but those that continue wrapped prose.

    Each line has its first token, the number of line breaks before it (0 at a row's start) and its width.
    """
    kinds, first_word = stream.kinds, stream.tokens[line_starts[1:]]
    adjoins = gaps[1:] == 1
    width, next_width = widths[:-1], widths[1:]
    previous_width = np.append(0, (width * adjoins)[:-1])

    # A wrapped line is full: with the next word it would have been about the widest around.
    reach = width + 1 + kinds.lengths[first_word]
    full = adjoins & (reach > 0.85 * np.maximum(previous_width, next_width)) & (width <= _MAX_WRAP_WIDTH)
    runs_on = adjoins & kinds.lower[first_word] & (reach > 30)
    paragraph = np.cumsum(~adjoins)
    is_prose = np.bincount(paragraph, weights=runs_on & full)[paragraph] > 0
    wrapped = runs_on | full & ~kinds.bullet[first_word] & (reach > np.where(is_prose, 30, 58))
    return line_starts[1:][~wrapped]


def cut_long_sentences(words: pa.Array | WordKinds, tokens: Ints, offsets: Ints) -> Ints:
    """Sentence offsets with further cuts: after the last full stop, else pause, else lower-case word that fits."""
    long = np.flatnonzero(np.diff(offsets) > MAX_SENTENCE_TOKENS)
    if len(long) == 0:
        return offsets
    kinds = words if isinstance(words, WordKinds) else WordKinds(words)
    choices = [kinds.lower, kinds.pause | kinds.dash, kinds.stop]  # worst first
    places = [np.append(0, np.flatnonzero(choice[tokens]) + 1) for choice in choices]

    starts, ends, cuts = offsets[long], offsets[long + 1], [offsets]
    while len(starts):
        cut = limit = starts + MAX_SENTENCE_TOKENS
        for candidates in places:
            latest = candidates[np.searchsorted(candidates, limit, side="right") - 1]
            cut = np.where(latest > starts, latest, cut)
        cuts.append(cut)
        still_long = ends - cut > MAX_SENTENCE_TOKENS
        starts, ends = cut[still_long], ends[still_long]
    return np.sort(np.concatenate(cuts))
