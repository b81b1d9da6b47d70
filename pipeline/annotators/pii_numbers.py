"""Payment cards, social security numbers and phone numbers, which all lie in runs of seven digits or more."""

import re
from collections.abc import Iterator
from itertools import accumulate

import phonenumbers
from stdnum import luhn
from stdnum.us import ssn

from tagbeam.pipeline.annotators.pii_patterns import GUESS, SURE, Hit, after, before, scan
from tagbeam.schemas.errors import TagbeamError

_RUN = r"(?:\(?\+ ?)?\(?\d(?:[ ().\-/\r\n]{0,3}\d){6,}"

_GAP = r"(?:[-.]|\s{1,2}| - )"
# Longest first, as they are written. The first 16 digits of a 19-digit card may pass the check as well.
_CARD_GROUPS = ("4 4 4 4 3", "4 4 4 4", "4 6 4,5", "4 4 4 1,4", "4 4 4", "6 13", "8 8", "12,19")
_CARDS = [re.compile(_GAP.join(rf"\d{{{size}}}" for size in groups.split()) + r"(?!\d)") for groups in _CARD_GROUPS]
_FIRST_GROUP = re.compile(r"(?<!\d)\d{4}")
_ISSUERS = re.compile(
    r"4\d{12}(\d{3}){0,2}|3\d{13,18}|(5[1-5]|2[2-7]|8[12])\d{14}|(5[06-9]|6\d)\d{10,17}|(1800|2131)\d{11}"
)
_CARD_WORDS = re.compile(r"\b(cards?|cc|visa|mastercard|maestro|amex|credit|debit)\b", re.IGNORECASE)

_SSN = re.compile(r"(?<![\d-])\d{3}([- ]?)\d\d\1\d{4}(?!-?\d)")
_SSN_WORDS = re.compile(r"\b(ssn|ss ?#|social security)", re.IGNORECASE)

_DAY, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:1\d|20)\d\d"
_DATE = rf"{_DAY}([-./]){_DAY}\1(?:{_YEAR}|\d\d)|{_YEAR}([-./]){_DAY}\2{_DAY}|{_DAY}[./]{_YEAR}|{_YEAR}[-/]{_YEAR}"
_DATES = re.compile(rf"(?<![\d+])(?<!\d[./])(?<!\b\d\d-)(?:{_DATE})(?![./]?\d|-\d\d(?!\d|[./]))")
_BLOCK = re.compile(r"(?:\(?\+ ?)?\(?\d(?:[^\s/]*\d)?")
_EXTENSION = re.compile(r",? ?(?:x|ext\.? ?|extension )\d{1,6}\b", re.IGNORECASE)
_NORTH_AMERICAN = re.compile(r"(?:(?:\+|00)?1[-. ]?)?(?:\(\d{3}\)[- ]?\d{3}[-. ]|\d{3}([-.])\d{3}\1)\d{4}")
_PHONE_WORDS = re.compile(
    r"phone|\b(tel|tele?fon\w*|tlf|ph|mob|mobile?|movil|handy|cell|fax|call\w*|dial|ring|sms|text|whatsapp|messages?"
    r"|contact|reach|hotline|desk|office|landline)(?![a-z])",
    re.IGNORECASE,
)
_OTHER_WORDS = "is[bs]n(-1[03])?|doi|oclc|pp|order|invoice|ticket|case|ref|id|serial|patent|version"
_OTHER_NUMBER = re.compile(rf"(\b({_OTHER_WORDS})\b\W*(no|number)?\W*|\$|\d,)$", re.IGNORECASE)
_GROUPED = re.compile(r"(\(\d{2,5}\) ?)?\d{2,8}([- /]\d{2,8})+|\(\d{2,5}\) ?\d{5,8}|\d{2,4}(\.\d\d){3,4}|0[1-9]\d{7,9}")
_AMOUNT = re.compile(
    rf"\d\d?( \d{{3}})+|[\d ]+ 000|\d+0[-/]\d+0|{_YEAR}([-/ ]\d{{2,4}})+|(\d\d\d?[- /])+{_YEAR}"
    r"|[1-9]\d\d?([- /]\d\d\d?)?([- /]\d\d){3,}|\d{5}-\d{3,4}"
)
_SIGNED_AMOUNT = re.compile(r"\(?\+ ?(\d+\.\d{1,6}|\d{1,3}([ .]\d{3})*[ .]000|\d{1,8})")
_SHORTEST_WITH_CODE = 12  # characters; what looks like a date so soon after a + is part of the number
_MOST_BLOCKS = 8
_MOST_DIGITS = 18  # E.164 has 15, and a prefix may come first


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def cards(text: str) -> Iterator[Hit]:
    for start, end in scan(r"\d{4}(?:[-.\s]{0,3}\d){8,}", text):
        reached = 0
        for group in _FIRST_GROUP.finditer(text, start, end):
            if group.start() >= reached and (hit := _card_at(text, group.start())):
                reached = hit[1]
                yield hit


