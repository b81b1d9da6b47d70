"""The Python API for labelling files."""

import logging
from pathlib import Path
from typing import Any

from tagbeam.pipeline.beam.launch import Launcher
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.output_folder import Summary
from tagbeam.pipeline.job.plan import make_plan
from tagbeam.pipeline.job.tasks import Watcher
from tagbeam.schemas.errors import TagbeamError


def label_files(source: str | Path, output: str | Path, **options: Any) -> Summary:
    """`tagbeam label` on this machine, with the command's options as keywords. Calling it again resumes.

    If a file cannot be read, this raises once the others are done.
    """
    plan, say = make_plan(str(source), str(output), JobOptions(**options)), logging.getLogger("tagbeam").warning
    for note in plan.notes:
        say(note)
    summary = plan.folder.summary() if plan.finished else Launcher.from_flags([]).run(plan, Watcher(), say)
    assert summary
    for path, cause in summary.failures.items():
        raise TagbeamError(f"Cannot label {path}: {cause}\n{plan.folder.summary_file} lists all such files.")
    if summary.bad_rows:
        say(f"{summary.bad_rows:,} rows got null labels. All are listed in {plan.folder.bad_rows_file}")
    return summary
