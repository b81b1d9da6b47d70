"""What an earlier run left in the output folder: what stays, what goes, and when to refuse."""

from pyarrow import fs

from tagbeam.pipeline.job.manifest import Manifest, Terms
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.output_folder import DamagedRecord, OutputFolder
from tagbeam.pipeline.sources.finding import stamp
from tagbeam.pipeline.sources.survey import Survey
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.schemas.errors import TagbeamError


def earlier_manifest(folder: OutputFolder, overwrite: bool) -> Manifest | None:
    try:
        return folder.manifest() if folder.manifest_file.is_file() else None
    except DamagedRecord:
        if overwrite:
            return None
        raise


def kept_despite_failure(
    earlier: Manifest | None, survey: Survey, files: dict[str, fs.FileInfo], terms: Terms
) -> list[Unit]:
    """The earlier units of unchanged files that cannot be read just now. Their output is not stale."""
    if not earlier or earlier.job.terms != terms or terms.limit:
        return []
    failing = [unit for unit in earlier.units if unit.path in survey.unreadable]
    return [unit for unit in failing if (unit.size, unit.modified) == stamp(files[unit.path], survey.root)]


def reconcile(
    folder: OutputFolder,
    earlier: Manifest | None,
    terms: Terms,
    units: list[Unit],
    options: JobOptions,
) -> tuple[set[str], set[str]]:
    """The existing output files that stay, and those that go. Raises unless the options allow them to go."""
    existing = folder.parquet_files()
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

    valid = {name for name, receipt in ours.items() if name in planned and receipt.seal == terms.seal(planned[name])}
    stale = ours.keys() - valid
    if stale and earlier and (differences := terms.differences(earlier.job.terms)):
        raise TagbeamError(
            f"{folder.place} was made differently: {'; '.join(differences)}. "
            "Pass --overwrite to start again, or choose another folder."
        )
    if (stale or damaged) and not options.update:
        current = {unit.path for unit in units}
        changes = {f"{name} is damaged or was edited" for name in damaged}
        for name in stale:
            if name not in recorded:
                changes.add(f"{name} is from another job")
            elif (path := recorded[name].path) in current:
                changes.add(f"{path} has changed")
            else:
                changes.add(f"{path} is gone or unreadable")
        more = f", and {len(changes) - 5:,} more" if len(changes) > 5 else ""
        raise TagbeamError(
            f"{folder.place} no longer matches its input: {', '.join(sorted(changes)[:5])}{more}. "
            "Pass --update to redo or drop just those, or --overwrite to start again."
        )
    return valid, stale | damaged
