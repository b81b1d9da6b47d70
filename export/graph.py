"""The whole network as one ONNX graph, which runs at once or in two halves."""

import json

import numpy as np
import onnx
import pyarrow as pa

from tagbeam.export.builder import BOOL, FLOAT, INT32, Axes, Builder, Kind
from tagbeam.export.crf_graph import decode_stepwise
from tagbeam.export.crf_wide_graph import decode_wide
from tagbeam.export.from_onnx import training_metadata
from tagbeam.export.token_graph import TokenNetwork
from tagbeam.export.word_graph import WordNetwork
from tagbeam.schemas.affixes import AFFIX_COUNT
from tagbeam.schemas.model_info import (
    INFO_KEY,
    INTEREST_OUTPUT,
    OUTPUTS,
    PIECES_KEY,
    TABLE_INPUT,
    TABLE_OUTPUT,
    TOKENS_ALONE,
    TRAINING_KEY,
    VOCABULARY_KEY,
    WORDS_ALONE,
)
from tagbeam.schemas.model_input import word_input
from tagbeam.schemas.pieces import MOST_PIECES
from tagbeam.training.network.model_folder import TrainedModel

_GRID = ["time", "lanes"]
_INPUTS: dict[str, tuple[int, Axes]] = {
    "word_ids": (INT32, ["words"]),
    "piece_ids": (INT32, ["used_pieces"]),
    "pieces": (INT32, [MOST_PIECES, "words"]),
    "affixes": (INT32, [AFFIX_COUNT, "words"]),
    "bytes": (INT32, ["byte_time", "byte_lanes"]),
    "first_bytes": (INT32, ["words"]),
    "last_bytes": (INT32, ["words"]),
    "tokens": (INT32, _GRID),
}
_OUTPUT_TYPES = (INT32, FLOAT, FLOAT)


def build_model(trained: TrainedModel) -> onnx.ModelProto:
    graph, weights = Builder(), {name: tensor.numpy() for name, tensor in trained.tagger.state_dict().items()}
    transitions = trained.tagger.transitions().detach().numpy()
    words = WordNetwork(graph, weights)
    tokens = TokenNetwork(graph, weights, words.lstm("lstm"))
    widths = dict(enumerate(tokens.table_widths))

    # An input that is also a constant is optional.
    switches = [graph.constant(False, name) for name in (WORDS_ALONE, TOKENS_ALONE)]
    known = {graph.constant(np.zeros((0, size), np.float32), TABLE_INPUT.format(n)): size for n, size in widths.items()}
    no_tables = [graph.constant(np.zeros((0, size), np.float32)) for size in widths.values()]
    no_tags = [graph.constant(np.zeros((0, 0), kind)) for kind in (np.int32, np.float32, np.float32)]
    no_interest = [graph.constant(np.zeros((0, 1), np.float32))] * bool(trained.info.skimming)
    word_outputs = {TABLE_OUTPUT.format(number): size for number, size in widths.items()}
    word_outputs |= dict.fromkeys([INTEREST_OUTPUT] * len(no_interest), 1)
    kinds: list[Kind] = [(kind, 2) for kind in (*_OUTPUT_TYPES, *[FLOAT] * len(word_outputs))]

    def whole() -> list[str]:
        features = words.features(stepwise=False)
        scores = tokens.at_once(tokens.tables(features))
        return [*decode_wide(graph, scores, "tokens", transitions), *no_tables, *words.interest(features)]

    def words_alone() -> list[str]:
        features = words.features(stepwise=True)
        return [*no_tags, *tokens.tables(features), *words.interest(features)]

    def tokens_alone() -> list[str]:
        return [*decode_stepwise(graph, tokens.stepwise(list(known)), "tokens", transitions), *no_tables, *no_interest]

    values = graph.choose(
        TOKENS_ALONE, tokens_alone, lambda: graph.choose(WORDS_ALONE, words_alone, whole, kinds), kinds
    )

    needed = {*word_input(pa.array([""]), trained.vocabulary, 1), "tokens"}
    inputs = {name: kind for name, kind in _INPUTS.items() if name in needed}
    inputs |= dict.fromkeys(switches, (BOOL, ()))
    inputs |= {name: (FLOAT, [f"{name}_rows", size]) for name, size in known.items()}
    declared: dict[str, tuple[int, Axes]] = {
        name: (kind, ["tag_time", "tag_lanes"]) for name, kind in zip(OUTPUTS, _OUTPUT_TYPES, strict=True)
    }
    declared |= {name: (FLOAT, [f"{name}_rows", size]) for name, size in word_outputs.items()}
    model = graph.model(inputs, {name: (value, *declared[name]) for name, value in zip(declared, values, strict=True)})
    metadata = {INFO_KEY: json.dumps(trained.info.to_json()), VOCABULARY_KEY: trained.vocabulary.to_text()}
    metadata[TRAINING_KEY] = training_metadata(trained, model.graph)
    if trained.vocabulary.pieces:
        metadata[PIECES_KEY] = trained.vocabulary.pieces.text
    onnx.helper.set_model_props(model, metadata)
    return model
