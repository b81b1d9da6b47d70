"""Models whose labels a student learns from, and the vote between them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tagbeam.pipeline.annotators.annotator import TaggingAnnotator
from tagbeam.pipeline.annotators.catalogue import locate_model
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.pipeline.system.onnx_sessions import Device
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Ints
from tagbeam.schemas.tags import Prediction, Spans, TagSet
from tagbeam.training.data.renaming import DROPPED
from tagbeam.training.data.spacy_models import is_spacy_model
from tagbeam.training.distill.spacy_teacher import SpacyTeacher
from tagbeam.training.distill.transformer_teacher import TransformerTeacher


def load_teacher(model: str | Path, device: Device) -> TaggingAnnotator:
    name = str(model)
    try:
        place = locate_model(model)
    except TagbeamError:
        if name.endswith(".onnx") or (Path(name) / "model.json").exists():
            raise
        return SpacyTeacher(name) if is_spacy_model(name) else TransformerTeacher(name, device)
    return OnnxModel.load(str(place), device)


@dataclass(frozen=True)
class Panel:
    teachers: Sequence[TaggingAnnotator]
    names: Sequence[Mapping[str, str]]  # what the student calls each label of each teacher

    @cached_property
    def tag_set(self) -> TagSet:
        """The tags in which the verdict is written."""
        first = self.teachers[0].tag_set
        if len({teacher.tag_set.task for teacher in self.teachers}) > 1:
            raise TagbeamError("The teachers do different tasks, and a student learns one.")
        labels = tuple(sorted({label for names in self.names for label in names.values()}))
        if first.task == "spans":
            labels = tuple(label for label in labels if label != DROPPED)
        if first.task == "errors" and labels != first.labels and len(labels) == 1:
            raise TagbeamError("--rename does not apply to a teacher of error detection.")
        if first.task == "errors" and len(labels) > 1:
            raise TagbeamError(f"The teachers mark errors with different tags: {', '.join(labels)}.")
        return {"spans": TagSet.iobes(labels).public, "tokens": TagSet("tokens", labels), "errors": first}[first.task]

    def vote(self, predictions: Sequence[Prediction], sentences: Sentences) -> Ints:
        """Tags for the spans that at least half of the teachers with that label find; the surer wins an overlap."""
        scores: dict[tuple[int, int, str], list[float]] = defaultdict(list)
        for teacher, names, prediction in zip(self.teachers, self.names, predictions, strict=True):
            spans, chances = prediction.scored_spans(teacher.tag_set, sentences.offsets)
            columns = (spans.starts, spans.ends, spans.labels, chances)
            for start, end, label, score in zip(*(column.tolist() for column in columns), strict=True):
                scores[start, end, names[teacher.tag_set.labels[label]]].append(score)

        labels = self.tag_set.labels
        voters = {label: sum(label in names.values() for names in self.names) for label in labels}
        taken, kept = np.zeros(len(sentences.tokens), bool), []
        for (start, end, label), votes in sorted(scores.items(), key=lambda item: -sum(item[1])):
            enough = self.tag_set.task == "tokens" or (label != DROPPED and 2 * len(votes) >= voters[label])
            if enough and not taken[start:end].any():
                taken[start:end] = True
                kept.append((start, end, labels.index(label)))
        return self.tag_set.tag(Spans(*np.array(sorted(kept), int).reshape(-1, 3).T), len(taken))
