"""What stands for a character, or for nothing: HTML, colour codes, escapes, invisible marks and styled letters."""

import html
import re
import unicodedata
from collections.abc import Iterator
from html.entities import html5

from tagbeam.pipeline.text.character_classes import PARAGRAPH

Change = tuple[int, int, str]  # a start and an end in characters, and what replaces them

_ATTRIBUTE = r"""[ \t\r\n]+[\w:@.-]+(?: *= *(?:\\?"[^"<]*"|'[^'<]*'|[^ \t\r\n"'<>]+))?"""
_TAG = rf"</?[A-Za-z][\w:-]*(?:{_ATTRIBUTE})*[ \t\r\n]*/?>"
_TAG_NAME = re.compile(r"</?([\w:-]+)")
_INLINE_TAGS = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|nobr|q|s|samp|small|span|strike|strong|sub|sup|"
    "time|tt|u|var|wbr"
)
_BLOCK_TAGS = re.compile(  # those that old pages write in capitals
    "blockquote|body|caption|center|dd|div|dl|dt|h[1-6]|head|hr|html|li|ol|option|p|pre|table|tbody|td|th|thead|"
    "title|tr|ul"
)
# Each of these gives up at the next of its own kind, so that unclosed ones cannot make the time quadratic.
_UNSEEN = (
    r"<!--(?:[^<]|<+[^<!])*?-->|<[!?][A-Za-z][^<>]*>|(?i:<style[^<]*</style>)"
    r"|(?i:<script(?:[^<]|<+[^<s]|<+s[^<c])*?<+/script>)"
)
_FOOTNOTE = r"<sup>[\d,\[\]]+</sup>"
_NEXT_LINK = r"</(?:a|span)><(?:a|span)(?: [^<>]*)?>[A-Z]"  # items of a menu, which only their style keeps apart
_ENTITY = r"&(?:amp;)*(?:#\d{1,7}|#[xX][\dA-Fa-f]{1,6}|[A-Za-z][A-Za-z\d]+);"

_ESCAPE_KEY = r"(?:\x1b|\\(?:x1[bB]|u001[bB]|033|e))"
_TERMINAL_CODE = rf"{_ESCAPE_KEY}\[[\d;:?]*[A-Za-z]|\x1b\(B|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"

_WINDOWS_PATH = r"\b[A-Za-z]:\\(?:[^nrtu \r\n]|[nrtu][a-z])[^ \t\r\n]*"
_ESCAPE = r"""\\u[dD][89abAB][\dA-Fa-f]{2}\\u[\dA-Fa-f]{4}|\\u[\dA-Fa-f]{4}|\\xa0|\\\\?[nrt]|\\["'/]"""
_SHORT_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

_INVISIBLE = "\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff"
_INVISIBLE += "\ufe00-\ufe0e\U000e0100-\U000e01ef"  # they choose among the shapes of a character
_JOINER_IN_USE = "[\u0620-\u0dff][\u200c\u200d]|[\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]\u200d"  # spelling and emoji
# Letters and digits in other shapes. Full-width marks that Chinese and Japanese use stay as their corpora have them.
_STYLED = (
    "\u2102\u210a-\u2113\u2115\u2119-\u211d\u2124\u2128\u212c-\u2134\u24b6-\u24e9\ufb00-\ufb06\ufb50-\ufdf9"
    "\ufe70-\ufefc\uff02-\uff07\uff0d-\uff19\uff20-\uff3a\uff41-\uff5a\uff66-\uff9d"
    "\U0001d400-\U0001d7ff\U0001f130-\U0001f149"
)
_CHARACTER = f"[{_INVISIBLE}]|[{_STYLED}][\uff9e\uff9f]?"

_KINDS = {
    "kept": f"{_WINDOWS_PATH}|{_JOINER_IN_USE}",
    "dropped": f"{_TERMINAL_CODE}|{_FOOTNOTE}|{_UNSEEN}",
    "next_link": _NEXT_LINK,
    "tag": _TAG,
    "entity": _ENTITY,
    "escape": _ESCAPE,
    "character": _CHARACTER,
}
ENCODED = "|".join(_KINDS.values())


def decode(piece: str) -> Iterator[Change]:
    """The change to one match of `ENCODED`, if it needs any.

    >>> [*decode("&eacute;"), *decode("<b>"), *decode("<Oslo>")]
    [(0, 8, 'é'), (0, 3, '')]
    """
    kind = next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, piece, re.ASCII)), "kept")
    if kind == "next_link":
        yield 0, len(piece) - 1, PARAGRAPH
    elif kind == "dropped":
        yield 0, len(piece), ""
    elif kind != "kept" and (plain := _READERS[kind](piece)) != piece:
        yield 0, len(piece), plain


def _read_tag(tag: str) -> str:
    """A tag that is not part of a line ends a sentence. `<Oslo>` and `<b and c>` are no tags."""
    [name] = _TAG_NAME.findall(tag)
    if "=" not in tag and tag.strip("</> \t\r\n") != name:
        return tag
    if _INLINE_TAGS.fullmatch(name.lower()):
        return ""
    if name.lower() == "br":
        return "\n"
    is_tag = _BLOCK_TAGS.fullmatch(name.lower()) or name[0].islower() or any(mark in tag for mark in "=/")
    return PARAGRAPH if is_tag else tag


def _read_entity(entity: str) -> str:
    name = entity.rsplit(";", 2)[-2].removeprefix("&") + ";"
    return _read_character(html.unescape(f"&{name}") if name[0] == "#" else html5.get(name, entity))


def _read_escape(escape: str) -> str:
    if escape[1] not in "ux":
        return _SHORT_ESCAPES.get(escape[-1], escape[-1])
    units = escape.encode().decode("unicode_escape").encode("utf-16", "surrogatepass")
    return _read_character(units.decode("utf-16", "replace"))


def _read_character(character: str) -> str:
    if not re.fullmatch(_CHARACTER, character):
        return character
    if re.match(f"[{_INVISIBLE}]", character):
        return ""
    plain = unicodedata.normalize("NFKC", character)
    return character if " " in plain else plain


_READERS = {"tag": _read_tag, "entity": _read_entity, "escape": _read_escape, "character": _read_character}
