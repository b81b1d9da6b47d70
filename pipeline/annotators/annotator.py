"""What the labeller, the teachers and the benchmarks' peers have in common."""

from abc import ABC, abstractmethod

from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Floats
from tagbeam.schemas.tags import Prediction, Spans, TagSet

BATCH_TOKENS = 400_000


class Annotator(ABC):
    """Tokens in, scored spans out. Safe to call from many threads."""

    tag_set: TagSet
    tokenizer = TokenizerSettings()
    digest: str  # changes whenever its answers could

    @property
    def batch_tokens(self) -> int:
        """About how many tokens a call should get."""
        return BATCH_TOKENS

    @abstractmethod
    def annotate(self, sentences: Sentences) -> tuple[Spans, Floats]:
        """The spans, and the probability of each."""


class TaggingAnnotator(Annotator):
    """One that finds its spans by giving each token a tag."""

    @abstractmethod
    def predict(self, sentences: Sentences) -> Prediction: ...

    def predict_unskimmed(self, sentences: Sentences) -> Prediction:
        """For callers to whom a missed span costs more than time."""
        return self.predict(sentences)

    def annotate(self, sentences: Sentences) -> tuple[Spans, Floats]:
        return self.spans_of(sentences, self.predict(sentences))

    def spans_of(self, sentences: Sentences, prediction: Prediction) -> tuple[Spans, Floats]:
        return prediction.scored_spans(self.tag_set, sentences.offsets)
