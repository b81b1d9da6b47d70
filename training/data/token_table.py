"""Tables with a token a row, whose sentences are told apart by an id or by blank rows."""

import re
from collections import Counter

import numpy as np

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.columns import TAG_NAMES, WORD_NAMES, Columns, find_name, plain_name, sentences_and_documents
from tagbeam.training.data.delimited import Table
from tagbeam.training.data.sentence_ids import changes, restarts, runs_long
from tagbeam.training.data.text_files import BYTE_ORDER_MARK

_NUMBER = "(id|ids|idx|index|no|nr|num|number)?"
_SENTENCE = re.compile(f"(sentence|sent|seq|sequence|utterance){_NUMBER}")
_DOCUMENT = re.compile(f"(document|doc|text|file|filename|article|example|record){_NUMBER}")
_COUNTER = re.compile(f"(unnamed0|token|word|row)?{_NUMBER}")


def token_columns(table: Table) -> Columns:
    if not any(table.rows):
        raise TagbeamError(f"{table.path} holds no tokens.")
    width = len(table.names) or Counter(len(row) for row in table.rows if row).most_common(1)[0][0]
    rows: list[list[str]] = []
    lines, starts, documents = [], set(), set()
    for line, row in zip(table.lines, table.rows, strict=True):
        if width == 2 and any(row[2:]):  # typed by hand, with the separator in the token
            row = [table.delimiter.join(row[:-1]).strip("\t"), row[-1]]
        if not row or (width > 2 and not any(row[1:])):  # a blank row may have its index
            starts.add(len(rows))
        elif "-DOCSTART-" in row:
            documents.add(len(rows))
        elif "\n" in "".join(map(str.strip, row)):
            raise TagbeamError(
                f'{table.path}, line {line}: a token runs over several lines. Write a lone quote as """".'
            )
        elif len(row) < width or any(map(str.strip, row[width:])):
            raise TagbeamError(
                f"{table.path}, line {line}: expected {width} cells like the other lines, and found {len(row)}. "
                "A token with the separator in it needs quotes around it."
            )
        elif [row[0].lstrip(BYTE_ORDER_MARK), *row[1:width]] != table.names:  # joined files repeat the header
            rows.append(row[:width])
            lines.append(line)
    if not rows or width < 2:
        raise TagbeamError(f"{table.path} holds no tokens with tags.")

    ids = []
    for column, name in enumerate(map(plain_name, table.names or ["id"] * (width > 2))):
        cells = [row[column].strip() for row in rows]
        if name in TAG_NAMES or column == find_name(table.names, WORD_NAMES):
            continue
        if _SENTENCE.fullmatch(name) and (runs_long(cells) or re.search(r"\d", cells[0])):
            starts |= changes(cells)
        elif _DOCUMENT.fullmatch(name) and runs_long(cells):
            documents |= changes(cells)
        elif runs_long(cells) and (_COUNTER.fullmatch(name) or _none_comes_back(cells)):
            starts |= changes(cells)
        elif _COUNTER.fullmatch(name) and all(map(str.isdecimal, cells)):
            starts |= restarts(cells)
        else:
            continue
        ids.append(column)
    offsets, owners = sentences_and_documents(len(rows), starts, documents)
    return Columns(table.path, rows, np.array(lines), offsets, owners, names=table.names, ids=ids)


def _none_comes_back(cells: list[str]) -> bool:
    return len(set(cells) - {""}) == len(changes(cells)) + 1 > 1
