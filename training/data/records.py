"""The records of a JSON, Parquet, Arrow or CSV file, before it is known what they hold."""

import ast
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
from tagbeam.training.data.delimited import Table

_JSON_START = re.compile(r'\s*((\[\s*){1,2}(\{\s*)?|\{\s*)"(\\.|[^"\\\t\n])*"\s*[:,]')
_PYTHON_START = re.compile(r"""\s*(\w+\s*=\s*)?(?=\[\s*[(\[{]\s*['"])""")
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")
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
    return Records(path, "line", numbers, values)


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
    filled = [
        (line, dict(zip(table.names, row, strict=False)))
        for line, row in zip(table.lines, table.rows, strict=True)
        if row
    ]
    with_lists = [
        name for name in table.names if name != text_column and _holds_lists([r.get(name) for _, r in filled])
    ]
    if not with_lists:
        return None
    for line, record in filled:
        for name in with_lists:
            record[name] = _literal(record.get(name), f"{table.path}, line {line}")
    return Records(table.path, "line", [line for line, _ in filled], [record for _, record in filled])


def _holds_lists(cells: list[str | None]) -> bool:
    filled = [cell for cell in cells if cell]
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
