"""Other taggers, Parquet to Parquet: python -m benchmarks.peers PEER MODEL INPUT OUTPUT BATCH

They borrow our reading, tokenizing and writing, so only the tagging differs.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from tagbeam.pipeline.annotators.annotator import TaggingAnnotator
from tagbeam.pipeline.annotators.marker import Marker
from tagbeam.pipeline.system.onnx_sessions import cpu_session, onnxruntime
from tagbeam.pipeline.tables.labeller import Labeller
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.pipeline.text.text_column import as_binary, text_depth
from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.model_input import Sentences, model_input
from tagbeam.schemas.tags import Prediction, TagSet
from tagbeam.training.data.corpus import Corpus

BERT = "dslim/bert-base-NER"


class Peer(TaggingAnnotator):
    def __init__(self, tag_set: TagSet, predict) -> None:
        self.tag_set, self._predict = tag_set, predict

    def predict(self, sentences: Sentences) -> Prediction:
        return self._predict(sentences)


def crf_features(sentences: Sentences):
    """Word, suffix and case, and the neighbouring words; each distinct word's strings are made once."""
    words = sentences.words.to_pylist()
    own = [[f"w={w.lower()}", f"s={w[-3:]}", f"c={w.istitle()}{w.isupper()}{w.isdigit()}"] for w in words]
    before, after = ([[f"{side}{word[0]}", f"{side}{word[2]}"] for word in own] + [[side]] for side in "<>")
    tokens = sentences.tokens.tolist()
    for start, end in pairwise(sentences.offsets.tolist()):
        row = [-1, *tokens[start:end], -1]
        yield [
            before[left] + own[word] + after[right] for left, word, right in zip(row, row[1:], row[2:], strict=False)
        ]


def train_crfsuite(corpus: Corpus, path: Path) -> None:
    import pycrfsuite

    written, tags = corpus.written_tags()
    names = np.array(written.public.names)[written.public.tag(written.spans(tags, corpus.offsets), len(tags))]
    trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": 50}, verbose=False)
    for features, gold in zip(crf_features(corpus.sentences()), np.split(names, corpus.offsets[1:-1]), strict=True):
        trainer.append(features, gold.tolist())
    trainer.train(str(path))


def crfsuite(path: str, batch: int):
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(path)
    number = {name: at for at, name in enumerate(tagger.labels())}

    def predict(sentences: Sentences) -> Prediction:
        tags = np.array([number[tag] for features in crf_features(sentences) for tag in tagger.tag(features)])
        return Prediction(tags, *np.ones((2, len(tags)), np.float32))  # no scores, which spares it their cost

    return Peer(TagSet("spans", tuple(number)), predict)


def bert(name: str, batch: int):
    from tagbeam.training.distill.transformer_teacher import TransformerTeacher

    teacher = TransformerTeacher(name, "auto" if batch > 10_000 else "cpu")
    teacher.batch_pieces = batch
    return teacher


def quantise_bert(name: str, path: Path) -> None:
    """Export to ONNX, fuse the attention, and round the weights to 8 bits, as ONNX Runtime's guide advises."""
    import torch
    import transformers

    onnxruntime()
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    model = transformers.AutoModelForTokenClassification.from_pretrained(name, attn_implementation="eager").eval()
    names, pieces = ["input_ids", "attention_mask"], torch.ones(2, 8, dtype=torch.int64)
    axes = {name: {0: "rows", 1: "pieces"} for name in names}
    heads, width = model.config.num_attention_heads, model.config.hidden_size
    mask, exported = pieces.tril(5), path.with_stem("bert-float")
    torch.onnx.export(model, (pieces, mask), exported, input_names=names, dynamic_axes=axes, dynamo=False)
    optimize_model(str(exported), "bert", heads, width, opt_level=0).save_model_to_file(str(exported))
    quantize_dynamic(exported, path, per_channel=True, reduce_range=True, extra_options={"DefaultTensorType": 1})


def quantised_bert(path: str, batch: int):
    import torch

    teacher, session = bert(BERT, batch), cpu_session(Path(path).read_bytes())
    teacher.logits = lambda padded: torch.from_numpy(session.run(None, {k: v.numpy() for k, v in padded.items()})[0])
    return teacher


def pytorch(folder: str, batch: int):
    import torch

    from tagbeam.training.network import crf
    from tagbeam.training.network.model import as_tensors
    from tagbeam.training.network.model_folder import TrainedModel

    model = TrainedModel.load(Path(folder))

    @torch.inference_mode()
    def predict_part(sentences: Sentences) -> Prediction:
        inputs, lanes = model_input(sentences, model.vocabulary, 256)
        tensors, transitions = as_tensors(inputs, torch.device("cpu")), model.tagger.transitions()
        scores = crf.state_scores(model.tagger(tensors).tag_scores, tensors["tokens"] == SEPARATOR)
        path = crf.best_path(scores, transitions)
        probabilities = [grid.float() for grid in crf.Posterior(scores, transitions).along(path)]
        return Prediction(*(grid.numpy().ravel()[lanes.cells] for grid in (path, *probabilities)))

    def predict(sentences: Sentences) -> Prediction:
        parts = np.array_split(np.arange(len(sentences)), -(-len(sentences) // batch))
        return Prediction.join([predict_part(sentences.take(part)) for part in parts])

    return Peer(model.info.tag_set, predict)


if __name__ == "__main__":
    peer, model, source, output, batch = sys.argv[1:]
    peers = {"crfsuite": crfsuite, "bert": bert, "quantised-bert": quantised_bert, "pytorch": pytorch}
    table = pq.read_table(source)
    depth = text_depth(table["text"].type)
    labeller = Labeller(
        {"ner": Marker(peers[peer](model, int(batch)))}, {"text": ("text", "tokens", "document")[depth]}, TableOptions()
    )
    [spans] = labeller.label([as_binary(table["text"].combine_chunks(), depth)]).columns
    pq.write_table(table.append_column("ner", spans), output, compression="zstd")
