"""The piece of an input that becomes one output file."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Unit:
    """Part of one input file. With --limit the last unit may stop early."""

    path: str  # relative to the input folder
    size: int
    modified: int  # in nanoseconds
    checksum: int  # of whatever else decides the rows: some tools keep times when contents change
    start: int  # with `end`, a range in the source's own terms, such as row groups or bytes
    end: int
    first_row: int
    rows: int | None  # None if only reading will tell
    data_bytes: int  # before compression
    detail: str = field(default="", compare=False)  # what else the source needs to read it
    stem: str = field(default="", compare=False)  # of the output's name, if not the path's

    @property
    def name(self) -> str:
        """Readers skip names that start with a dot or an underscore, so those are escaped as in a URL."""
        stem = self.stem or self.path.removesuffix(".parquet")
        shown = f"/{stem}".replace("/_", "/%5F").replace("/.", "/%2E")[1:]
        return f"{shown}-{self.first_row:012}.parquet"
