"""CSV, and TSV with a header or ids, as spreadsheets and data frames save them."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.columns import TAG_NAMES, WORD_NAMES, find_name, is_header, plain_name
from tagbeam.training.data.sentence_ids import runs_long
from tagbeam.training.data.text_files import format_suffix

_EXCEL_HINT = re.compile(r"sep=(.)\r?\n")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
_LIST_CELL = re.compile(r"""[,;\t]"?\[\s*([\[({]|["']+\w)""")
_SAMPLE_CHARACTERS = 100_000
_LONGEST_CELL = 2**31 - 1


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]  # empty without a header
    rows: list[list[str]]  # a blank line has no cells
    lines: list[int]
    delimiter: str = ","


def read_delimited(path: Path, text: str, text_column: str) -> Table | None:
    """None unless commas or semicolons part the cells, or tabs do under a header or beside ids."""
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    sample = [line for line in re.split("[\r\n]", text[:_SAMPLE_CHARACTERS]) if line.strip()]
    if not sample:
        return None
    delimiter = hint[1] if hint else "\t" if "\t" in sample[0] else max(",;", key=sample[0].count)
    first = [cell.strip(' "') for cell in sample[0].split(delimiter)]
    named = len(first) > 1 and find_name(first, [plain_name(text_column), *WORD_NAMES, *TAG_NAMES, "spans"]) is not None
    with_lists = named and any(_LIST_CELL.search(line) for line in sample[1:])
    with_ids = len(first) > 2 and runs_long([line.partition(delimiter)[0] for line in sample])
    if delimiter == "\t":  # a line without tabs is one of CoNLL's comments, or was typed with spaces
        is_table = (named or with_ids) and all("\t" in line and not line.startswith("# ") for line in sample)
    else:
        is_table = named or bool(hint) or _is_parted_by(delimiter, sample, format_suffix(path) == ".csv")
    if not (is_table or with_lists):
        return None

    csv.field_size_limit(_LONGEST_CELL)
    bare = delimiter == "\t" and not with_lists and _has_bare_quotes(text)
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
        strict=True,
        skipinitialspace=", " in sample[0],
    )
    rows, lines = [], [1 + bool(hint)]
    try:
        for row in reader:
            rows.append(row if any(map(str.strip, row)) else [])
            lines.append(reader.line_num + lines[0])
    except csv.Error:
        raise TagbeamError(
            f'{path}, line {lines[-1]}: a quoted cell does not close properly. A lone quote is written as """".'
        ) from None
    filled = [row for row in rows if row]
    if not filled or not (with_lists or is_header(filled[0], filled[1:])):
        return Table(path, [], rows, lines[:-1], delimiter) if delimiter != "\t" or with_ids else None
    top = rows.index(filled[0])
    names = [name.strip() for name in filled[0]]
    while not names[-1]:
        names.pop()
    return Table(path, names, rows[top + 1 :], lines[top + 1 : -1], delimiter)


def _is_parted_by(delimiter: str, sample: list[str], named_csv: bool) -> bool:
    parted = sum(delimiter in line and (named_csv or not re.search(r"(?<![,;])\s", line.strip())) for line in sample)
    return parted > 0.8 * len(sample)


def _has_bare_quotes(text: str) -> bool:
    """Whether quotes in this file of tabs are part of its tokens."""
    return not all(map(_QUOTED_CELL.fullmatch, re.findall(r'(?<![^\t\r\n])"[^\t\r\n]*', text)))
