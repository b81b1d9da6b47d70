"""People, for `pii`: the model's, and more, since a name that is missed costs more than a word that is lost."""

from tagbeam.pipeline.annotators.passage import Passage
from tagbeam.schemas.ragged import Floats
from tagbeam.schemas.tags import Spans


def people(passage: Passage, spans: Spans, scores: Floats, person: int) -> tuple[Spans, Floats]:
    return spans[spans.labels == person], scores[spans.labels == person]
