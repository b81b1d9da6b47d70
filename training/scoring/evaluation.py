"""Score an exported model on a corpus, or a file of gold and predicted tags."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagbeam.pipeline.annotators.annotator import Annotator
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Bools, Floats, Ints
from tagbeam.schemas.tags import Prediction, Spans, TagSet, Task
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.reader import Reader
from tagbeam.training.scoring.scores import Scores, are_correct, score_spans


class Gold:
    """A corpus as a model with these tags is asked about it: long sentences are cut, as in labelling."""

    def __init__(self, corpus: Corpus, tag_set: TagSet) -> None:
        self.corpus = corpus
        self.sentences = corpus.cut_sentences()
        self.tag_set = tag_set
        self.spans, self.labels = corpus.spans(tag_set)

    def score(self, tags: Ints) -> Scores:
        return self.score_spans(self.tag_set.spans(tags, self.sentences.offsets))

    def score_spans(self, found: Spans) -> Scores:
        return score_spans(
            self.tag_set.task, self.spans, found, self.labels, self._iob2(found) == self._iob2(self.spans)
        )

    def judge(self, prediction: Prediction) -> tuple[Floats, Bools]:
        """Each predicted span's probability, and whether it is right."""
        found = self.tag_set.spans(prediction.tags, self.sentences.offsets)
        return prediction.probabilities(found), are_correct(found, self.spans)

    def _iob2(self, spans: Spans) -> Ints:
        numbered = TagSet.iobes(tuple(f"{number:04}" for number in range(len(self.labels)))).public
        return numbered.tag(spans, len(self.sentences.tokens))


@dataclass(frozen=True)
class Trial:
    """What a model found in a corpus."""

    gold: Gold
    found: Spans
    probabilities: Floats

    def scores(self) -> Scores:
        return self.gold.score_spans(self.found)


def evaluate(model: Annotator, corpus: Corpus) -> Scores:
    return try_model(model, corpus).scores()


def try_model(model: Annotator, corpus: Corpus) -> Trial:
    gold = Gold(corpus, model.tag_set)
    ours, theirs = model.tag_set, corpus.written_tags(model.tag_set.task)[0]
    known = set(theirs.names) <= set(ours.names) if ours.task == "errors" else set(theirs.labels) & set(ours.labels)
    if theirs.labels and not known:
        raise TagbeamError(
            f"The file's tags ({', '.join(theirs.names[:6])}) are not the model's "
            f"({', '.join(ours.public.names[:6])}). "
            "If the wrong column was read, choose another with --tag-column."
        )
    return Trial(gold, *model.annotate(gold.sentences))


def score_file(path: Path, encoding: str = "utf-8", task: Task | None = None, error_tag: str | None = None) -> Scores:
    """conlleval's input: the last two columns are the gold and the predicted tag."""
    gold, predicted = Reader(encoding).columns(path).tag_pair()
    written, _ = gold.written_tags(task, error_tag)
    tag_set, tags = Corpus.join([gold, predicted]).written_tags(written.task, written.error_tag)
    gold_tags, predicted_tags = np.split(tags, 2)
    spans = [tag_set.spans(column, gold.offsets) for column in (gold_tags, predicted_tags)]
    return score_spans(tag_set.task, spans[0], spans[1], tag_set.labels, gold_tags == predicted_tags)
