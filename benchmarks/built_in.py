"""The scores on the built-in models' cards: python -m benchmarks.built_in"""

import numpy as np

import tagbeam
from benchmarks.corpora import corpus_file, f1, paragraphs
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.schemas.ragged import offsets_of
from tagbeam.schemas.tags import TagSet
from tagbeam.training.data.reader import Reader
from tagbeam.training.scoring.evaluation import evaluate
from tagbeam.training.scoring.scores import Counts


def from_gold_tokens(name: str, corpus: str) -> dict[str, float]:
    """F1 for each of the model's labels, and for all of them. For `pos` the latter is the accuracy."""
    model = OnnxModel.load(name, "cpu")
    scores = evaluate(model, Reader().corpus(corpus_file(corpus, "test"), model.tokenizer))
    counts = {label: scores.by_label[label] for label in model.tag_set.labels if label in scores.by_label}
    total = Counts(*np.sum([(c.gold, c.found, c.correct) for c in counts.values()], axis=0).tolist())
    return {"all": total.f_score()} | {label: count.f_score() for label, count in counts.items()}


def from_raw_text(name: str, corpus: str, task: str, tag_column: int) -> float:
    """F1 of labelled character spans, on whole paragraphs."""
    texts = paragraphs(corpus_file(corpus, "test"), tag_column)
    gold = set()
    for row, text in enumerate(texts):
        names, tags = np.unique(text.tags, return_inverse=True)
        tag_set = TagSet(task, tuple(names.tolist()))
        spans = tag_set.spans(tags, offsets_of(np.array([len(tags)])))
        for start, end, label in zip(spans.starts, spans.ends, spans.labels, strict=True):
            gold.add((row, text.tokens[start][0], text.tokens[end - 1][1], tag_set.labels[label]))
    found = tagbeam.load(name).label([text.text for text in texts])
    return f1(gold, {(row, s["start"], s["end"], s["label"]) for row, spans in enumerate(found) for s in spans})


if __name__ == "__main__":
    for corpus in ("conll2003-en", "wikigold", "uner-en-ewt"):
        print("ner", corpus, {label: round(score, 1) for label, score in from_gold_tokens("ner", corpus).items()})
    print(f"ner uner-en-ewt, raw text: {from_raw_text('ner', 'uner-en-ewt', 'spans', 2):.1f}")
    print(f"pos ud-en-ewt: {from_gold_tokens('pos', 'ud-en-ewt')['all']:.2f}")
    print(f"pos ud-en-ewt, raw text: {from_raw_text('pos', 'ud-en-ewt', 'tokens', 3):.2f}")
