"""Trains spaCy on given tokens, in a Python that has spaCy and en_core_web_lg: spacy_learner.py TASK.json RESULT.json

The network is that of en_core_web_lg, with its vectors. The schedule is the one that `spacy init config` writes.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import Doc, DocBin, Span
from thinc.api import NumpyOps, set_current_ops


def save(sentences: list, path: Path) -> str:
    vocabulary, documents = spacy.blank("en").vocab, DocBin()
    for words, spans in sentences:
        document = Doc(vocabulary, words)
        document.ents = [Span(document, *span) for span in spans]
        documents.add(document)
    documents.to_disk(path)
    return str(path)


def main(task_file: str, result_file: str) -> None:
    set_current_ops(NumpyOps(use_blis=False))  # spaCy's BLIS has only a plain kernel for recent AMD CPUs
    task = json.loads(Path(task_file).read_text())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        init_config(lang="en", pipeline=["ner"]).to_disk(folder / "config.cfg")
        overrides = {f"paths.{split}": save(task[split], folder / f"{split}.spacy") for split in ("train", "dev")}
        overrides |= {"paths.vectors": "en_core_web_lg", "components.tok2vec.model.embed.include_static_vectors": True}
        started = time.process_time()
        train(folder / "config.cfg", folder, overrides=overrides)
        seconds, pipeline = time.process_time() - started, spacy.load(folder / "model-best")
    documents = pipeline.pipe(Doc(pipeline.vocab, words) for words, _ in task["test"])
    found = [[(span.start, span.end, span.label_) for span in document.ents] for document in documents]
    Path(result_file).write_text(json.dumps({"seconds": seconds, "spans": found}))


if __name__ == "__main__":
    main(*sys.argv[1:])
