"""Mail addresses, passwords, IBANs and IP addresses, in a `PlainText`.

RE2 scans for candidates in linear time. Python and the libraries then look only at those.
"""

import ipaddress
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import re2
from stdnum import iban, numdb

from tagbeam.pipeline.annotators.stand_ins import BARRIER, UNSPACED

Hit = tuple[int, int, str, float]  # start, end, label and score

SURE, GUESS = 1.0, 0.5

_AT = r"(?:@| ?[\[(]at[\])] ?)"
_DOT = r"(?:\.| ?[\[(]dot[\])] ?)"
# Chinese has no spaces to show where an address starts, so its letters count only in a name that has no others.
_EMAIL = (
    rf"(?i)(?:\w[\w.+'%-]*|{UNSPACED}{{1,8}}|\"[^\"\n\0]{{1,64}}\"){_AT}"
    rf"(?:(?:[a-z0-9-]+{_DOT})+[a-z][a-z0-9-]*[a-z0-9]|{UNSPACED}+\.(?:[a-z]{{2,}}|{UNSPACED}{{2,3}}))"
)
_IMAGE = re.compile(r"@\dx\.\w+$")  # logo@2x.png
_URL_PASSWORD = r"://[^\s\0/:]*:(?:[^\s\0/]+|[^\s\0@]*[^\s\0@\d/][^\s\0@/]*)@"
_QUERY_PASSWORD = r"(?i)[?&;](?:password|passwd|pwd|pass)=[^\s\0&;\"'<>]+"
_IBAN_START = r"[A-Za-z]{2}\d\d|\b[A-Z]{2} \d\d"
_IPV4 = r"\d{1,3}(?:\.\d+){3,}"
_IPV6 = r"(?i)[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*(?:%[a-z0-9]+)?"


@cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode())


def scan(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    return (match.span() for match in _compiled(pattern).finditer(text.encode()))


def before(text: str, place: int, most: int) -> str:
    """What comes just before a place, in its row."""
    return text[max(0, place - most) : place].rpartition(BARRIER)[2]


def after(text: str, place: int, most: int) -> str:
    return text[place : place + most].partition(BARRIER)[0]


def passwords(text: str) -> Iterator[Hit]:
    for start, end in scan(_URL_PASSWORD, text):
        first = text.index(":", start + 1) + 1
        if not re.match(r"\d+/", text[first:end]):  # a port, and an @ in the path
            yield first, end - 1, "PASSWORD", SURE
    for start, end in scan(_QUERY_PASSWORD, text):
        yield text.index("=", start) + 1, end, "PASSWORD", SURE


def emails(text: str) -> Iterator[Hit]:
    for start, end in scan(_EMAIL, text):
        if not _IMAGE.search(text, start, end):
            yield start, end, "EMAIL", SURE


@cache
def _iban_rest(country: str) -> re.Pattern[str] | None:
    """What follows the check digits. The country sets its length."""
    [(_, facts)] = numdb.get("iban").info(country)
    length = sum(map(int, re.findall(r"\d+", facts.get("bban", ""))))
    return re.compile(rf"(?:[-.\s]{{0,2}}[A-Za-z0-9]){{{length}}}", re.ASCII) if length else None


def ibans(text: str) -> Iterator[Hit]:
    for start, end in scan(_IBAN_START, text):
        rest = _iban_rest(text[start : start + 2].upper())
        if rest and (match := rest.match(text, end)):
            # A country's own check would need a list of its banks.
            if iban.is_valid(re.sub(r"\W", "", text[start : match.end()]), check_country=False):
                yield start, match.end(), "IBAN", SURE
            elif "iban" in before(text, start, 16).lower():  # a slip in one digit leaves the rest as private
                yield start, match.end(), "IBAN", GUESS


def ipv6_addresses(text: str) -> Iterator[Hit]:
    for start, end in scan(_IPV6, text):
        if before(text, start, 1).isalpha() or (text[start] == ":" and text[start + 1] != ":"):
            start = text.index(":", start) + 1  # after `source:`
        found = re.sub(r"(?<!:):$", "", text[start:end].rstrip("."))
        # Words such as Face::add, and slices such as [1::2], are valid addresses too.
        likely = found == "::1" or (re.search(r"\d", found) and re.search(r"\w{3}", found))
        if likely and not after(text, start + len(found), 1).isalpha():
            for address in (found, found.rpartition(":")[0]):  # a port may follow
                if _is_ipv6(address):
                    yield start, start + len(address), "IP", SURE
                    break


def _is_ipv6(text: str) -> bool:
    try:
        return bool(ipaddress.IPv6Address(text))
    except ValueError:
        return False


def ipv4_addresses(text: str) -> Iterator[Hit]:
    """`ipaddress` would refuse leading zeros."""
    for start, end in scan(_IPV4, text):
        parts = text[start:end].split(".")
        is_version = re.search(r"\d$|\bv$|version $", before(text, start, 9), re.IGNORECASE)
        if len(parts) == 4 and all(len(part) <= 3 and int(part) < 256 for part in parts) and not is_version:
            yield start, end, "IP", SURE