def _card_at(text: str, start: int) -> Hit | None:
    for shape in _CARDS:
        if match := shape.match(text, start):
            digits, lead = _digits(match[0]), before(text, start, 32)
            if len(set(digits)) == 1 or re.search(r"\d\.$", lead) or after(text, match.end(), 1).isalpha():
                continue
            issued, named = _ISSUERS.fullmatch(digits), _CARD_WORDS.search(lead)
            is_time = len(digits) == 13 and digits[0] == "1"
            if (issued or (named and not is_time)) and luhn.is_valid(digits):
                return start, match.end(), "CARD", SURE
            if issued and named and len(digits) == 16:  # a slip in one digit leaves the rest as private
                return start, match.end(), "CARD", GUESS
    return None


def social_security_numbers(text: str) -> Iterator[Hit]:
    for start, _ in scan(r"\b\d{3}[- ]?\d\d[- ]?\d{4}\b", text):
        if match := _SSN.match(text, start):
            if match[1] == "-" and ssn.is_valid(match[0]):
                yield start, match.end(), "SSN", SURE
            elif _SSN_WORDS.search(before(text, start, 40)):
                yield start, match.end(), "SSN", GUESS


def _stretches(text: str) -> Iterator[list[re.Match[str]]]:
    """Each run's blocks between spaces, up to any date. A block that is part of a word is left out."""
    for start, end in scan(_RUN, text):
        dates = _DATES.finditer(text, start + _SHORTEST_WITH_CODE * ("+" in text[start : start + 2]), end)
        edges = [start, *(edge for date in dates for edge in date.span()), end]
        for first, last in zip(edges[::2], edges[1::2], strict=True):
            blocks = list(_BLOCK.finditer(text, first, last))
            lead = before(text, first, 12)
            if blocks and text[first].isdigit() and lead[-1:].isalpha() and not _PHONE_WORDS.search(lead):
                del blocks[0]
            if blocks and after(text, last, 1).isalpha() and not _EXTENSION.match(text, last):
                del blocks[-1]
            if blocks:
                yield blocks


def _phone(text: str, start: int, end: int, score: float) -> Hit:
    extension = _EXTENSION.match(text, end)
    start += text[start] == "(" and ")" not in text[start:end]
    return start, extension.end() if extension else end, "PHONE", score


def guessed_phones(text: str) -> Iterator[Hit]:
    """Numbers of other regions, written without +: beside a word such as `call`, or grouped as phones are."""
    for blocks in _stretches(text):
        start, end = blocks[0].start(), blocks[-1].end()
        written, lead = text[start:end], before(text, start, 40)
        count = len(_digits(written))
        if count < 7 or _OTHER_NUMBER.search(lead) or re.fullmatch(r"\(?\d+\.\d+|\d\d?([ .]\d{3})+", written):
            continue
        named = _PHONE_WORDS.search(lead) or _PHONE_WORDS.search(after(text, end, 12))
        bare = written.removeprefix("(") if ")" not in written else written
        is_grouped = count <= 13 and _GROUPED.fullmatch(bare) and not _AMOUNT.fullmatch(bare)
        if is_grouped or (named and count <= 2 * _MOST_DIGITS):
            yield _phone(text, start, end, GUESS)


