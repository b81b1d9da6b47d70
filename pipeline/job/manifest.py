"""The record of a job: what makes its output, and from which inputs. Workers read their instructions from it."""

import base64
import hashlib
import json
from dataclasses import asdict, dataclass, field

import pyarrow as pa

import tagbeam
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.tables.kept_columns import output_schema
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import ROW_ID_FIELDS, InputKind, added_fields

OUTPUT_FORMAT = 1


@dataclass(frozen=True)
class Terms:
    """Everything but the input that decides what the output holds."""

    models: list[list[str]]  # each label column's name and its model's SHA-256, in order
    tokenizer_version: int
    column: str
    input: InputKind
    keep: list[str] | None
    row_id: bool
    tags: bool
    min_score: float
    limit: int | None

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.models]

    def seal(self, unit: Unit) -> str:
        """Kept in the unit's output file, so that the file itself can be matched to this job."""
        return hashlib.sha256(json.dumps([vars(self), vars(unit)], sort_keys=True).encode()).hexdigest()[:24]

    def differences(self, earlier: "Terms") -> list[str]:
        before, now = earlier._shown(), self._shown()
        return [f"{name} was {before[name]} and is now {now[name]}" for name in now if now[name] != before[name]]

    def _shown(self) -> dict[str, str]:
        values = asdict(self)
        shown = {
            "the model": ", ".join(f"{name} ({digest[:12]})" for name, digest in values.pop("models")),
            "the tokenizer version": str(values.pop("tokenizer_version")),
        }
        return shown | {
            f"--{name.replace('_', '-')}": "not set" if v is None else repr(v) for name, v in values.items()
        }


@dataclass(frozen=True)
class Job:
    """The small part of the record, which travels with the pipeline."""

    source: str  # the input folder
    terms: Terms
    kept: pa.Schema  # the input columns that pass through
    version: str = field(default_factory=lambda: tagbeam.__version__)

    @property
    def added(self) -> list[pa.Field]:
        terms = self.terms
        return ROW_ID_FIELDS * terms.row_id + added_fields(terms.names, terms.input, terms.tags)

    @property
    def schema(self) -> pa.Schema:
        return output_schema(self.kept, self.added)


@dataclass(frozen=True)
class Manifest:
    job: Job
    units: list[Unit]
    unreadable: dict[str, str]  # the cause, by input file

    def to_json(self) -> bytes:
        head = {"format": OUTPUT_FORMAT, "version": self.job.version, "source": self.job.source}
        kept = base64.b64encode(self.job.kept.serialize()).decode()
        body = {"recipe": vars(self.job.terms), "kept": kept, "unreadable": self.unreadable}
        return json.dumps(head | body | {"units": [vars(unit) for unit in self.units]}).encode()

    @classmethod
    def from_json(cls, text: bytes, place: str) -> "Manifest":
        stored = json.loads(text)
        if stored["format"] > OUTPUT_FORMAT:
            raise TagbeamError(
                f"{place} has output format {stored['format']}, and this tagbeam reads up to {OUTPUT_FORMAT}. "
                "Upgrade tagbeam."
            )
        kept = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored["kept"])))
        job = Job(stored["source"], Terms(**stored["recipe"]), kept, stored["version"])
        return cls(job, [Unit(**unit) for unit in stored["units"]], stored["unreadable"])
