"""Run a plan as a Beam pipeline, in this process or on the runner that the user names."""

import argparse
import logging
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.runner import PipelineRunner, create_runner

from tagbeam.pipeline.beam.dataflow import dataflow_defaults, has_a_process_for_each_core
from tagbeam.pipeline.beam.transforms import WATCHERS, RunPlan, runs_in_process
from tagbeam.pipeline.job.output_folder import Summary
from tagbeam.pipeline.job.plan import Plan
from tagbeam.pipeline.job.tasks import Watcher
from tagbeam.pipeline.system.library_tricks import StrictParser
from tagbeam.schemas.errors import TagbeamError


class _Parser(StrictParser):
    def add_value_provider_argument(self, *names: str, **details: object) -> None:
        self.add_argument(*names, **details)  # type: ignore[arg-type]

    def error(self, message: str) -> None:  # type: ignore[override]
        unknown = "Neither tagbeam nor Beam takes that; see" if message.startswith("unrecognized") else "See"
        raise TagbeamError(f"{message[0].upper()}{message[1:]}. {unknown} tagbeam label --help.")


@dataclass(frozen=True)
class Launcher:
    runner: PipelineRunner
    flags: Sequence[str]
    given: argparse.Namespace
    gpu: str | None
    image: str | None

    @classmethod
    def from_flags(cls, flags: Sequence[str], gpu: str | None = None, image: str | None = None) -> "Launcher":
        first = _Parser(add_help=False, allow_abbrev=False)
        first.add_argument("--runner", default="FnApiRunner")
        name = first.parse_known_args(flags)[0].runner
        try:
            # DirectRunner would download Prism.
            runner = create_runner("FnApiRunner" if name.lower() in ("direct", "directrunner") else name)
        except (ValueError, ImportError) as error:
            raise TagbeamError(f"Cannot use --runner {name}: {error}") from None

        # Beam itself only warns of options that it does not know. Importing a runner has registered its own.
        parser = _Parser(add_help=False, allow_abbrev=False, conflict_handler="resolve")
        for group in PipelineOptions.__subclasses__():
            group._add_argparse_args(parser)
        launcher = cls(runner, flags, parser.parse_args(flags), gpu, image)
        given = launcher.given
        if launcher.local and (given.direct_running_mode != "in_memory" or given.direct_num_workers != 1):
            raise TagbeamError("A local job already uses every core in one process. Set how many with --workers.")
        if (gpu or image) and not launcher.on_dataflow:
            raise TagbeamError("--gpu and --image are for --runner DataflowRunner. For a local GPU use --device cuda.")
        if given.dry_run:  # Beam's own, under which the output folder would still be changed
            raise TagbeamError("Use --dry-run, with a hyphen.")
        return launcher

    @property
    def local(self) -> bool:
        return runs_in_process(self.runner)

    @property
    def on_dataflow(self) -> bool:
        return type(self.runner).__name__ == "DataflowRunner"

    def run(self, plan: Plan, watcher: Watcher, say: Callable[[str], None]) -> Summary | None:
        """Wait for the job. None means that it was only described or submitted."""
        # The user's own flags come last, and so win.
        defaults = dataflow_defaults(plan, self.given, self.gpu, self.image) if self.on_dataflow else []
        options = PipelineOptions([*defaults, *self.flags])
        if self.on_dataflow and has_a_process_for_each_core(self.given) and not plan.options.workers:
            plan = replace(plan, options=replace(plan.options, workers=1))  # and so its share of the card
        if self.local:
            logging.getLogger("apache_beam").setLevel(logging.CRITICAL)  # failures are raised as well
        key = uuid.uuid4().hex
        WATCHERS[key] = watcher
        try:
            pipeline = beam.Pipeline(self.runner, options)
            pipeline | (step := RunPlan(plan, key))
            result = pipeline.run()
            if self.on_dataflow:
                if not result.has_job:
                    return None
                say(f"Dataflow job {result.job_id()} is submitted. It goes on if this command is stopped.")
                if self.given.no_wait_until_finish:
                    return None
            result.wait_until_finish()
        except Exception as error:
            if original := _first_cause(error, (KeyboardInterrupt, TagbeamError)):
                raise original from None
            if self.local:
                raise _first_cause(error, (OSError,)) or error from None
            cause = str(error).strip().splitlines()[-1:] or [type(error).__name__]
            raise TagbeamError(
                f"The job failed: {cause[0]}\nFinished files are kept, and the same command resumes."
            ) from None
        finally:
            watcher.stop.set()
            del WATCHERS[key]
        summary = plan.folder.summary()
        step.claim.check()  # or the summary may be another job's
        if summary is None:
            raise TagbeamError("The job ended before it had finished. The same command resumes it.")
        return summary


def _first_cause(error: BaseException | None, kinds: tuple[type[BaseException], ...]) -> BaseException | None:
    """Beam wraps whatever a step raises, even Ctrl-C."""
    if error is None:
        return None
    return _first_cause(error.__context__, kinds) or (error if isinstance(error, kinds) else None)
