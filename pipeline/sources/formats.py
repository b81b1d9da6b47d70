"""A file's format and compression, from the end of its name."""

import re
from collections.abc import Iterable
from os.path import commonprefix

PARQUET, JSONL, CSV, TSV, ARROW, TEXT = "Parquet", "JSONL", "CSV", "TSV", "Arrow", "text"

_FORMATS = {"jsonl": JSONL, "ndjson": JSONL, "json": JSONL, "csv": CSV, "tsv": TSV, "arrow": ARROW, "txt": TEXT}
_CODECS = {"gz": "gzip", "zst": "zstd", "zstd": "zstd", "xz": "xz", "bz2": "bz2"}
_ENDING = re.compile(rf"\.({'|'.join(_FORMATS)})(?:\.({'|'.join(_CODECS)}))?$", re.IGNORECASE | re.ASCII)
_PARQUET_ENDING = re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE)

ENDINGS = f"Parquet, and .{', .'.join(_FORMATS)}, plain or with .gz, .zst, .xz or .bz2"


def format_of(name: str) -> str | None:
    """
    >>> format_of("c4.json.gz"), format_of("Sheet.CSV"), format_of("a.pq"), format_of("README.md")
    ('JSONL', 'CSV', 'Parquet', None)
    """
    if _PARQUET_ENDING.search(name):
        return PARQUET
    return _FORMATS[found[1].lower()] if (found := _ENDING.search(name)) else None


def codec_of(name: str) -> str | None:
    return _CODECS[found[2].lower()] if (found := _ENDING.search(name)) and found[2] else None


def glob_for(names: Iterable[str]) -> str:
    """For files of one format.

    >>> glob_for(["a.csv"]), glob_for(["a.jsonl.gz", "b.json"]), glob_for(["a.csv", "b.CSV"])
    ('*.csv', '*.json*', '*.[cC][sS][vV]*')
    """
    endings = {found[0] for name in names if (found := _ENDING.search(name))}
    if len(endings) == 1:
        return f"*{endings.pop()}"
    if (shared := commonprefix(list(endings))) != ".":  # noqa: RUF071
        return f"*{shared}*"
    if format_of(ending := min(endings)) == JSONL:
        return "*.*[jJ][sS][oO][nN]*"
    return f"*.{''.join(f'[{letter}{letter.upper()}]' for letter in ending.split('.')[1].lower())}*"
