"""Tables with a token a row, whose sentences are told apart by an id or by blank rows."""

import itertools
import re
from collections import Counter

import numpy as np

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.columns import Columns, plain_name, sentences_and_documents
from tagbeam.training.data.delimited import Table

_NUMBER = "(id|ids|idx|index|no|nr|num|number)?"
_SENTENCE = re.compile(f"(sentence|sentences|sent|s|seq|sequence|utterance){_NUMBER}")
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
            row = [table.delimiter.join(row[:-1]), row[-1]]
        if not row:
            starts.add(len(rows))
        elif "-DOCSTART-" in row:
            documents.add(len(rows))
        elif any("\n" in cell.strip() for cell in row):
            raise TagbeamError(
                f'{table.path}, line {line}: a token runs over several lines. Write a lone quote as """".'
            )
        elif len(row) < width or any(map(str.strip, row[width:])):
            raise TagbeamError(
                f"{table.path}, line {line}: expected {width} cells like the other lines, and found {len(row)}. "
                "A token with the separator in it needs quotes around it."
            )
        elif row != table.names:  # joined files repeat it
            rows.append(row[:width])
            lines.append(line)
    if not rows or width < 2:
        raise TagbeamError(f"{table.path} holds no tokens with tags.")

    ids = []
    for column, name in enumerate(table.names or ["id"] * (width > 2)):
        name, values = plain_name(name), [row[column].strip() for row in rows]
        changes = _changes(values)
        runs_long = 2 * len(changes) < len(rows) - 1
        if _SENTENCE.fullmatch(name) and (runs_long or name not in ("sentence", "sentences", "s")):
            starts |= changes
        elif _DOCUMENT.fullmatch(name) and runs_long:
            documents |= changes
        elif _COUNTER.fullmatch(name) and runs_long:
            starts |= changes
        elif _COUNTER.fullmatch(name) and all(map(str.isdecimal, values)):
            # A data frame's index, or a token's place in its sentence.
            starts |= set((np.flatnonzero(np.diff(list(map(float, values))) < 0) + 1).tolist())
        else:
            continue
        ids.append(column)
    offsets, owners = sentences_and_documents(len(rows), starts, documents)
    return Columns(table.path, rows, np.array(lines), offsets, owners, names=table.names, ids=ids)


def _changes(values: list[str]) -> set[int]:
    """Where a new value starts. An empty cell goes on with the one above.

    >>> sorted(_changes(["a", "", "a", "b", ""]))
    [3]
    """
    filled = [(row, value) for row, value in enumerate(values) if value]
    return {row for (_, before), (row, value) in itertools.pairwise(filled) if value != before}
