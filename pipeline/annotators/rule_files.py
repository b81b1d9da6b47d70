"""Reading a file of rules: CSV with a header, or JSON lines as spaCy's EntityRuler has them."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from tagbeam.pipeline.annotators.expressions import Expression
from tagbeam.pipeline.annotators.phrases import MAX_PHRASE_CHARACTERS
from tagbeam.schemas.errors import TagbeamError

_COLUMNS = ("text", "label", "id", "regex", "ignore_case")
_KEYS = frozenset(("pattern", *_COLUMNS[1:]))
_SWITCH = dict.fromkeys(("", "false", "no", "0"), False) | dict.fromkeys(("true", "yes", "1"), True)
_TOKEN_KEYS = {"ORTH": False, "TEXT": False, "LOWER": True}  # and whether each ignores case

_Cells = tuple[str, str, str, str, str]  # in the order of _COLUMNS


@dataclass
class RuleList:
    """A rule is a place in these lists."""

    texts: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    ids: list[str | None] = field(default_factory=list)
    ignore_case: list[bool] = field(default_factory=list)
    expressions: dict[int, Expression] = field(default_factory=dict)

    def read(self, data: bytes, source: str) -> None:
        """Add a file's rules."""
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            number = data.count(b"\n", 0, error.start) + 1
            raise TagbeamError(f"{source}, line {number:,}: the text is not UTF-8. Save the file as UTF-8.") from None
        lines, before = _Lines(text), len(self.texts)
        try:
            for cells in (_from_json if text[:1000].lstrip().startswith(("{", "[")) else _from_csv)(lines):
                self._add(*cells)
        except (ValueError, csv.Error, RecursionError) as error:
            raise TagbeamError(f"{source}, line {lines.record_start:,}: {error}.") from None
        if len(self.texts) == before:
            raise TagbeamError(f"{source} holds no rules.")

    def _add(self, text: str, label: str, id: str, regex: str, ignore_case: str) -> None:
        label, caseless = label.strip(), bool(ignore_case) and _switch("ignore_case", ignore_case)
        if not text or text.isspace():
            raise ValueError("the rule's text is empty")
        if not label:
            raise ValueError("the rule has no label")
        if regex and _switch("regex", regex):
            try:
                self.expressions[len(self.texts)] = Expression(text, caseless)
            except ValueError as error:
                raise ValueError(f"RE2 cannot use this pattern: {error}") from None
        elif len(text) > MAX_PHRASE_CHARACTERS:
            raise ValueError(f"the phrase is over the limit of {MAX_PHRASE_CHARACTERS} characters")
        self.texts.append(text)
        self.labels.append(label)
        self.ids.append(id or None)
        self.ignore_case.append(caseless)


class _Lines:
    """Knows where the record that is being read began."""

    def __init__(self, text: str) -> None:
        self.stream, self.record_start = io.StringIO(text, newline=""), 1


def _switch(name: str, value: str) -> bool:
    if (on := _SWITCH.get(value.strip().lower())) is None:
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return on


def _from_csv(lines: _Lines) -> Iterator[_Cells]:
    delimiter = max(",;\t", key=lines.stream.readline().count)
    lines.stream.seek(0)
    rows = csv.reader(lines.stream, delimiter=delimiter, strict=True, skipinitialspace=True)
    header = [name.strip().lower() for name in next(rows, _COLUMNS)]
    named = list(filter(None, header))  # a spreadsheet may save columns that were once used
    if odd := [name for name in named if name not in _COLUMNS or named.count(name) > 1]:
        raise ValueError(f"the header has {odd[0]!r}, and may name each of these once: {', '.join(_COLUMNS)}")
    if not {"text", "label"} <= set(named):
        raise ValueError("the header must name the columns text and label")
    width, padding = len(header), [""] * (len(header) + 1)
    pick = itemgetter(*(header.index(name) if name in header else width for name in _COLUMNS))
    lines.record_start = rows.line_num + 1
    for row in rows:
        if len(row) > width and any(row[width:]):
            raise ValueError(f"there are {len(row)} cells for {width} columns. Quote a text that holds {delimiter!r}")
        if any(row):
            yield pick(row + padding)
        lines.record_start = rows.line_num + 1


def _from_json(lines: _Lines) -> Iterator[_Cells]:
    for number, line in enumerate(lines.stream, 1):
        lines.record_start = number
        if line.isspace():
            continue
        try:
            rule = json.loads(line)
        except json.JSONDecodeError as error:
            raise ValueError(f"each line must be one JSON object ({error.msg}, at column {error.colno})") from None
        if not isinstance(rule, dict):
            raise ValueError("each line must be one JSON object")
        if not rule.keys() <= _KEYS:
            raise ValueError(f"{min(rule.keys() - _KEYS)!r} is none of the keys {', '.join(sorted(_KEYS))}")
        pattern, label, id = rule.get("pattern", ""), rule.get("label", ""), rule.get("id")
        caseless = rule.get("ignore_case") or ""
        if isinstance(pattern, list):
            pattern, lower = _phrase_of(pattern)
            caseless = caseless or lower
        if not isinstance(pattern, str) or not isinstance(label, str):
            raise ValueError("pattern and label must be strings")
        id = "" if id is None else str(id)
        if "\\u" in line:
            (pattern + label + id).encode()  # raises for half a surrogate pair
        yield pattern, label, id, str(rule.get("regex") or ""), str(caseless)


def _phrase_of(tokens: list[Any]) -> tuple[str, bool]:
    """A token pattern that only spells out words, and whether it ignores case."""
    words, caseless = [], False
    for token in tokens:
        [(key, word), *more] = list(token.items()) if isinstance(token, dict) and token else [("", None)]
        if more or key.upper() not in _TOKEN_KEYS or not isinstance(word, str):
            raise ValueError('a token may only have one string, under ORTH, TEXT or LOWER. For more, use "regex": true')
        words.append(word)
        caseless |= _TOKEN_KEYS[key.upper()]
    return " ".join(words), caseless
