"""From INPUT to its source."""

from tagbeam.pipeline.sources.finding import Pattern
from tagbeam.pipeline.sources.parquet import find_parquet
from tagbeam.pipeline.sources.source import Inputs, Origin
from tagbeam.pipeline.sources.table import CATALOGUE_SCHEME, Wanted
from tagbeam.pipeline.sources.table_marks import ICEBERG_METADATA, table_format
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError, explaining_extras


def open_inputs(given: str, output: Location, version: int | None = None, pinned: Origin | None = None) -> Inputs:
    """A table is opened at `version`, or else at the pinned one if that is the same table, or else at its newest."""
    wanted = Wanted(version, pinned)
    if given.startswith(CATALOGUE_SCHEME) or ICEBERG_METADATA.search(given):
        kind: str | None = "Iceberg"
    else:
        pattern = Pattern.parse(given)
        pattern.refuse_overlap(output)
        kind = None if pattern.parts else table_format(pattern.root)

    with explaining_extras():
        if kind == "Delta":
            from tagbeam.pipeline.sources.delta import open_delta

            return open_delta(pattern.root, wanted)
        if kind == "Iceberg":
            from tagbeam.pipeline.sources.iceberg import open_iceberg

            inputs = open_iceberg(given, wanted)
            Pattern(inputs.source.root, []).refuse_overlap(output)
            return inputs
    if version is not None:
        raise TagbeamError(f"--table-version is for Delta and Iceberg tables, and {given} is neither.")
    return find_parquet(pattern, output)
