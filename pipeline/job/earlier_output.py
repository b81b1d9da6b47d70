"""What an earlier run left in the output folder: what stays, what goes, and when to refuse."""

from collections.abc import Mapping
from dataclasses import dataclass

from tagbeam.pipeline.job.manifest import Job, Manifest
from tagbeam.pipeline.job.output_file import OutputFile
from tagbeam.pipeline.job.output_folder import DamagedRecord, OutputFolder
from tagbeam.pipeline.sources.finding import some_of
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError

_NAMED = 5
_START_AGAIN = "Pass --overwrite to start again, or choose another folder."


@dataclass(frozen=True)
class Leave:
    """What the user lets a job remove."""

    update: bool
    overwrite: bool


@dataclass(frozen=True)
class Verdict:
    done: dict[str, OutputFile]
    pending: list[Unit]
    stale: set[str]  # to remove first
    outdated: int  # files with the right rows under other columns or names, which are written again

    def changes_nothing(self, earlier: Manifest | None, manifest: Manifest) -> bool:
        return not (self.pending or self.stale) and earlier is not None and manifest.does_the_same_as(earlier)


class MadeDifferently(TagbeamError):
    pass


def earlier_manifest(folder: OutputFolder, overwrite: bool) -> Manifest | None:
    try:
        return folder.manifest() if folder.manifest_file.is_file() else None
    except DamagedRecord:
        if overwrite:
            return None
        raise


def reconcile(
    place: Location, files: Mapping[str, OutputFile], earlier: Manifest | None, manifest: Manifest, leave: Leave
) -> Verdict:
    """Raises unless every Parquet file in the folder is this job's, or may go."""
    job, planned = manifest.job, {unit.name: unit for unit in manifest.units}
    right = {name for name, file in files.items() if name in planned and file.has_rows_of(planned[name], job)}
    stale = files.keys() - right
    recorded = earlier.by_output_name() if stale and earlier else {}
    damaged = {name for name in stale if files[name].damaged and name in recorded}
    if foreign := sorted(name for name in stale - damaged if not files[name].receipt):
        raise TagbeamError(
            f"{place} holds Parquet files that tagbeam did not write there: {some_of(foreign, _NAMED)}. "
            "They would be read as part of the output. Move them, or choose another folder."
        )
    # Not even --overwrite helps: reports and other files made from the plain text may lie there.
    if (earlier or files) and job.terms.redact != bool(earlier and earlier.job.terms.redact):
        raise TagbeamError(
            f"{place} was made {'without' if job.terms.redact else 'with'} --redact, and redacted and plain text "
            "never share a folder. Choose another, or delete this one."
        )
    if leave.overwrite:
        return Verdict({}, manifest.units, set(files), 0)

    renamed = {n for n in stale if n in recorded and planned.get(recorded[n].name) == recorded[n]}
    renamed = {name for name in renamed if files[name].has_rows_of(recorded[name], job)}
    if lost := stale - damaged - renamed:
        _refuse_another_job(place, sorted(lost), recorded, earlier, manifest)
    if (lost or damaged) and not leave.update:
        current = {unit.path for unit in manifest.units}
        changes = {f"{name} is damaged" for name in damaged}
        for path in (recorded[name].path for name in lost):
            changes.add(f"{path} has changed" if path in current else f"{path} is gone or unreadable")
        raise TagbeamError(
            f"{place} no longer matches its input: {some_of(sorted(changes), _NAMED)}. "
            "Pass --update to redo or drop just those, or --overwrite to start again."
        )
    done = {name: files[name] for name in right if files[name].layout == job.layout}
    pending = [unit for name, unit in planned.items() if name not in done]
    return Verdict(done, pending, stale, len(right) - len(done) + len(renamed))


def _refuse_another_job(
    place: Location, lost: list[str], recorded: Mapping[str, Unit], earlier: Manifest | None, manifest: Manifest
) -> None:
    """`--update` follows one input as it changes. It never drops the labels of another."""
    if earlier and (differences := manifest.job.terms.differences(earlier.job.terms)):
        raise MadeDifferently(f"{place} was made differently: {'; '.join(differences)}. {_START_AGAIN}")
    if (unknown := [name for name in lost if name not in recorded]) or not earlier:
        raise TagbeamError(f"{place} holds files from another job: {some_of(unknown, _NAMED)}. {_START_AGAIN}")
    if _leaves_out_inputs(earlier.job, manifest, {recorded[name].path for name in lost}):
        raise TagbeamError(
            f"INPUT differs: {place} holds the labels of {earlier.job.origin}, and this job reads "
            f"{manifest.job.origin}. {_START_AGAIN}"
        )


def _leaves_out_inputs(earlier: Job, manifest: Manifest, paths: set[str]) -> bool:
    before, now = earlier.origin, manifest.job.origin
    if before.table or now.table:
        return before.table != now.table
    if before.given == now.given:
        return False
    root, new_root = Location.parse(before.root), Location.parse(now.root)
    read_now = {new_root / path for path in (*(unit.path for unit in manifest.units), *manifest.unreadable)}
    return any(root.each(Location.may_be_seen, {root / path for path in paths} - read_now))
