"""Everything that is decided before a job starts. Making a plan writes nothing."""

from collections import Counter
from dataclasses import dataclass, replace

import pyarrow as pa
from pyarrow import fs

from tagbeam.pipeline import columns
from tagbeam.pipeline.engine import Engine, ModelFile
from tagbeam.pipeline.inputs import find_inputs, stamp
from tagbeam.pipeline.labeller import Labeller, check_tokenizers
from tagbeam.pipeline.manifest import Job, Manifest, Recipe, Unit
from tagbeam.pipeline.model_files import BUILT_IN, locate_model
from tagbeam.pipeline.options import JobOptions
from tagbeam.pipeline.output_folder import DamagedRecord, OutputFolder
from tagbeam.pipeline.storage import Location
from tagbeam.pipeline.survey import Survey
from tagbeam.pipeline.text_column import DEPTHS
from tagbeam.pipeline.token_rules import TOKENIZER_VERSION
from tagbeam.schemas.errors import TagbeamError

_SAMPLED_UNITS = 8


@dataclass(frozen=True)
class Plan:
    options: JobOptions
    engine: Engine
    survey: Survey
    folder: OutputFolder
    manifest: Manifest
    pending: list[Unit]
    stale: set[str]  # output files to remove first
    finished: bool  # the folder already is what this job would make
    notes: list[str]

    def estimate_tokens(self) -> int:
        """For the pending units, from the first rows of a few."""
        recipe, units = self.manifest.job.recipe, [unit for unit in self.pending if unit.rows]
        labeller = Labeller(self.engine.models, recipe.input)
        tokens = size = 0.0
        for unit in units[:: max(1, len(units) // _SAMPLED_UNITS)]:
            if unit.path in self.survey.schemas and len(
                rows := self.survey.sample(unit, recipe.column, DEPTHS[recipe.input])
            ):
                tokens += labeller.count_tokens(rows) / len(rows) * unit.rows
                size += unit.data_bytes
        return round(tokens / size * sum(unit.data_bytes for unit in units)) if size else 0

    def start(self, local: bool) -> dict[str, ModelFile]:
        """Record the job in its folder, and return the models as the workers will find them."""
        if not self.finished:
            self.folder.begin(self.manifest, self.stale)
        files = dict(self.engine.files)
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
    engine = Engine.load(options if local else replace(options, device="cpu"))
    survey = Survey.of(root, files, options.limit)
    kind = survey.settle_column(options.column, options.input)
    check_tokenizers(engine.models.values(), kind, options.tags)
    recipe = Recipe(
        [[name, file.digest] for name, file in engine.files.items()],
        TOKENIZER_VERSION,
        options.column,
        kind,
        options.kept,
        options.row_id,
        options.tags,
        float(options.min_score),
        options.limit,
    )

    earlier = _earlier_manifest(folder, options.overwrite)
    units = survey.units + _kept_despite_failure(earlier, survey, files, recipe)
    for name, count in Counter(unit.name for unit in units).most_common(1):
        if count > 1:
            raise TagbeamError(f"Two input files would both be written to {name}. Rename one.")
    existing = folder.parquet_files()
    valid, stale = _reconcile(folder, existing, earlier, recipe, units, options)

    schemas = {name: columns.kept_schema(schema, recipe.keep) for name, schema in survey.distinct_schemas().items()}
    notes = [f"{name} has no bytes, and so no rows." for name, info in files.items() if not info.size][:10]
    if earlier and valid:
        schemas = {"the earlier output": earlier.job.kept} | schemas
    job = Job(str(root), recipe, columns.common_schema(schemas))
    if earlier and valid and not job.kept.equals(earlier.job.kept):
        notes.append("The new files have more or wider columns than the earlier output, which stays as it is.")
    partitions = {part.partition("=")[0] for name in files for part in name.split("/")[:-1] if "=" in part}
    every_column = [name for schema in survey.distinct_schemas().values() for name in schema.names]
    columns.check_keep(recipe.keep, dict.fromkeys([*every_column, *sorted(partitions)]))
    columns.output_schema(
        pa.schema([*job.kept, *((name, pa.null()) for name in partitions - set(job.kept.names))]), job.added
    )

    manifest = Manifest(job, units, survey.unreadable)
    pending = [unit for unit in units if unit.name not in valid]
    unchanged = earlier and (earlier.job.recipe, earlier.units) == (recipe, units) and not survey.unreadable
    finished = bool(unchanged and not pending and not stale and folder.success.is_file() and folder.summary())
    return Plan(options, engine, survey, folder, manifest, pending, stale, finished, notes)


def _earlier_manifest(folder: OutputFolder, overwrite: bool) -> Manifest | None:
    try:
        return folder.manifest() if folder.manifest_file.is_file() else None
    except DamagedRecord:
        if overwrite:
            return None
        raise


def _kept_despite_failure(
    earlier: Manifest | None, survey: Survey, files: dict[str, fs.FileInfo], recipe: Recipe
) -> list[Unit]:
    """The earlier units of unchanged files that cannot be read just now. Their output is not stale."""
    if not earlier or earlier.job.recipe != recipe or recipe.limit:
        return []
    failing = [unit for unit in earlier.units if unit.path in survey.unreadable]
    return [unit for unit in failing if (unit.size, unit.modified) == stamp(files[unit.path], survey.root)]


def _reconcile(
    folder: OutputFolder,
    existing: set[str],
    earlier: Manifest | None,
    recipe: Recipe,
    units: list[Unit],
    options: JobOptions,
) -> tuple[set[str], set[str]]:
    """The existing output files that stay, and those that go. Raises unless the options allow them to go."""
    names = sorted(existing)
    receipts = dict(zip(names, folder.place.each(folder.receipt, names), strict=True))
    recorded = {unit.name: unit for unit in earlier.units} if earlier else {}
    planned = {unit.name: unit for unit in units}
    ours = {name: receipt for name, receipt in receipts.items() if receipt}
    damaged = existing & recorded.keys() - ours.keys()
    foreign = sorted(existing - ours.keys() - damaged)
    if in_the_way := [name for name in foreign if name in planned or not (earlier or options.overwrite)]:
        raise TagbeamError(f"{folder.place} holds {in_the_way[0]}, which tagbeam did not write. Choose another folder.")
    if options.overwrite:
        return set(), set(ours) | damaged

    valid = {name for name, receipt in ours.items() if name in planned and receipt.seal == planned[name].seal(recipe)}
    stale = ours.keys() - valid
    if stale and earlier and (differences := recipe.differences(earlier.job.recipe)):
        raise TagbeamError(
            f"{folder.place} was made differently: {'; '.join(differences)}. "
            "Pass --overwrite to start again, or choose another folder."
        )
    if (stale or damaged) and not options.update:
        current = {unit.path for unit in units}
        changes = {f"{name} is damaged or was edited" for name in damaged}
        for name in stale:
            path = recorded[name].path if name in recorded else None
            changes.add(
                f"{path} {'has changed' if path in current else 'is gone or unreadable'}"
                if path
                else f"{name} is from another job"
            )
        more = f", and {len(changes) - 5:,} more" if len(changes) > 5 else ""
        raise TagbeamError(
            f"{folder.place} no longer matches its input: {', '.join(sorted(changes)[:5])}{more}. "
            "Pass --update to redo or drop just those, or --overwrite to start again."
        )
    return valid, stale | damaged
