"""Where sentences start in raw text, and where very long ones are cut."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.text.word_kinds import Role, TokenStream, WordKinds
from tagbeam.schemas.ragged import Bools, Ints, first_flags
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

MAX_SENTENCE_TOKENS = 256
_MAX_WRAP_WIDTH = 132


def after_punctuation(stream: TokenStream) -> Ints:
    """The tokens that start a sentence because closing punctuation came before."""
    kinds, tokens, last = stream.kinds, stream.tokens, len(stream.tokens) - 1
    row_start = first_flags(stream.row_offsets)
    may_end = kinds.has(Role.MAY_END)
    stop = np.flatnonzero((kinds.stop | may_end | kinds.smiley)[tokens[:-1]])
    if len(stop) == 0:
        return stop

    # Closing quotes, brackets and smileys still belong to the sentence.
    following, closed = stop + 1, np.zeros(len(stop), bool)
    unspaced = kinds.unspaced_stop[tokens[stop]]  # no space follows it, so touching says nothing
    for _ in range(3):
        word = tokens[following]
        touches = stream.starts[following] == stream.ends[following - 1]
        touches &= ~(unspaced & kinds.has(Role.OPENING_QUOTE)[word])
        closes = (kinds.quote[word] & touches | kinds.bracket[word]) & ~row_start[following]
        following = np.minimum(following + (closes | kinds.smiley[word] & ~row_start[following]), last)
        closed |= closes

    mark, word = tokens[stop], tokens[following]
    numbered = kinds.has(Role.NUMBERING)[tokens[stop - 1]] & kinds.digit[word] & ~row_start[stop]
    ends = np.select(
        [may_end[mark], kinds.ellipsis[mark], closed | kinds.smiley[mark]],
        [kinds.has(Role.OPENER)[word], kinds.upper[word], ~kinds.lower[word] & ~kinds.dash[word]],
        ~numbered,
    )
    trailing = kinds.stop | kinds.pause | kinds.bracket | kinds.smiley
    lone_quote = kinds.quote[word] & ((following == last) | row_start[np.minimum(following + 1, last)])
    dotted_name = (kinds.lower | kinds.digit)[word] & (stream.starts[following] == stream.ends[stop]) & ~unspaced
    found = ends & ~(trailing[word] | lone_quote | dotted_name | row_start[stop])

    # A number and a full stop are no sentence, but the start of a list item.
    starts = row_start.copy()
    starts[following[found]] = True
    return following[
        found & ~(starts[stop - 1] & kinds.digit[tokens[stop - 1]] & (kinds.lengths[tokens[stop - 1]] < 3))
    ]


@dataclass(frozen=True)
class Lines:
    offsets: Ints  # each line's first token, then the end
    gaps: Ints  # the line breaks before it; 0 at a row's start
    widths: Ints  # in characters
    first_widths: Ints  # of its first word
    has_columns: Bools


def after_line_breaks(stream: TokenStream, lines: Lines, settings: TokenizerSettings) -> Ints:
    """The lines that start a sentence: all but those that continue wrapped prose."""
    kinds, line_starts = stream.kinds, lines.offsets[1:-1]
    first_word, adjoins = stream.tokens[line_starts], lines.gaps[1:] == 1
    width, next_width = lines.widths[:-1], lines.widths[1:]
    previous_width = np.append(0, (width * adjoins)[:-1])

    # A wrapped line is full: with the next word it would have been about the widest around.
    reach = width + 1 + (lines.first_widths[1:] if settings.clean_text else kinds.lengths[first_word])
    full = adjoins & (reach > 0.85 * np.maximum(previous_width, next_width)) & (width <= _MAX_WRAP_WIDTH)
    runs_on = adjoins & kinds.lower[first_word] & (reach > 30)
    paragraph = np.cumsum(~adjoins)
    is_prose = np.bincount(paragraph, weights=runs_on & full)[paragraph] > 0
    if settings.clean_text:
        # Prose has small words and comes to a full stop. A table has gaps, or neither of those.
        is_small = (kinds.lower | kinds.caseless | kinds.unspaced)[stream.tokens]
        small_words = np.add.reduceat(is_small, lines.offsets[:-1], dtype=np.int32)[:-1]
        last, before = (stream.tokens[lines.offsets[2:] - back] for back in (1, 2))
        stops = kinds.stop[last] | (kinds.quote | kinds.bracket)[last] & kinds.stop[before]
        comes_to_stop = np.bincount(paragraph, weights=stops & adjoins)[paragraph] > 0
        is_prose |= comes_to_stop & (np.bincount(paragraph, weights=small_words)[paragraph] > 1)
        full &= (is_prose | comes_to_stop | (small_words > 0)) & ~(lines.has_columns[:-1] & lines.has_columns[1:])
    wrapped = runs_on | full & ~kinds.bullet[first_word] & (reach > np.where(is_prose, 30, 58))
    return line_starts[~wrapped]


def cut_long_sentences(words: pa.Array | WordKinds, tokens: Ints, offsets: Ints) -> Ints:
    """Sentence offsets with further cuts: after the last full stop, else pause, else lower-case word that fits."""
    long = np.flatnonzero(np.diff(offsets) > MAX_SENTENCE_TOKENS)
    if len(long) == 0:
        return offsets
    kinds = words if isinstance(words, WordKinds) else WordKinds(words, TokenizerSettings())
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
