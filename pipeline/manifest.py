"""The record of a job: what makes its output, and from which inputs. Workers read their instructions from it."""

import base64
import hashlib
import json
from dataclasses import asdict, dataclass, field

import pyarrow as pa

import tagbeam
from tagbeam.pipeline.columns import output_schema
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import ROW_ID_FIELDS, InputKind, added_fields

OUTPUT_FORMAT = 1


@dataclass(frozen=True)
class Recipe:
    """Everything but the input that decides what the output holds."""

    models: dict[str, str]  # each label column's name, and its model's SHA-256
    tokenizer_version: int
    column: str
    input: InputKind
    keep: list[str] | None
    row_id: bool
    tags: bool
    min_score: float
    limit: int | None

    def differences(self, earlier: "Recipe") -> list[str]:
        def show(value: object) -> str:
            if isinstance(value, dict):
                return ", ".join(f"{name} ({digest[:12]})" for name, digest in value.items())
            return "not set" if value is None else repr(value)

        names = {"models": "the model", "tokenizer_version": "the tokenizer version"}
        before, now = asdict(earlier), asdict(self)
        return [
            f"{names.get(name, '--' + name.replace('_', '-'))} was {show(before[name])} and is now {show(now[name])}"
            for name in now
            if now[name] != before[name]
        ]


@dataclass(frozen=True)
class Unit:
    """Whole row groups of one input file, which become one output file. With --limit the last may stop early."""

    path: str  # relative to the input folder
    size: int
    modified: int  # in nanoseconds
    first_group: int
    end_group: int
    first_row: int
    rows: int
    data_bytes: int  # before compression

    @property
    def name(self) -> str:
        return f"{self.path.removesuffix('.parquet')}-{self.first_row:012}.parquet"

    def seal(self, recipe: Recipe) -> str:
        """Kept in the output file, so that the file itself can be matched to this job."""
        return hashlib.sha256(json.dumps([vars(recipe), vars(self)], sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Job:
    """The small part of the record, which travels with the pipeline."""

    source: str  # the input folder
    recipe: Recipe
    kept: pa.Schema  # the input columns that pass through
    version: str = field(default_factory=lambda: tagbeam.__version__)

    @property
    def added(self) -> list[pa.Field]:
        recipe = self.recipe
        return ROW_ID_FIELDS * recipe.row_id + added_fields(list(recipe.models), recipe.input, recipe.tags)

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
        body = {"recipe": vars(self.job.recipe), "kept": kept, "unreadable": self.unreadable}
        return json.dumps(head | body | {"units": [vars(unit) for unit in self.units]}, indent=1).encode()

    @classmethod
    def from_json(cls, text: bytes, place: str) -> "Manifest":
        stored = json.loads(text)
        if stored["format"] > OUTPUT_FORMAT:
            raise TagbeamError(
                f"{place} has output format {stored['format']}, and this tagbeam reads up to {OUTPUT_FORMAT}. "
                "Upgrade tagbeam."
            )
        kept = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored["kept"])))
        job = Job(stored["source"], Recipe(**stored["recipe"]), kept, stored["version"])
        return cls(job, [Unit(**unit) for unit in stored["units"]], stored["unreadable"])
