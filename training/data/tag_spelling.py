"""Tags as people and tools write them, brought to one spelling."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.tags import is_typed

_SUFFIXED = re.compile(r"(?P<label>.+)[-_](?P<prefix>[BIESLUM])")
_LOWER_PREFIXED = re.compile(r"(?P<prefix>[bieslum])-(?P<label>.+)")

TagNames = str | Sequence[str] | None


def standard_tags(tags: Sequence[str], tag_names: TagNames = None) -> pa.Array:
    """With `O` outside spans, and the scheme's letter first and in upper case.

    >>> standard_tags(["PER-B", "PER-I", "o"]).to_pylist()
    ['B-PER', 'I-PER', 'O']
    """
    counts = Counter(tags)
    spelt = named_labels(list(counts), tag_names)
    marking = {tag: name for tag, name in spelt.items() if name not in ("O", "o", "_")}
    for pattern in (_SUFFIXED, _LOWER_PREFIXED):
        matches = {tag: pattern.fullmatch(name) for tag, name in marking.items() if not is_typed(name)}
        if all(matches.values()):
            spelt |= {tag: f"{match['prefix'].upper()}-{match['label']}" for tag, match in matches.items() if match}
    mostly_outside = len(marking) > 1 and 2 * sum(counts[tag] for tag in marking) < len(tags)
    if mostly_outside or 2 * sum(is_typed(spelt[tag]) for tag in marking) > len(marking):
        spelt |= {tag: "O" for tag, name in spelt.items() if name == "o"}
    return pa.array([spelt[tag] for tag in tags], pa.string())


def named_labels(labels: Sequence[str], tag_names: TagNames) -> dict[str, str]:
    """Each label with its accents composed, or its name if it is a number and there are names.

    >>> named_labels(["1", "PER"], "O,B-X"), named_labels(["4"], "4=PER, 5=LOC")
    ({'1': 'B-X', 'PER': 'PER'}, {'4': 'PER'})
    """
    names = {}
    for number, entry in enumerate(tag_names.split(",") if isinstance(tag_names, str) else tag_names or ()):
        match = re.fullmatch(r"\s*(\d+)\s*=(.*)", entry)
        names[match[1] if match else str(number)] = (match[2] if match else entry).strip()
    spelt = {}
    for label in labels:
        if names and is_number(label) and not names.get(label):
            raise TagbeamError(f"The tag {label} has no name. Give all names with --tag-names, in order from 0.")
        spelt[label] = unicodedata.normalize("NFC", names.get(label, label))
    return spelt


def is_number(tag: str) -> bool:
    return tag.removeprefix("-").isdecimal()
