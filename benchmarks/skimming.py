"""What skimming costs on test sets, as written and in lower case: python -m benchmarks.skimming"""

from dataclasses import replace
from unittest.mock import patch

import pyarrow.compute as pc

from benchmarks.accuracy import RUNS, model_file
from benchmarks.corpora import corpus_file
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.terminal import table
from tagbeam.training.data.reader import Reader
from tagbeam.training.scoring.evaluation import evaluate

CHECKED = ("conll2003-en-1", "conll2003-en-fast", "conll2002-nl", "germeval2014", "conll2000")


def row(name: str, source: str, corpus_name: str) -> list[str]:
    model, written = OnnxModel.load(source, "cpu"), Reader().read(corpus_file(corpus_name, "test"))
    skimming = model.calls._skimming
    cells = [name, str(skimming.reach if skimming else "reads all")]
    for corpus in (written, replace(written, tokens=pc.utf8_lower(written.tokens))):
        with patch.object(model.calls, "_skimming", None):
            whole = evaluate(model, corpus).headline
        cells += [f"{whole:.2f}", f"{evaluate(model, corpus).headline - whole:+.2f}"]
    return cells


if __name__ == "__main__":
    rows = [
        row("ner", "ner", "uner-en-ewt"),
        *(row(name, str(model_file(name)), RUNS[name].corpus) for name in CHECKED),
    ]
    print(table([["", "reach", "F1", "skimming", "lower case", "skimming"], *rows]))
