"""The public Beam transforms, and the `RunInference` handlers behind them."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.metrics import Metrics

import tagbeam
from tagbeam.pipeline.job.finishing import finish
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.output_folder import Summary
from tagbeam.pipeline.job.ownership import Claim
from tagbeam.pipeline.job.plan import Plan, make_plan
from tagbeam.pipeline.job.starting import Order, begin, stage
from tagbeam.pipeline.job.tasks import Outcome, Task, TaskRunner, Watcher, make_tasks
from tagbeam.pipeline.system.library_tricks import as_if_absent
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.tables.loaded_models import LoadedModels, ModelFile
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.pipeline.tables.whole_table import label_table
from tagbeam.schemas.errors import TagbeamError

# Beam's optional model manager imports torch, which takes seconds. Beam imports it again if a pipeline wants it.
with as_if_absent("apache_beam.ml.inference.model_manager"):
    from apache_beam.ml.inference.base import ModelHandler, RunInference

_REMOTE_SHARES = 32  # some runners never spread work wider than it starts

# Handlers are pickled even in process, so they find their launcher here.
WATCHERS: dict[str, Watcher] = {}


def _count(**amounts: int) -> None:
    for name, amount in amounts.items():
        Metrics.counter("tagbeam", name).inc(amount)


class _Handler(ModelHandler):
    """Loads one copy of the models for all the threads of a process."""

    def __init__(
        self,
        options: TableOptions,
        files: Mapping[str, ModelFile],
        rules: Sequence[ModelFile] = (),
        batch_size: int = 1,
    ) -> None:
        super().__init__(min_batch_size=batch_size, max_batch_size=batch_size)
        self.options, self.files, self.rule_files, self.version = options, dict(files), rules, tagbeam.__version__

    def load_model(self) -> LoadedModels:
        if tagbeam.__version__ != self.version:
            raise TagbeamError(
                f"This worker has tagbeam {tagbeam.__version__}, and the job was launched with {self.version}. "
                "Build the worker image from the launcher's version."
            )
        return LoadedModels.load(self.options, self.files, self.rule_files)

    def get_num_bytes(self, batch: Sequence[Any]) -> int:
        return 0  # the default would pickle each batch to measure it

    def get_metrics_namespace(self) -> str:
        return "tagbeam"


class _TaskHandler(_Handler):
    """Reads, labels and writes within one step, so that only descriptions of work pass through Beam."""

    def __init__(self, plan: Plan, order: Order, local: bool, watcher_key: str) -> None:
        # The in-process runner has a single thread, so it hands over all tasks at once.
        super().__init__(plan.options, order.models, order.rules, len(plan.manifest.units) + 2 if local else 1)
        self.order, self.local, self.watcher_key = order, local, watcher_key

    def run_inference(self, batch: Sequence[Task], model: LoadedModels, inference_args: Any = None) -> list[Outcome]:
        watcher = WATCHERS.get(self.watcher_key) or Watcher()
        runner = TaskRunner(self.order, model, watcher)

        def run(task: Task) -> Outcome:
            try:
                return runner.run(task, maybe_begun=not self.local)  # other runners repeat work that failed
            except Exception:
                watcher.stop.set()
                raise

        # More tasks than cores, since a task also waits for storage.
        with ThreadPoolExecutor(model.pool.workers + 3) as threads:
            try:
                return list(threads.map(run, batch))
            except BaseException:
                watcher.stop.set()
                threads.shutdown(cancel_futures=True)
                raise


class _TableHandler(_Handler):
    def __init__(self, options: TableOptions, loaded: LoadedModels, local: bool) -> None:
        super().__init__(options, loaded.files, loaded.rule_files)
        # There is no output folder to copy local rules to, so they travel with the pipeline.
        travel = not local and not all(Location.parse(file.source).scheme for file in loaded.rule_files)
        self.rules = next((marker.rules for marker in loaded.markers.values() if marker.rules and travel), None)
        self.said: set[str] = set()

    def load_model(self) -> LoadedModels:
        self.rules = self.rules and self.rules.shared()  # loading then finds them by their digests
        return super().load_model()

    def run_inference(
        self, batch: Sequence[pa.Table], model: LoadedModels, inference_args: Any = None
    ) -> Iterator[pa.Table]:
        for table in batch:
            labelled, counts = label_table(model, pa.table(table), self.options)
            _count(rows=len(labelled), tokens=counts.tokens, spans=counts.spans, bad_rows=len(counts.bad_rows))
            for note in set(counts.notes) - self.said:
                self.said.add(note)
                logging.getLogger("tagbeam").warning(note)
            if counts.bad_rows:
                logging.getLogger("tagbeam").warning(counts.warning())
            yield labelled


def _begin(share: int, order: Order) -> list[Task]:
    return make_tasks(begin(order)) if share == 0 else []


def _report(outcome: Outcome) -> tuple[str, Outcome]:
    receipts = [receipt for name in outcome.written if (receipt := outcome.files[name].receipt)]
    _count(
        rows=sum(receipt.rows for receipt in receipts),
        tokens=sum(receipt.tokens for receipt in receipts),
        spans=sum(receipt.spans for receipt in receipts),
        bad_rows=sum(len(rows) for receipt in receipts for rows in receipt.bad_rows.values()),
    )
    return "all", outcome


def _finish(grouped: tuple[str, Iterable[Outcome]], claim: Claim) -> Summary:
    summary = finish(claim, grouped[1])
    _count(failed_files=len(summary.failures))
    return summary


def runs_in_process(runner: object) -> bool:
    return type(runner).__name__ == "FnApiRunner"


class RunPlan(beam.PTransform):
    def __init__(self, plan: Plan, watcher_key: str = "") -> None:
        super().__init__()
        self._plans = {"plan": plan}
        self._watcher_key = watcher_key

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plans": {}}  # Beam pickles transforms, and a plan holds live sessions

    def expand(self, start: Any) -> Any:
        plan, local = self._plans["plan"], runs_in_process(start.pipeline.runner)
        order = stage(plan, local)
        self.claim = order.claim
        shares = range(1 if local else _REMOTE_SHARES)
        tasks = start | beam.Create(shares, reshuffle=False) | "Begin" >> beam.FlatMap(_begin, order)
        return (
            (tasks if local else tasks | beam.Reshuffle())
            | "Label" >> RunInference(_TaskHandler(plan, order, local, self._watcher_key))
            | "Count" >> beam.Map(_report)
            | beam.GroupByKey()
            | "Finish" >> beam.Map(_finish, order.claim)
        )


class LabelParquet(beam.PTransform):
    """`tagbeam label` as a transform: `pipeline | LabelParquet(source, output, models=["ner"], row_id=True)`.

    The keywords are the command's options. The job is planned when the transform is applied, and takes over `output`
    only when the pipeline runs. The result holds one `Summary`.
    """

    def __init__(self, source: str | Path, output: str | Path, **options: Any) -> None:
        super().__init__()
        self._source, self._output, self._options = str(source), str(output), JobOptions(**options)

    def expand(self, start: Any) -> Any:
        plan = make_plan(self._source, self._output, self._options, runs_in_process(start.pipeline.runner))
        for note in plan.notes:
            logging.getLogger("tagbeam").warning(note)
        return start | RunPlan(plan)


class LabelTables(beam.PTransform):
    """Add label columns to each Arrow table: `tables | LabelTables(models=["ner"], column="body")`.

    Every worker must be able to read the models: use built-in names or `gs://` and `s3://` paths on a cluster.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._options = TableOptions(**options)

    def expand(self, tables: Any) -> Any:
        loaded = LoadedModels.load(replace(self._options, device="cpu"))
        handler = _TableHandler(self._options, loaded, runs_in_process(tables.pipeline.runner))
        return tables | RunInference(handler).with_output_types(pa.Table)
