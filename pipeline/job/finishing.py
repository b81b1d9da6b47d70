"""The check that ends a job."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict

from tagbeam.pipeline.job.output_file import OutputFile, Receipt
from tagbeam.pipeline.job.output_folder import Summary
from tagbeam.pipeline.job.ownership import Changes, Claim, Replaced
from tagbeam.pipeline.job.starting import owned_manifest
from tagbeam.pipeline.job.tasks import Outcome


def finish(claim: Claim, outcomes: Iterable[Outcome]) -> Summary:
    """Write `_SUCCESS` if the folder's Parquet files are exactly this job's rows."""
    known, failures = {}, {}
    for outcome in outcomes:
        known.update(outcome.files)
        failures.update(outcome.failures)
    while True:
        with suppress(Replaced):
            return _finish(claim.under(claim.check()), known, failures)


def _finish(changes: Changes, known: Mapping[str, OutputFile], failures: Mapping[str, str]) -> Summary:
    folder, manifest = changes.claim.folder, owned_manifest(changes.claim)
    files = folder.outputs(known, lambda file, entry: file.size == entry.size)
    unfinished, done = dict(manifest.unreadable), []
    for unit in manifest.units:
        if (file := files.pop(unit.name, None)) and file.receipt and file.completes(unit, manifest.job):
            done.append((unit.path, file.receipt))
        else:
            missing = f"its output {unit.name} is missing or not from this job"
            unfinished.setdefault(unit.path, failures.get(unit.path, missing))
    unfinished |= dict.fromkeys(files, "it is in the output folder, and is not this job's")

    bad_rows = [json.dumps({"file": path} | row) + "\n" for path, receipt in done for row in _bad_rows(receipt)]
    if bad_rows:
        changes.write(folder.bad_rows_file, "".join(bad_rows).encode())
    summary = Summary(
        len({path for path, _ in done} - unfinished.keys()),
        sum(receipt.rows for _, receipt in done),
        sum(receipt.tokens for _, receipt in done),
        sum(receipt.spans for _, receipt in done),
        len(bad_rows),
        unfinished,
    )
    changes.write(folder.summary_file, json.dumps(asdict(summary), indent=1).encode())
    if summary.complete:
        changes.stop_others()  # only for the drafts that dead workers left
        changes.write(folder.success, b"")
    else:
        changes.remove([folder.success])
    return summary


def _bad_rows(receipt: Receipt) -> Iterator[dict[str, object]]:
    lines = {row: {"line": line} for row, line in receipt.bad_lines}
    for row, cause in sorted((row, cause) for cause, rows in receipt.bad_rows.items() for row in rows):
        yield {"row": row, **lines.get(row, {}), "cause": cause}
