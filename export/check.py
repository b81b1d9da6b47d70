"""Compare an exported graph with the PyTorch model that it came from."""

import numpy as np
import pyarrow as pa
import torch

from tagbeam.pipeline.annotators.graph_calls import table_names
from tagbeam.pipeline.system.onnx_sessions import cpu_session
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.model_info import OUTPUTS, TOKENS_ALONE, WORDS_ALONE
from tagbeam.schemas.model_input import Sentences, model_input
from tagbeam.schemas.ragged import offsets_of
from tagbeam.training.network import crf
from tagbeam.training.network.model import as_tensors
from tagbeam.training.network.model_folder import TrainedModel

_TOLERANCE = 2e-3
_HALF_TOLERANCE = 0.2  # the GPU's form runs its LSTMs in float16
_UNUSUAL_WORDS = ["", ".", "Zürich", "1,234.5", "東京", "🙂", "Xqzzy" * 30]


def check_export(serialised: bytes, trained: TrainedModel) -> None:
    """Raise unless the graph's forms for CPU and GPU both give a best path, and its probabilities, as PyTorch does."""
    session, random, known = cpu_session(serialised), np.random.default_rng(0), trained.vocabulary.words
    words = pa.concat_arrays([known.take(random.permutation(len(known))[:300]), pa.array(_UNUSUAL_WORDS)])
    tables, known_tables = table_names(session)
    for lengths in (np.array([1]), np.array([2, 300, *random.integers(1, 40, 60)])):
        sentences = Sentences(words, random.integers(len(words), size=lengths.sum()), offsets_of(lengths))
        inputs, _ = model_input(sentences, trained.vocabulary, 8)
        tensors = as_tensors(inputs, torch.device("cpu"))
        with torch.no_grad():
            transitions = trained.tagger.transitions().double()
            tag_scores = trained.tagger.eval()(tensors).tag_scores.double()
        scores = crf.state_scores(tag_scores, tensors["tokens"] == SEPARATOR)
        best = crf.path_scores(scores, transitions, crf.best_path(scores, transitions)).sum(dim=0)

        in_parts = dict(zip(known_tables, session.run(tables, inputs | {WORDS_ALONE: np.array(True)}), strict=True))
        for form, tolerance in ((in_parts | {TOKENS_ALONE: np.array(True)}, _TOLERANCE), ({}, _HALF_TOLERANCE)):
            tags, *probabilities = map(torch.from_numpy, session.run(OUTPUTS, inputs | form))
            # Paths are compared by score, since rounding may break a tie either way.
            gaps = [best - crf.path_scores(scores, transitions, tags.long()).sum(dim=0)]
            expected = crf.Posterior(scores, transitions).along(tags.long())
            gaps += [found - wanted for found, wanted in zip(probabilities, expected, strict=True)]
            worst = float(torch.cat([gap.flatten() for gap in gaps]).abs().max())
            if not worst <= tolerance:
                raise TagbeamError(
                    f"The ONNX graph and PyTorch disagree by {worst:.3g}, so nothing was written. "
                    "The weights may be damaged, or training may have diverged."
                )
