"""Street addresses, in a `PlainText`: a street with its number, or a box, and then any flat, town and postcode."""

import re
from collections.abc import Iterator

from tagbeam.pipeline.annotators.pii_patterns import GUESS, Hit, after, before, scan


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(sorted(words.split(), key=len, reverse=True))})"


# Words for a street: after its name in English, before it in Romance and Slavic languages, and joined to it in others.
_PLAIN_KINDS = "street st road rd avenue ave boulevard blvd lane ln drive dr highway hwy parkway pkwy terrace crescent"
_OTHER_KINDS = "court ct place pl square sq way close circle cir trail loop alley plaza gardens grove row mews quay"
_WORDS_BEFORE = _any_of(
    "rue avenue avenida boulevard chemin allee impasse quai viale piazza corso strada vicolo calle carrer paseo plaza "
    "camino rua travessa praca estrada ulica aleja jalan"
)
_BEFORE = rf"(?:(?i:{_WORDS_BEFORE}|(?:av|avda|bd|ul|str)\.?|al\.|(?:place|route) d[eu]s?)|Place|Via)"
_JOINED = _any_of(
    "strasse straqe str gasse weg platz allee damm ufer straat laan plein gracht kade gatan vagen gata vej gade veien "
    "vegen katu tie kuja straeti strqti braut vegur"
)
_AFTER = _any_of("strasse straqe str gasse weg platz allee u utca ut ter krt rkp ulica cesta gate vei")

_NUMBER = r"\d{1,5}(?:[-/]\d{1,4})?[A-Za-z]?\b"
_NAME = r"(?:[A-Z][a-z]?\.|[A-Z][A-Za-z'-]*|\d{1,3}(?:st|nd|rd|th))"
_LINKS = _any_of("e de du des la le les del della di da do dos das van der l' d'")
_UNIT = r"(?i:apt|apartment|suite|ste|unit|flat|floor|room|box)\.? ?#?[A-Z]?\d{1,5}[A-Za-z]?\b"
_STREETS = (
    rf"\b{_NUMBER},? (?:{_NAME} ){{1,4}}(?i:{_any_of(f'{_PLAIN_KINDS} {_OTHER_KINDS}')})\b(?: [NS]?[EW]\b| [NS]\b)?",
    rf"\b{_NUMBER} (?:[a-z0-9'-]+ ){{1,3}}{_any_of(_PLAIN_KINDS)}\b",
    rf"\b{_NUMBER},? {_BEFORE}(?: {_LINKS})* (?:[ld]')?{_NAME}(?:(?: {_LINKS})* (?:[ld]')?{_NAME}){{0,3}}"
    rf"(?:\.? {_NUMBER})?",
    rf"\b{_NUMBER},? (?:rue|avenue|boulevard|chemin|impasse|rua|calle)(?: {_LINKS})* [a-z'-]+",
    rf"\b{_BEFORE}(?:(?: {_LINKS})* {_NAME}){{1,4}},? {_NUMBER}",
    rf"\b(?:[A-Za-z][A-Za-z-]{{2,}}(?i:{_JOINED})|(?:{_NAME}[ -]){{1,3}}(?i:{_AFTER}))\.? {_NUMBER}",
    r"\b(?i:(?:p\.? ?o\.? box|post office box|postfach|psc) \d+|[adf]po a[aep] \d{5})\b",
    r"\b(?i:apt|apartment|suite)\.? ?#?\d{1,5}[A-Za-z]?\b|\b(?i:unit) \d+,? (?i:box) \d+",
)
_NOT_A_NAME = re.compile(
    rf"\b{_any_of('the a an of in on at to and or by for from down up miles mile km minutes minute hour hours wheel')} "
    rf"|\b{_any_of('gb tb mb hard disk flash yard year years way off per')}[ -]"
)
_COMMON_WORD = re.compile(r"(?i)(?:bowtie|necktie|sweetie|partie|sortie|auntie|christie|brigade|renegade)")
_BREAK = r"(?:[ ,]{1,3}|[ ,.]{0,2}\r?\n[ ,>]{0,3}|\. (?=(?i:apt|suite)))"
_POSTCODE = r"(?:\d{5}(?:-\d{3,4})?|\d{4} ?[A-Z]{2}|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)\b"
_TOWN = r"\(?[A-Z][A-Za-z'-]+\)?"
_UNITS = re.compile(rf"(?:\.?{_BREAK}(?:{_UNIT}|#\d+))*")
_PLACES = re.compile(
    rf"\.?(?:{_BREAK}{_TOWN}){{0,7}}{_BREAK}{_POSTCODE}(?:(?<=\d{{4}}) {_TOWN})?"
    rf"|,? ?\r?\n? ?\d{{4}} {_TOWN}|(?:(?:, | ?\r?\n ?){_TOWN}(?: {_TOWN}){{0,2}}){{1,3}}(?=[.?!]?\s*$|[.?!\n])"
)
_STREET_BEFORE_UNIT = re.compile(rf"(?:\b\d+ )?(?:\b{_NAME} ){{1,3}}{_NUMBER}\.?{_BREAK}$")
_INTRODUCTION = r"(?i)\b(?:address(?: is| to)?:?|(?:lives?|lived|living) at) "
_ANY_STREET = re.compile(rf"(?:{_NUMBER} )?(?:{_NAME} ){{1,3}}{_NUMBER}|{_NUMBER}(?: {_NAME}){{1,3}}")
_HOUSE_NUMBER = re.compile(r"\b\d{1,5} $")


def _streets(text: str) -> list[tuple[int, int]]:
    """Those with a word for a street, and any name and number that is said to be an address."""
    introduced = (_ANY_STREET.match(text, end, end + 80) for _, end in scan(_INTRODUCTION, text))
    found = [*scan("|".join(_STREETS), text), *(match.span() for match in introduced if match)]
    return sorted(found, key=lambda span: (span[0], -span[1]))


def addresses(text: str) -> Iterator[Hit]:
    reached = 0
    for start, end in _streets(text):
        street = text[start:end]
        if end <= reached or (street.islower() and _NOT_A_NAME.search(street)) or _COMMON_WORD.match(street):
            continue
        start = max(start, reached)
        lead = before(text, start, min(60, start - reached))
        if match := (_STREET_BEFORE_UNIT if re.match(_UNIT, street) else _HOUSE_NUMBER).search(lead):
            start -= len(match[0])
        for tail in (_UNITS, _PLACES):
            if match := tail.match(after(text, end, 160)):
                end += match.end()
        reached = end
        yield start, end, "ADDRESS", GUESS
