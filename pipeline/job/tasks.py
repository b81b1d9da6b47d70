"""From units to committed files. This is all that a worker does, and it knows nothing of Beam."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from tagbeam.pipeline.job.manifest import Job
from tagbeam.pipeline.job.output_folder import OutputFolder, Receipt
from tagbeam.pipeline.job.unit_writer import UnitWriter
from tagbeam.pipeline.sources.batches import End, Rows, Selection, read_batches
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import RETRY_PAUSES, Location, cause_of
from tagbeam.pipeline.tables.labeller import Labelled
from tagbeam.pipeline.tables.loaded_models import LoadedModels
from tagbeam.pipeline.text.text_column import DEPTHS, binary_type
from tagbeam.schemas.errors import TagbeamError

_TASK_BYTES, _TASK_UNITS = 8 << 20, 256

Task = list[Unit]


def group_units(units: Iterable[Unit]) -> Iterator[Task]:
    """One large unit, or many small ones, make a task."""
    task: Task = []
    size = 0
    for unit in units:
        task.append(unit)
        size += unit.data_bytes
        if size >= _TASK_BYTES or len(task) == _TASK_UNITS:
            yield task
            task, size = [], 0
    if task:
        yield task


@dataclass
class Outcome:
    receipts: list[Receipt] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by input file


@dataclass
class Watcher:
    """How a launcher in the same process follows and stops the work."""

    on_progress: Callable[[int, int], None] = lambda rows, tokens: None
    stop: threading.Event = field(default_factory=threading.Event)


class TaskRunner:
    """Several workers may run one task at once: each commits whole files with the same rows."""

    def __init__(self, job: Job, folder: OutputFolder, loaded: LoadedModels, watcher: Watcher) -> None:
        self.job, self.schema, self.folder, self.pool, self.watcher = job, job.schema, folder, loaded.pool, watcher
        self.selection = Selection(Location.parse(job.source), job.terms.column, job.terms.input, job.kept)
        self.labeller = loaded.labeller(job.terms.input, job.terms.tags, job.terms.min_score)

    def run(self, task: Task) -> Outcome:
        """A file that cannot be read is reported. An output that cannot be written ends the job."""
        outcome, source, output = Outcome(), self.selection.root, self.folder.place
        committed = self.folder.receipts(task, self.job.terms)  # by an earlier run, or an earlier try at this task
        task = [unit for unit, receipt in zip(task, committed, strict=True) if not receipt]
        for pause in (*RETRY_PAUSES, None):
            errors: dict[Unit, Exception] = {}
            try:
                self._attempt(task, outcome, errors)
            except OSError as error:
                # Another worker may have ended the job and cleared this one's draft.
                if pause is None or not (output.may_pass(error) or isinstance(error, FileNotFoundError)):
                    raise TagbeamError(
                        f"Cannot write to {output}: {cause_of(error)}. "
                        "Finished files are kept, and the same command resumes."
                    ) from None
            for unit, fault in errors.items():
                if pause is None or not source.may_pass(fault):
                    outcome.failures[unit.path] = cause_of(fault)
            done = {receipt.name for receipt in outcome.receipts}
            task = [unit for unit in task if unit.name not in done and unit.path not in outcome.failures]
            if not task or pause is None or self.watcher.stop.is_set():
                break
            time.sleep(pause)
        return outcome

    def _label(self, batch: list[Rows | End]) -> Labelled:
        texts = [piece.text for piece in batch if isinstance(piece, Rows)]
        return self.labeller.label(pa.chunked_array(texts, binary_type(DEPTHS[self.labeller.kind])).combine_chunks())

    def _attempt(self, task: Task, outcome: Outcome, errors: dict[Unit, Exception]) -> None:
        batches = read_batches(self.selection, task, self.labeller.batch_bytes)
        writer: UnitWriter | None = None
        try:
            for batch, labelled in self.pool.map(self._label, itertools.takewhile(self._may_go_on, batches)):
                if self.watcher.stop.is_set():
                    return
                start = 0
                for unit, group in itertools.groupby(batch, lambda piece: piece.unit):
                    pieces = list(group)
                    writer = writer or UnitWriter(self.job, self.schema, self.folder, unit)
                    if rows := [piece for piece in pieces if isinstance(piece, Rows)]:
                        end = start + sum(len(piece.text) for piece in rows)
                        kept = [pa.chunked_array(parts) for parts in zip(*(piece.kept for piece in rows), strict=True)]
                        writer.write(kept, labelled.rows(start, end))
                        start = end
                    if isinstance(last := pieces[-1], End):
                        if last.error:
                            errors[unit] = last.error
                            writer.discard()
                        else:
                            outcome.receipts.append(writer.commit())
                        writer = None
                self.watcher.on_progress(start, int(labelled.row_tokens.sum()))
        finally:
            if writer:
                writer.discard()

    def _may_go_on(self, _: object) -> bool:
        return not self.watcher.stop.is_set()
