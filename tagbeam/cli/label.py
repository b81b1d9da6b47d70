"""tagbeam label"""

import itertools
import threading
import time
from argparse import Namespace
from dataclasses import fields

from tagbeam.cli.main import BAD_ROWS, FAILED
from tagbeam.pipeline.beam.launch import Launcher
from tagbeam.pipeline.job.estimate import estimate_tokens
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.output_folder import Summary
from tagbeam.pipeline.job.plan import Plan, make_plan
from tagbeam.pipeline.job.tasks import Watcher
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.schemas.errors import TagbeamError
from tagbeam.terminal import progress_bar, say, show, table

_LISTED = 10


def label(arguments: Namespace) -> int:
    launcher = Launcher.from_flags(arguments.beam_flags, arguments.gpu, arguments.image)
    plan = make_plan(arguments.source, arguments.output, _options(arguments), launcher.local)
    for note in plan.notes:
        say(note)
    if arguments.dry_run:
        _describe(plan)
        return _list_failures(plan.manifest.unreadable)
    if plan.finished:
        version = plan.source.origin.version
        say(f"Nothing to do: the output is up to date{'' if version is None else f' with version {version}'}.")
        summary = plan.folder.summary()
    else:
        summary = _run(launcher, plan)
    return _conclude(plan, summary) if summary else 0


def _options(arguments: Namespace) -> JobOptions:
    if arguments.gpu and arguments.device == "cpu":
        raise TagbeamError("--gpu rents a card that --device cpu would not use. Leave one of them out.")
    keep = arguments.keep
    same_name = {field.name for field in fields(JobOptions)} - {"models", "column", "keep", "device"}
    return JobOptions(
        models=arguments.model,
        column=arguments.column or "text",
        keep=None if keep is None else [name.strip() for name in ",".join(keep).split(",") if name.strip()],
        device="cuda" if arguments.gpu else arguments.device,
        **{name: getattr(arguments, name) for name in same_name},
    )


def _rows(units: list[Unit]) -> int:
    return sum(unit.rows for unit in units)


def _describe(plan: Plan) -> None:
    units = plan.manifest.units
    rows, pending_rows = _rows(units), _rows(plan.pending)
    facts = {
        "Files": len({unit.path for unit in units}),
        "Rows": rows,
        "Rows already done": rows - pending_rows,
        "Rows to label": pending_rows,
        "Estimated tokens to label": estimate_tokens(plan),
        "Output files to write": len(plan.pending),
        "Output files to remove": len(plan.verdict.stale),
    }
    show(table([[name, f"{count:,}"] for name, count in facts.items()]))
    show("\nOutput schema:\n" + table([[field.name, str(field.type)] for field in plan.manifest.job.schema], left=2))


def _run(launcher: Launcher, plan: Plan) -> Summary | None:
    total = _rows(plan.pending)
    if done := _rows(plan.manifest.units) - total:
        say(f"Resuming: {done:,} rows are done and {total:,} are left.")
    rows = tokens = 0
    started, counting = time.perf_counter(), threading.Lock()

    def rate() -> str:
        return f"{tokens / (time.perf_counter() - started):,.0f} tokens/s"

    with progress_bar("Labelling", total) as progress:

        def advance(more_rows: int, more_tokens: int) -> None:
            nonlocal rows, tokens
            with counting:
                rows, tokens = rows + more_rows, tokens + more_tokens
                progress(rows, f"{rows:,} rows, {rate()}")

        summary = launcher.run(plan, Watcher(advance), say)
    if launcher.local and rows:
        where = f"on {plan.loaded.device}, {plan.loaded.pool.workers} workers"
        say(f"Labelled {rows:,} rows in {time.perf_counter() - started:.1f} s ({rate()} {where}).")
    return summary


def _conclude(plan: Plan, summary: Summary) -> int:
    show(f"{plan.folder.place}: {summary.rows:,} rows, {summary.tokens:,} tokens, {summary.spans:,} spans.")
    if summary.bad_rows:
        say(f"{summary.bad_rows:,} rows got null labels. All are listed in {plan.folder.bad_rows_file}")
        for line in plan.folder.bad_rows(_LISTED):
            say(f"  {line}")
    if _list_failures(summary.failures):
        say("The other files are done. There is no _SUCCESS; the same command tries these again.")
        return FAILED
    return BAD_ROWS if summary.bad_rows else 0


def _list_failures(failures: dict[str, str]) -> int:
    for path, cause in itertools.islice(failures.items(), _LISTED):
        say(f"tagbeam: cannot label {path}: {cause}")
    if len(failures) > _LISTED:
        say(f"And {len(failures) - _LISTED:,} more files, which a run lists in _tagbeam/summary.json.")
    return FAILED if failures else 0
