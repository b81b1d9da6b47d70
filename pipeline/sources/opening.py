"""From INPUT to its source."""

from tagbeam.pipeline.sources import formats
from tagbeam.pipeline.sources.arrow_ipc import ArrowSource
from tagbeam.pipeline.sources.delimited import DelimitedSource
from tagbeam.pipeline.sources.finding import Pattern, find_files
from tagbeam.pipeline.sources.jsonl import JsonlSource
from tagbeam.pipeline.sources.parquet import ParquetSource
from tagbeam.pipeline.sources.plain_text import TextFileSource, TextLinesSource
from tagbeam.pipeline.sources.scanned import Reading, ScannedSource
from tagbeam.pipeline.sources.source import Inputs, Origin
from tagbeam.pipeline.sources.table import CATALOGUE_SCHEME, Wanted
from tagbeam.pipeline.sources.table_marks import ICEBERG_METADATA, table_format
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError, explaining_extras

_SCANNED: dict[str, type[ScannedSource]] = {
    formats.JSONL: JsonlSource,
    formats.CSV: DelimitedSource,
    formats.TSV: DelimitedSource,
    formats.ARROW: ArrowSource,
    formats.TEXT: TextFileSource,
}


def open_inputs(
    given: str,
    output: Location,
    version: int | None = None,
    pinned: Origin | None = None,
    reading: Reading | None = None,
) -> Inputs:
    """A table is opened at `version`, or else at the pinned one if that is the same table, or else at its newest."""
    reading = reading or Reading()
    inputs = _open(given, output, version, pinned, reading)
    kind = inputs.source.origin.format
    if reading.lines and kind != formats.TEXT:
        raise TagbeamError(f"--lines is for .txt files, and {given} is {kind}.")
    if reading.encoding and kind not in _SCANNED.keys() - {formats.ARROW}:
        raise TagbeamError(f"--encoding is for JSONL, CSV, TSV and .txt files, and {given} is {kind}.")
    return inputs


def _open(given: str, output: Location, version: int | None, pinned: Origin | None, reading: Reading) -> Inputs:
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
    kind, files, notes = find_files(pattern, output)
    origin = Origin(str(pattern.root), str(pattern), kind)
    if kind == formats.PARQUET:
        return Inputs(ParquetSource(origin), files, notes)
    scanned = TextLinesSource if reading.lines else _SCANNED[kind]
    unknown = sum(file.size for path, file in files.items() if path not in reading.known)
    return Inputs(scanned(origin, reading), files, notes, unknown)
