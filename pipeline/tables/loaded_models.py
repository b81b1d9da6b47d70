"""A job's models, with the threads and processes that run them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tagbeam.pipeline.annotators.catalogue import name_models
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.pipeline.system.hardware import usable_cores
from tagbeam.pipeline.system.onnx_sessions import Device
from tagbeam.pipeline.system.processes import Processes
from tagbeam.pipeline.system.threads import Pool
from tagbeam.pipeline.tables.labeller import Labeller
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.schemas.output import InputKind


@dataclass(frozen=True)
class ModelFile:
    source: str  # a built-in name, a path or a URI
    digest: str


def card_share(options: TableOptions) -> float:
    """A process that is given some of the machine's cores takes as much of each card."""
    return min(1.0, options.workers / usable_cores()) if options.workers else 1.0


@dataclass(frozen=True, eq=False)
class LoadedModels:
    files: Mapping[str, ModelFile]  # by the name of the output column
    models: Mapping[str, OnnxModel]
    pool: Pool = field(repr=False)
    _processes: Processes = field(default_factory=Processes, repr=False)

    @classmethod
    def load(cls, options: TableOptions, files: Mapping[str, ModelFile] | None = None) -> "LoadedModels":
        """Load the options' models or, on a worker, the very files that the launcher saw."""
        sources = {name: file.source for name, file in files.items()} if files else name_models(options.model_specs)
        models = {
            name: OnnxModel.load(source, options.device, files[name].digest if files else None, card_share(options))
            for name, source in sources.items()
        }
        return cls(
            {name: ModelFile(sources[name], model.digest) for name, model in models.items()},
            models,
            Pool(options.workers or usable_cores()),
        )

    @property
    def device(self) -> Device:
        return next(iter(self.models.values())).device

    def labeller(self, kind: InputKind, tags: bool = False, min_score: float = 0.0) -> Labeller:
        # On a CPU the graph is most of the work, and runs without the GIL. With a GPU, the rest is all that is left.
        processes = self._processes if self.device == "cuda" and self.pool.workers > 1 else None
        return Labeller(self.models, kind, tags, min_score, processes)
