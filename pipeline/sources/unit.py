"""The piece of an input that becomes one output file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    """Whole row groups of one input file, which become one output file. With --limit the last may stop early."""

    path: str  # relative to the input folder
    size: int
    modified: int  # in nanoseconds
    checksum: int  # of the file's end, which holds its footer: some tools keep times when contents change
    first_group: int
    end_group: int
    first_row: int
    rows: int
    data_bytes: int  # before compression

    @property
    def name(self) -> str:
        return f"{self.path.removesuffix('.parquet')}-{self.first_row:012}.parquet"
