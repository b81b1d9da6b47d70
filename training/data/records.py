"""The records of a JSON, Parquet, Arrow or CSV file, before it is known what they hold."""

import ast
import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tagbeam.pipeline.sources.table_marks import table_format
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.columns import TAG_NAMES, WORD_NAMES, find_name, plain_name
from tagbeam.training.data.delimited import Table

_JSON_START = re.compile(r'\s*((\[\s*){1,2}(\{\s*)?|\{\s*)"(\\.|[^"\\\t\n])*"\s*[:,]')
_PYTHON_START = re.compile(r"""\s*(\w+\s*=\s*)?(?=\[\s*[(\[{]\s*['"])""")
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")
_SAMPLE_ROWS = 100
_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


@dataclass(frozen=True)
class Records:
    path: Path
    noun: str  # what the numbers count: line, record or row
    numbers: list[int]
    values: list[Any]
    notes: dict[bytes, bytes] = field(default_factory=dict)  # an Arrow schema's metadata

    @classmethod
    def counted(cls, path: Path, noun: str, values: list[Any], notes: dict[bytes, bytes] | None = None) -> "Records":
        return cls(path, noun, list(range(1, len(values) + 1)), values, notes or {})

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        return zip(self.numbers, self.values, strict=True)

    def place(self, number: int) -> str:
        return f"{self.path}, {self.noun} {number}"

    def as_table(self) -> Table:
        names = list(dict.fromkeys(key for record in self.values for key in record))
        rows = [["" if record.get(name) is None else str(record[name]) for name in names] for record in self.values]
        return Table(self.path, names, rows, self.numbers)


def is_json(text: str) -> bool:
    return bool(_JSON_START.match(text) or _PYTHON_START.match(text))


def json_records(path: Path, text: str) -> Records:
    """One array of records, or one record after another. The array may be written as in Python."""
    decode, numbers, values = json.JSONDecoder().raw_decode, [], []
    line, start, end = 1, 0, 0
    try:
        while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
            line, start = line + text.count("\n", start, gap.end()), gap.end()
            value, end = decode(text, start)
            numbers.append(line)
            values.append(value)
    except (ValueError, RecursionError) as error:
        if python := _PYTHON_START.match(text):
            with suppress(*_NOT_A_LITERAL):
                return Records.counted(path, "record", list(ast.literal_eval(text[python.end() :].strip())))
        # In JSONL a cut record runs on into the next line, where the decoder stops.
        line = line if values else getattr(error, "lineno", line)
        raise TagbeamError(f"{path}, line {line}: this is not JSON: {getattr(error, 'msg', error)}.") from None
    match values:
        case [[str(), *_]]:
            pass  # one pair of a text and its spans
        case [list(array)]:
            return Records.counted(path, "record", array)
        case [dict(whole)] if rows := _unwrapped(whole):
            return Records.counted(path, "record", rows)
    return Records(path, "line", numbers, values)


def _unwrapped(whole: dict[str, Any]) -> list[Any]:
    """The records under an object's only key, or those of a data frame that was saved column by column."""
    match list(whole.values()):
        case [[dict(), *_] as rows]:
            return rows
        case [dict(first), *_] as columns if all(isinstance(c, dict) and c.keys() == first.keys() for c in columns):
            return [{name: column[row] for name, column in whole.items()} for row in first]
    return []


def arrow_records(path: Path) -> Records:
    """Parquet, or what a Hugging Face dataset's `save_to_disk` writes."""
    if path.is_dir() and (kind := table_format(Location.parse(path))):
        raise TagbeamError(f"{path} is a table in the {kind} format. Export its live rows to Parquet or JSONL first.")
    if (path / "dataset_dict.json").is_file():
        raise TagbeamError(f"{path} holds several splits. Name the folder of one, such as {path / 'train'}.")
    streams = [path] if path.suffix.lower() == ".arrow" else sorted(path.glob("data-*.arrow"))
    try:
        table = pa.concat_tables(pa.ipc.open_stream(s).read_all() for s in streams) if streams else pq.read_table(path)
        return Records.counted(path, "row", table.to_pylist(), table.schema.metadata)
    except (OSError, ValueError) as error:
        raise TagbeamError(f"Cannot read {path} as {'Arrow' if streams else 'Parquet'}: {error}") from None


def table_records(table: Table, text_column: str) -> Records | None:
    """A table's rows, if cells hold lists, written as JSON or as in Python."""
    with_lists = [name for at, name in enumerate(table.names) if name != text_column and _holds_lists(table, at)]
    if not with_lists:
        return _spelt_out(table, text_column)
    lines, records = [], []
    for line, row in zip(table.lines, table.rows, strict=True):
        if record := dict(zip(table.names, row, strict=False)):
            lines.append(line)
            records.append(
                record | {name: _literal(record.get(name), f"{table.path}, line {line}") for name in with_lists}
            )
    return Records(table.path, "line", lines, records)


def _spelt_out(table: Table, text_column: str) -> Records | None:
    """A sentence a row, with a cell of tags for its words, such as `B-PER O O`."""
    words = find_name(table.names, [plain_name(text_column), *WORD_NAMES, "sentence"])
    tags = find_name(table.names, TAG_NAMES)
    if words is None or tags is None:
        return None
    needed = max(words, tags) + 1
    sample = [
        (len(row[words].split()), len(_tags_in(row[tags]))) for row in table.rows[:_SAMPLE_ROWS] if len(row) >= needed
    ]
    if 2 * sum(length == tagged > 1 for length, tagged in sample) <= len(sample):
        return None
    rows = [(line, row + [""] * needed) for line, row in zip(table.lines, table.rows, strict=True) if row]
    values = [{"tokens": row[words].split(), "tags": _tags_in(row[tags])} for _, row in rows]
    return Records(table.path, "line", [line for line, _ in rows], values)


def _tags_in(cell: str) -> list[str]:
    return cell.replace(",", " ").split()


def _holds_lists(table: Table, column: int) -> bool:
    filled = list(itertools.islice((row[column] for row in table.rows if row[column:] and row[column]), _SAMPLE_ROWS))
    return 2 * sum(len(cell) > 1 and cell[0] == "[" and cell[-1] == "]" for cell in filled) > len(filled)


def _literal(cell: str | None, place: str) -> Any:
    if not cell:
        return None
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    # NumPy prints arrays without commas, and Python would join their strings.
    if not re.match(r"""\[('[^']*'|"[^"]*")\s+['"]""", cell):
        with suppress(*_NOT_A_LITERAL):
            return ast.literal_eval(cell)
    raise TagbeamError(f"{place}: {cell[:60]!r} is not a list as JSON or Python writes it. Save JSONL or Parquet.")
