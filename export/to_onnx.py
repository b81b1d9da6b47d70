"""Export a model folder as one ONNX file: `python export/to_onnx.py DIR MODEL.onnx`."""

import sys
from pathlib import Path

from tagbeam.export.check import check_export
from tagbeam.export.graph import build_model
from tagbeam.pipeline.annotators.catalogue import is_export
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.network.model_folder import TrainedModel

_MAX_BYTES = 2**31 - 2**26  # protobuf's limit, less room for the vocabulary


def to_onnx(folder: str | Path, destination: str | Path) -> None:
    """Write the ONNX file, but only once it has been seen to agree with PyTorch."""
    if not str(destination).endswith(".onnx"):
        raise TagbeamError(f"The exported file's name must end in .onnx, and {destination} does not.")
    place = Location.parse(destination)
    if place.is_file() and not is_export(place):
        raise TagbeamError(f"{destination} is not a tagbeam model, or is damaged. Move it, or choose another name.")
    trained = TrainedModel.load(Path(folder))
    if sum(tensor.nbytes for tensor in trained.tagger.state_dict().values()) > _MAX_BYTES:
        raise TagbeamError(f"{folder} is too large for one ONNX file (2 GB). Train again with --max-vectors.")
    serialised = build_model(trained).SerializeToString()
    check_export(serialised, trained)
    place.write(serialised)


if __name__ == "__main__":
    from tagbeam.cli.main import main

    sys.exit(main(["export", *sys.argv[1:]]))
