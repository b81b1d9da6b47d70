"""Everything that is decided before a job starts. Making a plan writes nothing."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import tagbeam
from tagbeam.pipeline.annotators.catalogue import BUILT_IN
from tagbeam.pipeline.job.earlier_output import Leave, MadeDifferently, Verdict, earlier_manifest, reconcile
from tagbeam.pipeline.job.manifest import Job, Manifest
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.output_columns import check_names_are_free, settle_kept
from tagbeam.pipeline.job.output_file import OutputFile
from tagbeam.pipeline.job.output_folder import OutputFolder
from tagbeam.pipeline.job.ownership import next_number
from tagbeam.pipeline.job.redacted_job import check_rules_stay_outside
from tagbeam.pipeline.job.terms import Terms
from tagbeam.pipeline.sources.finding import some_of
from tagbeam.pipeline.sources.opening import open_inputs
from tagbeam.pipeline.sources.scanned import Reading
from tagbeam.pipeline.sources.source import Inputs, Source
from tagbeam.pipeline.sources.survey import Survey
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.listing import entry_of
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.tables.loaded_models import LoadedModels
from tagbeam.pipeline.tables.safe_columns import safe_columns
from tagbeam.pipeline.text.text_column import top_level_names
from tagbeam.pipeline.text.token_rules import TOKENIZER_VERSION
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import InputKind

_LONG_SCAN = 2e9  # bytes


@dataclass(frozen=True)
class Plan:
    options: JobOptions
    loaded: LoadedModels
    source: Source
    folder: OutputFolder
    number: int  # of its ticket
    manifest: Manifest
    outputs: dict[str, OutputFile]  # the Parquet files in the folder
    verdict: Verdict
    finished: bool  # the folder already is what this job would make
    notes: list[str]

    @property
    def pending(self) -> list[Unit]:
        return self.verdict.pending


def make_plan(source: str, output: str, options: JobOptions, local: bool = True) -> Plan:
    """Raises for every mistake that can be seen at the start. Only a local job needs its device here."""
    folder = _output_folder(output)
    if options.redact:
        check_rules_stay_outside(options, folder.place, local)
    number = next_number(folder)
    earlier = earlier_manifest(folder, options.overwrite)
    pinned = earlier.job.origin if earlier and not (options.update or options.overwrite) else None
    reading = _reading(options, earlier)
    inputs = open_inputs(source, folder.place, options.table_version, pinned, reading)
    loaded = LoadedModels.load(options if local else replace(options, device="cpu"))
    survey = _survey(inputs, options)
    terms = _terms(options, reading, loaded, survey.settle_columns(options.columns, options.input, options.redact))

    outputs = _examine_outputs(folder, options)
    earlier = earlier or earlier_manifest(folder, options.overwrite)  # a rival may have started meanwhile
    resumed = earlier if earlier and earlier.job.terms == terms and not options.overwrite else None
    manifest, column_notes = _manifest(inputs, survey, options, terms, resumed if outputs else None)
    try:
        verdict = reconcile(folder.place, outputs, earlier, manifest, Leave(options.update, options.overwrite))
    except MadeDifferently as refusal:
        raise TagbeamError(f"{refusal}{_how_to_finish(earlier, loaded)}") from None

    notes = [*inputs.notes, *column_notes]
    if empty := some_of(name for name, file in inputs.files.items() if not file.size and not file.fault):
        notes.append(f"These have no bytes, and so no rows: {empty}.")
    if verdict.outdated:
        notes.append(
            f"{verdict.outdated:,} finished files will be written again, so that all can be read as one table."
        )
    unchanged = verdict.changes_nothing(resumed, manifest)
    finished = bool(unchanged and folder.success.is_file() and (summary := folder.summary()) and summary.complete)
    return Plan(options, loaded, survey.source, folder, number, manifest, outputs, verdict, finished, notes)


def _output_folder(output: str) -> OutputFolder:
    folder = OutputFolder(Location.parse(output))
    if folder.place.is_file():
        raise TagbeamError(f"{output} is a file, and the output is a folder.")
    for above in folder.place.parents:
        if OutputFolder(above).manifest_file.may_be_seen():
            raise TagbeamError(f"{output} lies in another job's output, {above}, and would be read as part of that.")
    if folder.success.is_file() and entry_of(folder.success).size:
        raise TagbeamError(f"{output} holds a _SUCCESS that tagbeam did not write. Choose another folder.")
    return folder


def _reading(options: JobOptions, earlier: Manifest | None) -> Reading:
    """Files that an earlier run has scanned for the same purpose are not scanned again."""
    reading = Reading(options.columns, options.lines, options.encoding, options.workers)
    if not earlier or options.overwrite:
        return reading
    terms, known = earlier.job.terms, defaultdict(list)
    asked = (options.columns, options.kept, options.limit, options.redact, reading.lines, reading.encoding)
    if asked != (list(terms.kinds), terms.keep, terms.limit, terms.redact, terms.lines, terms.encoding) or terms.limit:
        return reading
    for unit in earlier.units:
        known[unit.path].append(unit)
    return replace(reading, known=dict(known), known_shape=earlier.job.origin.shape)


def _survey(inputs: Inputs, options: JobOptions) -> Survey:
    if inputs.bytes_to_scan > _LONG_SCAN and not options.limit:
        logging.getLogger("tagbeam").warning(f"Reading {inputs.bytes_to_scan / 1e9:,.0f} GB once, to plan the job.")
    labelled = top_level_names(options.columns)
    survey = Survey.of(inputs, options.limit, None if options.kept is None else labelled | {*options.kept})
    if options.redact and options.kept is None and inputs.source.origin.table:
        # A table's units record the partition values of the columns in use.
        return Survey.of(inputs, options.limit, labelled | {*safe_columns(survey.schemas.values(), [], None)[0]})
    return survey


def _terms(options: JobOptions, reading: Reading, loaded: LoadedModels, kinds: Mapping[str, InputKind]) -> Terms:
    labeller = loaded.table_labeller(kinds)  # which refuses options that do not go together
    columns, held = list(kinds), list(kinds.values())
    return Terms(
        [[name, file.digest] for name, file in loaded.files.items()],
        TOKENIZER_VERSION,
        columns if columns[1:] else columns[0],
        held if held[1:] else held[0],
        options.kept,
        options.row_id,
        options.tags,
        float(options.min_score),
        options.limit,
        reading.lines,
        reading.encoding,
        [file.digest for file in loaded.rule_files] or None,
        labeller.ids,
        options.wanted,
        options.redact,
        options.numbered,
        options.phone_region,
    )


def _examine_outputs(folder: OutputFolder, options: JobOptions) -> dict[str, OutputFile]:
    """Pages are read on request, and of any file that was touched after the last run ended."""
    ended = entry_of(folder.summary_file).modified if folder.summary_file.is_file() else float("inf")
    return folder.examine(
        folder.parquet_files(), lambda entry: not options.overwrite and (options.verify or entry.modified > ended)
    )


def _manifest(
    inputs: Inputs, survey: Survey, options: JobOptions, terms: Terms, resumed: Manifest | None
) -> tuple[Manifest, list[str]]:
    """With notes on the kept columns."""
    units = survey.units + (_kept_despite_failure(resumed, inputs, survey) if resumed and not terms.limit else [])
    for name, count in Counter(unit.name for unit in units).most_common(1):
        if count > 1:
            raise TagbeamError(f"Two input files would both be written to {name}. Rename one.")
    kept, notes = settle_kept(survey, options, resumed.job.kept if resumed and not survey.source.origin.table else None)
    origin = survey.source.discreet_origin(kept.names) if terms.redact else survey.source.origin
    job = Job(origin, terms, kept, resumed.job.version if resumed else tagbeam.__version__)
    check_names_are_free(survey, kept, job.added)
    return Manifest(job, units, survey.unreadable), notes


def _kept_despite_failure(earlier: Manifest, inputs: Inputs, survey: Survey) -> list[Unit]:
    """The earlier units of files that cannot be read just now, and are not known to have changed."""
    out_of_sight = tuple(f"{name}/" for name in survey.unreadable if inputs.files[name].fault)
    return [
        unit
        for unit in earlier.units
        if f"{unit.path}/".startswith(out_of_sight)
        or (unit.path in survey.unreadable and inputs.files[unit.path].stamp == (unit.size, unit.modified))
    ]


def _how_to_finish(earlier: Manifest | None, loaded: LoadedModels) -> str:
    """For a job that began with another release's built-in models."""
    if not earlier or earlier.job.version == tagbeam.__version__:
        return ""
    digests = {model[0]: model[1] for model in earlier.job.terms.models}
    flags = [
        f"-m {name}=PATH/{file.source}.onnx"
        for name, file in loaded.files.items()
        if file.source in BUILT_IN and digests.get(name, file.digest) != file.digest
    ]
    return (
        f" To finish it with the built-in model that it began with, pass {' '.join(flags)}, where PATH is the "
        f"folder tagbeam/models of release {earlier.job.version}."
    ) * bool(flags)
