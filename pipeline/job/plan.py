"""Everything that is decided before a job starts. Making a plan writes nothing."""

from collections import Counter
from dataclasses import dataclass, replace

import pyarrow as pa

from tagbeam.pipeline.annotators.catalogue import BUILT_IN, locate_model
from tagbeam.pipeline.job.earlier_output import earlier_manifest, kept_despite_failure, reconcile
from tagbeam.pipeline.job.manifest import Job, Manifest, Terms
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.output_folder import OutputFolder
from tagbeam.pipeline.sources.finding import find_inputs
from tagbeam.pipeline.sources.survey import Survey
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.tables import kept_columns
from tagbeam.pipeline.tables.labeller import check_tokenizers
from tagbeam.pipeline.tables.loaded_models import LoadedModels, ModelFile
from tagbeam.pipeline.text.text_column import DEPTHS
from tagbeam.pipeline.text.token_rules import TOKENIZER_VERSION
from tagbeam.schemas.errors import TagbeamError

_SAMPLED_UNITS = 8


@dataclass(frozen=True)
class Plan:
    options: JobOptions
    loaded: LoadedModels
    survey: Survey
    folder: OutputFolder
    manifest: Manifest
    pending: list[Unit]
    stale: set[str]  # output files to remove first
    finished: bool  # the folder already is what this job would make
    notes: list[str]

    def estimate_tokens(self) -> int:
        """For the pending units, from the first rows of a few."""
        terms = self.manifest.job.terms
        units = [unit for unit in self.pending if unit.rows and unit.path not in self.survey.unreadable]
        labeller = self.loaded.labeller(terms.input)
        tokens = size = 0.0
        for unit in units[:: max(1, len(units) // _SAMPLED_UNITS)]:
            if len(rows := self.survey.sample(unit, terms.column, DEPTHS[terms.input])):
                tokens += labeller.count_tokens(rows) / len(rows) * unit.rows
                size += unit.data_bytes
        return round(tokens / size * sum(unit.data_bytes for unit in units)) if size else 0

    def start(self, local: bool) -> dict[str, ModelFile]:
        """Record the job in its folder, and return the models as the workers will find them."""
        if not self.finished:
            self.folder.begin(self.manifest, self.stale)
        files = dict(self.loaded.files)
        for name, file in files.items():
            if not local and file.source not in BUILT_IN and not (place := locate_model(file.source)).scheme:
                copy = self.folder.models / f"{file.digest}.onnx"
                if not copy.is_file():
                    copy.write(place.read(), self.folder.scratch)
                files[name] = replace(file, source=str(copy))
        return files


def make_plan(source: str, output: str, options: JobOptions, local: bool = True) -> Plan:
    """Raises for every mistake that can be seen at the start. Only a local job needs its device here."""
    folder = OutputFolder(Location.parse(output))
    if folder.place.is_file():
        raise TagbeamError(f"{output} is a file, and the output is a folder.")
    root, files = find_inputs(source, folder.place)
    loaded = LoadedModels.load(options if local else replace(options, device="cpu"))
    survey = Survey.of(root, files, options.limit)
    kind = survey.settle_column(options.column, options.input)
    check_tokenizers(loaded.models.values(), kind, options.tags)
    terms = Terms(
        [[name, file.digest] for name, file in loaded.files.items()],
        TOKENIZER_VERSION,
        options.column,
        kind,
        options.kept,
        options.row_id,
        options.tags,
        float(options.min_score),
        options.limit,
    )

    earlier = earlier_manifest(folder, options.overwrite)
    units = survey.units + kept_despite_failure(earlier, survey, files, terms)
    for name, count in Counter(unit.name for unit in units).most_common(1):
        if count > 1:
            raise TagbeamError(f"Two input files would both be written to {name}. Rename one.")
    valid, stale = reconcile(folder, earlier, terms, units, options)

    schemas = {name: kept_columns.kept_schema(schema, terms.keep) for name, schema in survey.distinct_schemas().items()}
    notes = [f"{name} has no bytes, and so no rows." for name, info in files.items() if not info.size][:10]
    if earlier and valid:
        schemas = {"the earlier output": earlier.job.kept} | schemas
    job = Job(str(root), terms, kept_columns.common_schema(schemas))
    if earlier and valid and not job.kept.equals(earlier.job.kept):
        notes.append("The new files have more or wider columns than the earlier output, which stays as it is.")
    partitions = {part.partition("=")[0] for name in files for part in name.split("/")[:-1] if "=" in part}
    every_column = [name for schema in survey.distinct_schemas().values() for name in schema.names]
    kept_columns.check_keep(terms.keep, dict.fromkeys([*every_column, *sorted(partitions)]))
    folder_columns = [(name, pa.null()) for name in partitions - set(job.kept.names)]
    kept_columns.output_schema(pa.schema([*job.kept, *folder_columns]), job.added)  # raises if a name is taken

    manifest = Manifest(job, units, survey.unreadable)
    pending = [unit for unit in units if unit.name not in valid]
    unchanged = earlier and (earlier.job.terms, earlier.units) == (terms, units) and not survey.unreadable
    finished = bool(unchanged and not pending and not stale and folder.success.is_file() and folder.summary())
    return Plan(options, loaded, survey, folder, manifest, pending, stale, finished, notes)
