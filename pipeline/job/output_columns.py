"""The kept columns of a job, settled before it starts."""

from contextlib import suppress

import pyarrow as pa

from tagbeam.pipeline.job import redacted_job
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.sources.conforming import conform
from tagbeam.pipeline.sources.survey import Survey
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.tables import kept_columns
from tagbeam.pipeline.tables.column_notes import conflict, named_indexes
from tagbeam.pipeline.tables.common_types import depends_on_values
from tagbeam.pipeline.tables.safe_columns import safe_columns
from tagbeam.schemas.errors import TagbeamError


def settle_kept(survey: Survey, options: JobOptions, earlier: pa.Schema | None) -> tuple[pa.Schema, list[str]]:
    """With what the user should be told of them. `earlier` is what finished files have."""
    schemas, keep = survey.distinct_schemas(), options.kept
    every_column = [name for schema in schemas.values() for name in schema.names]
    kept_columns.check_keep(keep, dict.fromkeys([*every_column, *sorted(survey.source.folder_columns(survey.schemas))]))
    if not options.redact:

        def with_ids(schema: pa.Schema) -> list[str] | None:
            return keep and list(dict.fromkeys([*keep, *named_indexes(schema)]))

        return _common(survey, {f: kept_columns.kept_schema(s, with_ids(s)) for f, s in schemas.items()}, earlier), []

    redacted_job.check_partitions([*survey.schemas, *survey.unreadable], keep)
    safe, notes = safe_columns(
        (redacted_job.as_judged(survey.source, s) for s in schemas.values()), options.columns, keep
    )
    parts = {file: kept_columns.kept_schema(schema, safe) for file, schema in schemas.items()}
    kept = _common(survey, parts, earlier if earlier and set(earlier.names) <= set(safe) else None)
    return redacted_job.without_free_text(kept, keep), [*notes, redacted_job.NAMES_NOTE]


def _common(survey: Survey, parts: dict[str, pa.Schema], earlier: pa.Schema | None) -> pa.Schema:
    """`earlier` is held to where it can be, so that finished files need not be written again."""
    kept = kept_columns.common_schema(parts)
    if earlier is not None and not earlier.equals(kept):
        with suppress(TagbeamError):
            joined = kept_columns.common_schema({"the earlier output": earlier.remove_metadata()} | parts)
            _check_values_fit(survey, joined)
            return joined
    _check_values_fit(survey, kept)
    return kept


def check_names_are_free(survey: Survey, kept: pa.Schema, added: list[pa.Field]) -> None:
    from_folders = [(name, pa.null()) for name in survey.source.folder_columns(survey.schemas) - set(kept.names)]
    kept_columns.output_schema(pa.schema([*kept, *from_folders]), added)


def _check_values_fit(survey: Survey, kept: pa.Schema) -> None:
    """Read the columns whose widening could lose something."""
    common = {field.name: field for field in kept}
    doubtful = {
        id(schema): [
            common[f.name] for f in schema if f.name in common and depends_on_values(f.type, common[f.name].type)
        ]
        for schema in survey.distinct_schemas().values()
    }

    def check(unit: Unit) -> None:
        own = survey.schemas[unit.path]
        with suppress(OSError, pa.ArrowException):  # the job reports damage
            for rows, *_ in survey.source.read(unit, [field.name for field in doubtful[id(own)]]):
                for field in doubtful[id(own)]:
                    try:
                        conform(rows, pa.schema([field]))
                    except TagbeamError:
                        how = (
                            f"is {own.field(field.name).type} in {unit.path}, with values that {field.type} cannot hold"
                        )
                        raise conflict(field.name, f"{how}, and other files need that type") from None

    survey.source.root.each(check, [unit for unit in survey.units if doubtful[id(survey.schemas[unit.path])]])
