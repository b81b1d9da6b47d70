"""From a plan to work. `stage` only adds files; `begin`, the pipeline's first step, takes the folder."""

import hashlib
import json
from dataclasses import dataclass, replace

from tagbeam.pipeline.annotators.catalogue import locate_model
from tagbeam.pipeline.job.earlier_output import Leave, Verdict, earlier_manifest, reconcile
from tagbeam.pipeline.job.manifest import Job, Manifest
from tagbeam.pipeline.job.output_file import OutputFile
from tagbeam.pipeline.job.output_folder import OutputFolder, is_report
from tagbeam.pipeline.job.ownership import Changes, Claim, Replaced, new_claim, write_despite_sweeps
from tagbeam.pipeline.job.plan import Plan
from tagbeam.pipeline.sources.source import Source
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.tables.loaded_models import ModelFile
from tagbeam.schemas.errors import TagbeamError


@dataclass(frozen=True)
class Order:
    """What travels with the pipeline. The list of work is too long for that, and waits in the output folder."""

    job: Job
    source: Source
    claim: Claim
    leave: Leave
    models: dict[str, ModelFile]  # as the workers will find them
    rules: tuple[ModelFile, ...]  # likewise

    @property
    def plan_file(self) -> Location:
        return self.claim.folder.plans / f"{self.claim.number:06}-{self.claim.job}.jsonl"


def stage(plan: Plan, local: bool) -> Order:
    folder, job, record = plan.folder, plan.manifest.job, plan.manifest.to_json()
    what = f"{', '.join(job.terms.names)} on {job.origin}"
    claim = new_claim(folder, plan.number, _digest(record), what)
    models, rules = dict(plan.loaded.files), plan.loaded.rule_files
    if not local:
        for name, file in models.items():
            models[name] = file if file.built_in else _within_reach(folder, file, locate_model(file.source), "onnx")
        if job.terms.redact:  # they list what is removed, so the plan has seen to it that they need no copy
            rules = tuple(replace(file, source=str(Location.parse(file.source))) for file in rules)
        else:
            rules = tuple(_within_reach(folder, file, Location.parse(file.source), "rules") for file in rules)
    order = Order(job, plan.source, claim, Leave(plan.options.update, plan.options.overwrite), models, rules)
    seen = json.dumps({name: file.to_list() for name, file in plan.outputs.items()}).encode()
    write_despite_sweeps(folder, order.plan_file, b"\n".join([record, seen]))
    return order


def _within_reach(folder: OutputFolder, file: ModelFile, place: Location, ending: str) -> ModelFile:
    """Remote workers find a local file's copy in the output folder."""
    if place.scheme:
        return file
    if not (copy := folder.models / f"{file.digest}.{ending}").is_file():
        write_despite_sweeps(folder, copy, place.read())
    return replace(file, source=str(copy))


def begin(order: Order) -> Verdict:
    """Safe to repeat: once the job owns the folder, this only says what is left to do."""
    claim, folder = order.claim, order.claim.folder
    try:
        record, seen = order.plan_file.read().split(b"\n")
    except FileNotFoundError:  # a job has taken the folder since this one was planned
        return _join(order)
    changes = claim.under(claim.bid())
    try:
        verdict, unchanged = _look_again(changes, order.leave, record, seen)
        if not unchanged:
            _clear(changes, verdict, order.job.terms.redact)
        changes.write(folder.manifest_file, record)
        changes.take_ownership()
    except Replaced:
        return _join(order)
    for name in folder.plans.names():
        if name < f"{claim.number + 1:06}":  # none of these can win any more
            (folder.plans / name).delete()
    return verdict


def _look_again(changes: Changes, leave: Leave, record: bytes, seen: bytes) -> tuple[Verdict, bool]:
    """The folder may have changed since the plan was made. Also says whether it already is what this job makes."""
    folder = changes.claim.folder
    try:
        changes.stop_others()
        manifest, earlier = Manifest.from_json(record, str(folder.place)), earlier_manifest(folder, leave.overwrite)
        known = {name: OutputFile.from_list(stored) for name, stored in json.loads(seen).items()}
        files = folder.outputs(known, lambda file, entry: (file.size, file.modified) == entry.stamp)
        verdict = reconcile(folder.place, files, earlier, manifest, leave)
    except Exception:
        changes.claim.withdraw(changes.ticket)
        raise
    return verdict, verdict.changes_nothing(earlier, manifest)


def _clear(changes: Changes, verdict: Verdict, redact: bool) -> None:
    """In this order, a kill at any point leaves no file that the records misdescribe."""
    folder = changes.claim.folder
    changes.remove([folder.success])
    if redact:  # an earlier run may have removed less, and a job that never began may have left its rules
        copies = [folder.models / name for name in folder.models.names() if name.endswith(".rules")]
        changes.remove([*copies, *[folder.report_file] * is_report(folder.report_file)])
    changes.remove([*(folder.place / name for name in verdict.stale), folder.summary_file, folder.bad_rows_file])


def _join(order: Order) -> Verdict:
    """Share the work of another run of the same job."""
    folder = order.claim.folder
    order.claim.check()
    manifest = owned_manifest(order.claim)
    files = folder.examine(folder.parquet_files())
    done = {u.name: files[u.name] for u in manifest.units if u.name in files and files[u.name].completes(u, order.job)}
    return Verdict(done, [unit for unit in manifest.units if unit.name not in done], set(), 0)


def owned_manifest(claim: Claim) -> Manifest:
    record = claim.folder.manifest_file.read()
    if _digest(record) != claim.job:
        claim.check()  # names the rival, if there is one
        raise TagbeamError(f"{claim.folder.manifest_file} was changed while the job ran.")
    return Manifest.from_json(record, str(claim.folder.place))


def _digest(record: bytes) -> str:
    return hashlib.sha256(record).hexdigest()[:24]
