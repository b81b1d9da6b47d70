"""The record of a job: what makes its output, and from which inputs."""

import base64
import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from tagbeam.pipeline.job.terms import Terms
from tagbeam.pipeline.sources.source import Origin
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.tables.kept_columns import output_schema
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import ROW_ID_FIELDS, added_fields

OUTPUT_FORMAT = 2


def layout_of(schema: pa.Schema) -> str:
    """A digest of names and types. Tools read a folder as one table only if its files agree in these."""
    return hashlib.sha256(repr([(field.name, str(field.type)) for field in schema]).encode()).hexdigest()[:16]


def _set(record: object) -> dict[str, object]:
    return {key: value for key, value in vars(record).items() if value != ""}


@dataclass(frozen=True)
class Job:
    """The small part of the record, which travels with the pipeline."""

    origin: Origin
    terms: Terms
    kept: pa.Schema  # the input columns that pass through
    version: str  # of the tagbeam that began it

    @property
    def added(self) -> list[pa.Field]:
        terms = self.terms
        return ROW_ID_FIELDS * terms.row_id + added_fields(
            terms.names, terms.kinds, terms.tags, terms.ids, terms.redact
        )

    @cached_property
    def schema(self) -> pa.Schema:
        return output_schema(self.kept, self.added)

    @cached_property
    def layout(self) -> str:
        return layout_of(self.schema)


@dataclass(frozen=True)
class Manifest:
    job: Job
    units: list[Unit]
    unreadable: dict[str, str]  # the cause, by input file

    def does_the_same_as(self, other: "Manifest") -> bool:
        def essence(manifest: Manifest) -> tuple[object, ...]:
            job = manifest.job
            return job.terms, job.layout, job.origin.version, job.origin.schema_version, manifest.unreadable

        return essence(self) == essence(other) and self.units == other.units

    def by_output_name(self) -> dict[str, Unit]:
        """Also under the names of format 1, which left hidden names hidden."""
        unescaped = {f"{unit.path.removesuffix('.parquet')}-{unit.first_row:012}.parquet": unit for unit in self.units}
        return unescaped | {unit.name: unit for unit in self.units}

    def to_json(self) -> bytes:
        job = self.job
        head = {"format": OUTPUT_FORMAT, "version": job.version, "origin": _set(job.origin), "terms": job.terms.stored}
        body = {"kept": base64.b64encode(job.kept.serialize()).decode(), "unreadable": self.unreadable}
        units = list(map(_set, self.units))
        return json.dumps(head | body | {"units": units}).encode()

    @classmethod
    def from_json(cls, text: bytes, place: str) -> "Manifest":
        stored = json.loads(text)
        if stored["format"] > OUTPUT_FORMAT:
            raise TagbeamError(
                f"{place} has output format {stored['format']}, and this tagbeam reads up to {OUTPUT_FORMAT}. "
                "Upgrade tagbeam."
            )
        if stored["format"] == 1:
            stored |= {"origin": {"root": stored["source"]}, "terms": stored["recipe"]}
            for unit in stored["units"]:
                unit["start"], unit["end"] = unit.pop("first_group"), unit.pop("end_group")
        kept = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored["kept"])))
        job = Job(Origin(**stored["origin"]), Terms(**stored["terms"]), kept, stored["version"])
        return cls(job, [Unit(**unit) for unit in stored["units"]], stored["unreadable"])
