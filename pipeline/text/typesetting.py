"""Marks that belong to the page and not to the sentence: links, emphasis, footnotes, and hyphens at a line's end.

Each pattern finds pieces of text roughly and fast. Its function looks closely, once at each distinct piece.
"""

import re
from collections.abc import Iterator

from tagbeam.pipeline.text.decoding import Change
from tagbeam.pipeline.text.english import AFTER_HYPHEN
from tagbeam.pipeline.text.languages import listed

LINK = r"!?\[[^\[\]]*\]\((?:[^ \t\r\n()\[\]]|\([^ \t\r\n()\[\]]*\))*[/.#](?:[^ \t\r\n()\[\]]|\([^ \t\r\n()\[\]]*\))*\)"


def unlink(link: str) -> Iterator[Change]:
    """Of a Markdown link, only the text is read."""
    yield 0, link.index("[") + 1, ""
    yield link.index("]"), len(link), ""


_RAISED = "⁰¹²³⁴-⁹"
_FOOTNOTE = r"\[\^?\d{1,3}\]"
MARKED_WORD = rf"[^ \t\r\n]*(?:[_*{_RAISED}]|~~|[^ \t\r\n]{_FOOTNOTE})[^ \t\r\n]*"
_MARKS = re.compile(
    r"(?P<address>(?:https?://|www\.)\S*[^\s_*~]|@\w+)|(?P<emphasis>(?:[_*]|~~)+)"
    rf"|(?P<power>(?:\d|\b(?:[kcdmµ]?m|ft|mi|yd|[a-z]))[{_RAISED}]+)|[{_RAISED}]+(?:[,–-][{_RAISED}]+)*|(?<=.){_FOOTNOTE}"
)
_LONGEST_EMPHASIS = 6
_SPACED_SCRIPTS_END = "\u0e00"


def unmark(word: str) -> Iterator[Change]:
    """Emphasis and footnote numbers go. `snake_case`, `2*3`, `km²` and a row of stars stay.

    >>> [change[:2] for change in unmark("_Oslo_¹")]
    [(0, 1), (5, 6), (6, 7)]
    """
    if not any(map(str.isalnum, word)):
        return
    for mark in _MARKS.finditer(word):
        start, end = mark.span()
        if mark.lastgroup == "emphasis":
            sides = word[max(start - 1, 0) : start], word[end : end + 1]
            inside = all((side.isalpha() or side.isdecimal()) and side < _SPACED_SCRIPTS_END for side in sides)
            if not inside and end - start <= _LONGEST_EMPHASIS:
                yield start, end, ""
        elif mark.lastgroup is None:
            yield start, end, ""


_LINE_BREAK = r" *(?:\r\n?|\n) *"
_LETTER = "[0-9A-Za-zÀ-ӿ]"
BROKEN_WORD = rf"\xad(?:{_LINE_BREAK})?|(?:{_LETTER}+|\b)[-‐]{_LINE_BREAK}[A-Za-zÀ-ӿ]{_LETTER}*"
_HALVES = re.compile(rf"(.*)[-‐]({_LINE_BREAK})(.*)")
_WORDS_OF_THEIR_OWN, _AFTER_OPEN_HYPHEN = set(AFTER_HYPHEN.split()), set(listed("after_open_hyphen"))


def unbreak(piece: str) -> Iterator[Change]:
    """The halves of a word are joined. The hyphen stays if it is the word's own, as in `Oslo-based`."""
    halves = _HALVES.fullmatch(piece)
    if halves is None:  # a soft hyphen
        yield 0, len(piece), ""
        return
    first, _, second = halves.groups()
    if second not in _AFTER_OPEN_HYPHEN:
        yield halves.start(2) - (not _has_own_hyphen(first, second)), halves.end(2), ""


def _has_own_hyphen(first: str, second: str) -> bool:
    """
    >>> [_has_own_hyphen(*word.split("-")) for word in ("Ri-ga", "RI-GA", "cal-led", "Os-born")]
    [False, False, False, False]
    >>> [_has_own_hyphen(*word.split("-")) for word in ("Wilkes-Barre", "EU-fed", "9-man", "Oslo-led", "well-known")]
    [True, True, True, True, True]
    """
    if second.lower() in _WORDS_OF_THEIR_OWN and (len(second) > 4 or (len(first) > 2 and not first.islower())):
        return True
    in_capitals = len(first) > 1 and first.isupper()
    return first[-1:].isdigit() or (not second.isupper() if in_capitals else second[0].isupper())
