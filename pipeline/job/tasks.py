"""From units to committed files. This is all that a worker does, and it knows nothing of Beam."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from tagbeam.pipeline.job.earlier_output import Verdict
from tagbeam.pipeline.job.encodings import Encodings
from tagbeam.pipeline.job.output_file import OutputFile
from tagbeam.pipeline.job.starting import Order
from tagbeam.pipeline.job.unit_writer import UnitWriter
from tagbeam.pipeline.sources.batches import End, Rows, Selection, read_batches
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.listing import entry_of
from tagbeam.pipeline.system.storage import RETRY_PAUSES, cause_of
from tagbeam.pipeline.tables.labeller import Labelled
from tagbeam.pipeline.tables.loaded_models import LoadedModels
from tagbeam.pipeline.text.text_column import DEPTHS, binary_type
from tagbeam.schemas.errors import TagbeamError

_TASK_BYTES, _TASK_UNITS = 8 << 20, 256
_DONE_PER_TASK = 4096


@dataclass(frozen=True)
class Task:
    units: list[Unit]
    done: dict[str, OutputFile] = field(default_factory=dict)  # by earlier runs; they only pass on to the last step


@dataclass
class Outcome:
    files: dict[str, OutputFile] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)  # those that this task wrote
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by input file


def group_units(units: Iterable[Unit]) -> Iterator[list[Unit]]:
    """One large unit, or many small ones, make a task."""
    group: list[Unit] = []
    size = 0
    for unit in units:
        group.append(unit)
        size += unit.data_bytes
        if size >= _TASK_BYTES or len(group) == _TASK_UNITS:
            yield group
            group, size = [], 0
    if group:
        yield group


def make_tasks(verdict: Verdict) -> list[Task]:
    """Always at least one, so that the last step runs."""
    done = list(verdict.done.items())
    passing = [Task([], dict(done[at : at + _DONE_PER_TASK])) for at in range(0, len(done) + 1, _DONE_PER_TASK)]
    return [*map(Task, group_units(verdict.pending)), *passing]


@dataclass
class Watcher:
    """How a launcher in the same process follows and stops the work."""

    on_progress: Callable[[int, int], None] = lambda rows, tokens: None
    stop: threading.Event = field(default_factory=threading.Event)


class TaskRunner:
    """Several workers may run one task at once: each commits whole files with the same rows."""

    def __init__(self, order: Order, loaded: LoadedModels, watcher: Watcher) -> None:
        job, terms = order.job, order.job.terms
        self.job, self.claim, self.pool, self.watcher = job, order.claim, loaded.pool, watcher
        self.selection = Selection(order.source, terms.kinds, job.kept)
        self.labeller = loaded.table_labeller(terms.kinds)
        self.encodings = Encodings(job.schema, job.kept.names)

    def run(self, task: Task, maybe_begun: bool = False) -> Outcome:
        """A file that cannot be read is reported. An output that cannot be written ends the job."""
        outcome, units = Outcome(dict(task.done)), task.units
        source, output = self.selection.source.root, self.claim.folder.place
        for pause in (*RETRY_PAUSES, None):
            errors: dict[Unit, Exception] = {}
            try:
                if maybe_begun:
                    outcome.files |= self._committed(units)
                self._attempt([unit for unit in units if unit.name not in outcome.files], outcome, errors)
            except OSError as error:
                self.claim.check()
                # Another run may have cleared this one's draft.
                if pause is None or not (output.may_pass(error) or isinstance(error, FileNotFoundError)):
                    raise TagbeamError(
                        f"Cannot write to {output}: {cause_of(error)}. "
                        "Finished files are kept, and the same command resumes."
                    ) from None
            for unit, fault in errors.items():
                if pause is None or not source.may_pass(fault):
                    outcome.failures[unit.path] = cause_of(fault)
            units = [unit for unit in units if unit.name not in outcome.files and unit.path not in outcome.failures]
            if not units or pause is None or self.watcher.stop.wait(pause):
                break
            maybe_begun = True
        return outcome

    def _committed(self, units: list[Unit]) -> dict[str, OutputFile]:
        """By an earlier try at this task, or by another run of the job."""
        folder = self.claim.folder
        places = [folder.place / unit.name for unit in units]
        entries = folder.place.each(lambda place: place.is_file() and entry_of(place), places)
        files = folder.examine({unit.name: entry for unit, entry in zip(units, entries, strict=True) if entry})
        return {u.name: files[u.name] for u in units if u.name in files and files[u.name].completes(u, self.job)}

    def _label(self, batch: list[Rows | End]) -> Labelled:
        pieces = [piece for piece in batch if isinstance(piece, Rows)]
        columns = [
            pa.chunked_array([piece.texts[at] for piece in pieces], binary_type(DEPTHS[kind])).combine_chunks()
            for at, kind in enumerate(self.selection.kinds.values())
        ]
        return self.labeller.label(columns)

    def _attempt(self, units: list[Unit], outcome: Outcome, errors: dict[Unit, Exception]) -> None:
        batches = read_batches(self.selection, units, self.labeller.batch_bytes)
        writer: UnitWriter | None = None
        try:
            for batch, labelled in self.pool.map(self._label, itertools.takewhile(self._may_go_on, batches)):
                start = 0
                for unit, group in itertools.groupby(batch, lambda piece: piece.unit):
                    if self.watcher.stop.is_set():
                        return
                    pieces = list(group)
                    writer = writer or UnitWriter(self.job, self.encodings, self.claim, unit)
                    if rows := [piece for piece in pieces if isinstance(piece, Rows)]:
                        end = start + sum(len(piece.numbers) for piece in rows)
                        writer.write(rows, labelled.rows(start, end))
                        start = end
                    if isinstance(last := pieces[-1], End):
                        if last.error:
                            errors[unit] = last.error
                            writer.discard()
                        else:
                            outcome.files[name := unit.name] = writer.commit()
                            outcome.written.append(name)
                        writer = None
                self.watcher.on_progress(start, int(labelled.row_tokens.sum()))
        finally:
            if writer:
                writer.discard()

    def _may_go_on(self, _: object) -> bool:
        return not self.watcher.stop.is_set()
