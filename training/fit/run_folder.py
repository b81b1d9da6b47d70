"""The folder that a run writes. Only what tagbeam wrote there is ever replaced."""

import json
from contextlib import suppress
from pathlib import Path

from tagbeam.pipeline.annotators.catalogue import is_export
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import ONNX_FILE
from tagbeam.training.fit.checkpoint import CHECKPOINT_FILE, read_checkpoint
from tagbeam.training.fit.history import CURVE_FILE, HISTORY_FILE
from tagbeam.training.network.model_folder import DESCRIPTION_FILE, PIECES_FILE, VOCABULARY_FILE, WEIGHTS_FILE

_FILES = (
    DESCRIPTION_FILE,
    CHECKPOINT_FILE,
    ONNX_FILE,
    WEIGHTS_FILE,
    VOCABULARY_FILE,
    PIECES_FILE,
    HISTORY_FILE,
    CURVE_FILE,
)


def check_folder(folder: Path) -> None:
    """A run's first file is its checkpoint, which stays until its description is written. Either marks the rest."""
    if folder.exists() and not folder.is_dir():
        raise TagbeamError(f"{folder} is a file, and --out is a folder.")
    present = [name for name in _FILES if (folder / name).exists()]
    marks = {DESCRIPTION_FILE: _is_description, CHECKPOINT_FILE: _is_checkpoint}
    foreign = [name for name in present if name in marks and not marks[name](folder / name)]
    if not marks.keys() & present:
        foreign = present
    if ONNX_FILE in present and not is_export(Location.parse(folder / ONNX_FILE)):
        foreign.append(ONNX_FILE)
    if foreign:
        raise TagbeamError(
            f"{folder} holds {foreign[0]}, which is not from a tagbeam run or is damaged. "
            "Move it, or choose another --out."
        )


def _is_checkpoint(path: Path) -> bool:
    return read_checkpoint(path) is not None


def _is_description(path: Path) -> bool:
    with suppress(ValueError, KeyError, TypeError, OSError):
        return "run_id" in json.loads(path.read_bytes())["training"]
    return False
