"""Named entities, parts of speech, chunks and error marks, fast.

Each name is imported on first use, so that labelling never loads torch or Beam and `--help` loads nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from tagbeam.api.files import label_files
    from tagbeam.api.model import Model, Span, load
    from tagbeam.api.training import distill, train
    from tagbeam.export.to_onnx import to_onnx
    from tagbeam.pipeline.beam.transforms import LabelParquet, LabelTables
    from tagbeam.report.uncertain import uncertain
    from tagbeam.schemas.errors import TagbeamError

__all__ = [
    "LabelParquet",
    "LabelTables",
    "Model",
    "Span",
    "TagbeamError",
    "distill",
    "label_files",
    "load",
    "to_onnx",
    "train",
    "uncertain",
]

_HOMES = {
    "LabelParquet": "pipeline.beam.transforms",
    "LabelTables": "pipeline.beam.transforms",
    "Model": "api.model",
    "Span": "api.model",
    "TagbeamError": "schemas.errors",
    "distill": "api.training",
    "label_files": "api.files",
    "load": "api.model",
    "to_onnx": "export.to_onnx",
    "train": "api.training",
    "uncertain": "report.uncertain",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tagbeam' has no attribute {name!r}")
    from tagbeam.schemas.errors import explaining_extras

    with explaining_extras():
        return getattr(importlib.import_module(f"tagbeam.{_HOMES[name]}"), name)
