"""The way back, from an exported file to a model that can be fine-tuned or can lend its vectors.

The large tables are read from the graph, where they have their PyTorch names. The rest is in the metadata.
"""

import base64
import json
from pathlib import Path

import numpy as np
import onnx
import safetensors.torch
import torch
from google.protobuf.message import DecodeError

from tagbeam.pipeline.annotators.catalogue import BUILT_IN, locate_model
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import INFO_KEY, PIECES_KEY, TRAINING_KEY, VOCABULARY_KEY
from tagbeam.training.network.model_folder import DESCRIPTION_FILE, TrainedModel

_WIDE_TYPES = {"uint16": np.int32, "float16": np.float32}


def training_metadata(trained: TrainedModel, graph: onnx.GraphProto) -> str:
    in_graph = {tensor.name for tensor in graph.initializer}
    rest = {name: tensor for name, tensor in trained.tagger.state_dict().items() if name not in in_graph}
    notes = {name: trained.notes[name] for name in ("run_id", "licence") if name in trained.notes}
    weights = base64.b64encode(safetensors.torch.save(rest)).decode()
    return json.dumps({"settings": trained.settings, "training": notes, "weights": weights})


def load_trained(model: str | Path) -> TrainedModel:
    """From a built-in name, a model folder or an ONNX file."""
    if Path(model, DESCRIPTION_FILE).is_file() and model not in BUILT_IN:
        return TrainedModel.load(Path(model))
    try:
        exported = onnx.load_from_string(locate_model(model).read())
        metadata = {entry.key: entry.value for entry in exported.metadata_props}
        description = json.loads(metadata[INFO_KEY]) | json.loads(metadata[TRAINING_KEY])
    except (DecodeError, KeyError):
        raise TagbeamError(f"{model} does not hold what training needs. Give its model folder.") from None
    weights = safetensors.torch.load(base64.b64decode(description["weights"]))
    for tensor in exported.graph.initializer:
        if "." in tensor.name:
            values = onnx.numpy_helper.to_array(tensor)
            weights[tensor.name] = torch.from_numpy(np.array(values, _WIDE_TYPES.get(values.dtype.name)))
    return TrainedModel.of(description, weights, metadata[VOCABULARY_KEY], metadata.get(PIECES_KEY, ""), str(model))
