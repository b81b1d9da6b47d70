"""What a user asks of a labelling job."""

from dataclasses import dataclass

from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.schemas.errors import TagbeamError


@dataclass(frozen=True, kw_only=True)
class JobOptions(TableOptions):
    """Those that apply to files as well."""

    lines: bool = False
    encoding: str | None = None
    row_id: bool = False
    limit: int | None = None
    table_version: int | None = None
    verify: bool = False
    update: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.limit is not None and self.limit < 1:
            raise TagbeamError(f"--limit must be at least 1, not {self.limit}.")
        if self.update and self.overwrite:
            raise TagbeamError("Choose one of --update and --overwrite.")
