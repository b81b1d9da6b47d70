"""Loaded models and the threads that run them."""

import hashlib
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field

from tagbeam.pipeline.annotators.catalogue import locate_model, name_models
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.pipeline.system.hardware import usable_cores
from tagbeam.pipeline.system.onnx_sessions import Device, resolve_device
from tagbeam.pipeline.system.threads import Pool
from tagbeam.pipeline.tables.labeller import Labeller
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import InputKind

# The launcher and a local runner's workers are one process, and share what is loaded.
_loaded: "weakref.WeakValueDictionary[tuple[str, Device], OnnxModel]" = weakref.WeakValueDictionary()
_loading = threading.Lock()


@dataclass(frozen=True)
class ModelFile:
    source: str  # a built-in name, a path or a URI
    digest: str


def _load(source: str, device: Device, expected_digest: str | None = None) -> tuple[ModelFile, OnnxModel]:
    with _loading:
        if expected_digest and (model := _loaded.get((expected_digest, device))):
            return ModelFile(source, expected_digest), model
        serialised = locate_model(source).read()
        digest = hashlib.sha256(serialised).hexdigest()
        if expected_digest not in (None, digest):
            raise TagbeamError(f"The model {source} has changed since the job started.")
        model = _loaded[digest, device] = _loaded.get((digest, device)) or OnnxModel(serialised, source, device)
        return ModelFile(source, digest), model


@dataclass(frozen=True, eq=False)
class LoadedModels:
    files: Mapping[str, ModelFile]  # by the name of the output column
    models: Mapping[str, OnnxModel]
    pool: Pool = field(repr=False)

    @classmethod
    def load(cls, options: TableOptions, files: Mapping[str, ModelFile] | None = None) -> "LoadedModels":
        """Load the options' models or, on a worker, the very files that the launcher saw."""
        device = resolve_device(options.device)
        if files is None:
            found = {name: _load(source, device) for name, source in name_models(options.model_specs).items()}
        else:
            found = {name: _load(file.source, device, file.digest) for name, file in files.items()}
        return cls(
            {name: file for name, (file, _) in found.items()},
            {name: model for name, (_, model) in found.items()},
            Pool(options.workers or usable_cores()),
        )

    @property
    def device(self) -> Device:
        return next(iter(self.models.values())).device

    def labeller(self, kind: InputKind, tags: bool = False, min_score: float = 0.0) -> Labeller:
        return Labeller(self.models, kind, tags, min_score)