class Phones:
    """Numbers with a country code, and those that the numbering plan of one region allows."""

    def __init__(self, region: str) -> None:
        if not (plan := phonenumbers.PhoneMetadata.metadata_for_region(region)):
            raise TagbeamError(f"--phone-region takes a country's two letters, such as US or DE, and not {region!r}.")
        example = phonenumbers.example_number(region)
        assert example and plan.general_desc
        usual = _digits(phonenumbers.format_number(example, phonenumbers.PhoneNumberFormat.NATIONAL))
        prefix, lengths = plan.national_prefix or "", plan.general_desc.possible_length
        self._region, self._trunk = region, prefix if usual.startswith(prefix) else ""
        self._lengths = {length + extra for length in lengths for extra in (0, len(prefix)) if length + extra >= 7}

    def __call__(self, text: str) -> Iterator[Hit]:
        for blocks in _stretches(text):
            sizes, reached = [len(_digits(block[0])) for block in blocks], 0
            for at, block in enumerate(blocks):
                if (start := block.start()) < reached:
                    continue
                counts = accumulate(sizes[at : at + _MOST_BLOCKS])
                readings = [  # longest first
                    (text[start : last.end()], count)
                    for last, count in zip(blocks[at : at + _MOST_BLOCKS], counts, strict=True)
                    if 7 <= count <= _MOST_DIGITS
                ][::-1]
                if written := _international(readings) or self._national(readings):
                    reached = start + len(written)
                    yield _phone(text, start, reached, SURE)

    def _national(self, readings: list[tuple[str, int]]) -> str | None:
        for written, count in readings:
            bare = written.lstrip("(")
            if _NORTH_AMERICAN.fullmatch(written) or _NORTH_AMERICAN.fullmatch(bare):
                return written
            if count in self._lengths and bare.startswith(self._trunk) and not re.fullmatch(r"\d+\.\d+", bare):
                groups = _groups(bare)
                # With no leading 0 to show where a number starts, only its grouping tells it from its neighbours.
                is_plain = self._trunk or len(groups) == 1
                number = (is_plain or groups[-1] <= 4) and _parsed(bare, self._region)
                if number and phonenumbers.is_valid_number_for_region(number, self._region):
                    usual = _groups(phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL))
                    if is_plain or groups[-len(usual) :] == usual:
                        return written
        return None


def _international(readings: list[tuple[str, int]]) -> str | None:
    """The longest that is valid. After a +, failing that, the longest of a possible length, or else of any."""
    if not readings or not (prefix := re.match(r"\(?(\+|00)", readings[0][0])):
        return None
    candidates, has_plus = [text for text, _ in readings if not _SIGNED_AMOUNT.fullmatch(text)], prefix[1] == "+"
    if has_plus and len(candidates) == 1:
        return candidates[0]
    numbers = {written: _parsed("+" + written[prefix.end() :], None) for written in candidates}
    possible = {written: n for written, n in numbers.items() if n and phonenumbers.is_possible_number(n)}
    if has_plus and len(possible) < 2:
        return next(iter(possible or candidates), None)
    valid = (written for written, number in possible.items() if phonenumbers.is_valid_number(number))
    return next(valid, next(iter(possible)) if has_plus else None)


def _groups(written: str) -> list[int]:
    return list(map(len, re.findall(r"\d+", written)))


def _parsed(written: str, region: str | None) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse("+" * written.startswith("+") + _digits(written.replace("(0)", "")), region)
    except phonenumbers.NumberParseException:
        return None
