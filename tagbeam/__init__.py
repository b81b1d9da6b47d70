"""Named entities, parts of speech, chunks and error marks, fast.

Each name is imported on first use, so that labelling never loads torch or Beam and `--help` loads nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from tagbeam.export.to_onnx import to_onnx
    from tagbeam.labelling import Model, Span, load
    from tagbeam.learning import distill, train
    from tagbeam.pipeline.beam_transforms import LabelParquet, LabelTables
    from tagbeam.schemas.errors import TagbeamError

__all__ = ["LabelParquet", "LabelTables", "Model", "Span", "TagbeamError", "distill", "load", "to_onnx", "train"]

_HOMES = {
    "LabelParquet": "pipeline.beam_transforms",
    "LabelTables": "pipeline.beam_transforms",
    "Model": "labelling",
    "Span": "labelling",
    "TagbeamError": "schemas.errors",
    "distill": "learning",
    "load": "labelling",
    "to_onnx": "export.to_onnx",
    "train": "learning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tagbeam' has no attribute {name!r}")
    from tagbeam.schemas.errors import explaining_extras

    with explaining_extras():
        return getattr(importlib.import_module(f"tagbeam.{_HOMES[name]}"), name)
