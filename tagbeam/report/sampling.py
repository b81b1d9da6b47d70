"""Random row groups of random output files."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa

from tagbeam.pipeline.sources.parquet_file import OpenFile, read_footer
from tagbeam.pipeline.sources.source import READ_ERRORS
from tagbeam.pipeline.system.listing import Entry
from tagbeam.pipeline.system.storage import Location, cause_of
from tagbeam.schemas.errors import TagbeamError

SAMPLE_ROWS, SAMPLE_BYTES, SAMPLE_FILES = 200_000, 64 << 20, 500


def sample_rows(folder: Location, files: Mapping[str, Entry], columns: Sequence[str]) -> list[pa.RecordBatch]:
    def count_groups(name: str) -> int:
        with _naming(folder / name):
            return read_footer(folder / name, files[name].size)[0].num_row_groups

    chance = random.Random(0)
    names = chance.sample(sorted(files), min(len(files), SAMPLE_FILES))
    counts = folder.each(count_groups, names)
    groups = [(name, group) for name, count in zip(names, counts, strict=True) for group in range(count)]
    parts: list[pa.RecordBatch] = []
    rows = size = 0
    for name, group in chance.sample(groups, len(groups)):
        with _naming(folder / name), OpenFile.of(folder / name, files[name].size) as file:
            for part, *_ in file.batches(columns, range(group, group + 1)):
                parts.append(part)
                rows, size = rows + len(part), size + part.nbytes
        if rows >= SAMPLE_ROWS or size >= SAMPLE_BYTES:
            break
    return parts


@contextmanager
def _naming(file: Location) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        raise TagbeamError(
            f"Cannot read {file}: {cause_of(error)}\nTo redo damaged files, run the job again with --verify --update."
        ) from None
