"""Files with a token a line: CoNLL-style columns, CoNLL-X and CoNLL-U."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.tags import is_typed
from tagbeam.training.data.columns import Columns, is_header, sentences_and_documents
from tagbeam.training.data.sentence_ids import changes, restarts, runs_long
from tagbeam.training.data.text_files import split_lines

_INDEX = re.compile(r"\d+([-.]\d+)?")
_COMMENT = re.compile(r"#(\s|#|$)")
_METADATA = re.compile(r"# ?[\w.]+( id)? = ")
_HEADING = re.compile(r"#+ +\S")  # where tabs part the columns, it opens a comment before a sentence
_DOCUMENT_START = re.compile(r"\s*-DOCSTART\b|# ?newdoc(_id)?\s*($|=|id\b)")
_QUOTED_FIELD = re.compile(r'(?<!\S)"((?:[^"\t]|"")*)"(?!\S)')
_LABEL_STUDIO_GAP = " -X- _ "  # between a token and its tag, either of which may hold spaces


def read_conll(path: Path, text: str) -> Columns:
    lines = [line.rstrip() for line in split_lines(text)]
    if _is_quoted(lines):
        lines = [_QUOTED_FIELD.sub(lambda field: field[1].replace('""', '"'), line) for line in lines]
    if all(_LABEL_STUDIO_GAP in line for line in _sample(lines)):
        lines = [line.replace(_LABEL_STUDIO_GAP, "\t-X-\t_\t") for line in lines]
    sample = _sample(lines)
    if not sample:
        raise TagbeamError(f"{path} holds no tokens.")
    tabbed = 2 * sum("\t" in line.lstrip() for line in sample) > len(sample)
    sample_rows = [_split(line, tabbed) for line in sample]
    width = Counter(map(len, sample_rows)).most_common(1)[0][0]
    if width < 2:
        raise TagbeamError(
            f"{path} has one column. Each line needs a token and its tag, separated by a tab or by spaces."
        )
    has_header = len(sample_rows[0]) == width and is_header(sample_rows[0], sample_rows[1:])
    names, sample_rows = sample_rows[0] * has_header, sample_rows[has_header:]
    numbered = width > 2 and sum(bool(_INDEX.fullmatch(row[0])) for row in sample_rows) > 0.9 * len(sample_rows)

    rows: list[list[str]] = []
    numbers, starts, documents = [], {0}, []
    for number, line in enumerate(lines, 1):
        if not line:
            starts.add(len(rows))
            continue
        if line[0] in "-# \t" and _DOCUMENT_START.match(line):
            starts.add(len(rows))
            documents.append(len(rows))
            continue
        row = _split(line, tabbed)
        if line[0] == "#" and (
            numbered
            or _METADATA.match(line)
            or (len(row) != width and _COMMENT.match(line))
            or (tabbed and len(rows) in starts and _HEADING.match(line))
        ):
            continue
        if len(row) != width:
            row = _mend(row, line, width, f"{path}, line {number}")
        if row == names:
            continue
        if numbered and not row[0].isdecimal():
            if _INDEX.fullmatch(row[0]):
                continue  # a multiword range or an empty node
            raise TagbeamError(f"{path}, line {number}: expected a token number, and found {row[0][:40]!r}.")
        rows.append(row)
        numbers.append(number)
    if not rows:
        raise TagbeamError(f"{path} holds no tokens.")
    if numbered and starts <= {0, len(rows)}:
        firsts = [row[0] for row in rows]
        starts = changes(firsts) if runs_long(firsts) else restarts(firsts)
    offsets, owners = sentences_and_documents(len(rows), starts, documents)
    return Columns(path, rows, np.array(numbers), offsets, owners, numbered, names)


def _sample(lines: list[str]) -> list[str]:
    filled = [line for line in lines[:20_000] if line] or [line for line in lines if line]
    return [line for line in filled if not line.startswith(("#", "-DOCSTART"))] or filled


def _is_quoted(lines: list[str]) -> bool:
    """Whether a spreadsheet or CSV writer saved this: it quotes every tag, or at least the token that is a quote."""
    firsts = {line.partition("\t")[0] for line in lines}
    return all(line.endswith('"') for line in lines if line) or ('""""' in firsts and '"' not in firsts)


def _split(line: str, tabbed: bool) -> list[str]:
    # Not str.split(): a no-break space belongs to its token.
    return line.split("\t") if tabbed else [field for field in line.replace("\t", " ").split(" ") if field]


def _mend(row: list[str], line: str, width: int, place: str) -> list[str]:
    """Accept a line typed with spaces, or extra tabs, in a file of tabs; and a label of several words."""
    loose = _split(line, tabbed=False)
    if len(loose) == width and (len(row) > width or len(row) == 1):
        return loose
    rest = loose[width:]
    if "\t" not in line and rest and is_typed(loose[width - 1]) and not any(map(is_typed, rest)) and "O" not in rest:
        return [*loose[: width - 1], " ".join(loose[width - 1 :])]
    raise TagbeamError(f"{place}: expected {width} columns like the other lines, and found {len(row)}: {line[:80]!r}.")
