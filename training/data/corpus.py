"""Labelled sentences, whatever file they came from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text.sentence_rules import cut_long_sentences
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Ints, offsets_of, ranges
from tagbeam.schemas.tags import MAX_TAGS, Spans, TagSet, Task, guess_task


@dataclass(frozen=True)
class Corpus:
    """Tokens and their tags, as written in the file."""

    tokens: pa.Array
    tags: pa.Array
    lines: Ints  # each token's line or row in its file, from 1
    offsets: Ints  # each sentence's first token, then the end
    documents: Ints | None = None  # each sentence's, in rising order; without them each sentence stands alone

    @classmethod
    def join(cls, parts: Sequence["Corpus"]) -> "Corpus":
        firsts = offsets_of(np.array([part.document_numbers.max(initial=-1) + 1 for part in parts]))
        return cls(
            pa.concat_arrays([part.tokens for part in parts]),
            pa.concat_arrays([part.tags for part in parts]),
            np.concatenate([part.lines for part in parts]),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.document_numbers + first for part, first in zip(parts, firsts, strict=False)]),
        )

    @property
    def document_numbers(self) -> Ints:
        return np.arange(len(self)) if self.documents is None else self.documents

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, chosen: Ints) -> "Corpus":
        lengths = np.diff(self.offsets)[chosen]
        tokens = ranges(self.offsets[chosen], lengths)
        columns = self.tokens.take(tokens), self.tags.take(tokens), self.lines[tokens]
        return Corpus(*columns, offsets_of(lengths), self.document_numbers[chosen])

    def sentences(self) -> Sentences:
        """With a row for each document."""
        starts_row = np.diff(self.document_numbers, prepend=-1, append=-1) != 0
        return replace(Sentences.encode(self.tokens, self.offsets), row_offsets=self.offsets[starts_row])

    def cut_sentences(self) -> Sentences:
        """With long sentences cut as labelling cuts them."""
        whole = self.sentences()
        return replace(whole, offsets=cut_long_sentences(whole.words, whole.tokens, self.offsets))

    def cut(self) -> "Corpus":
        offsets = self.cut_sentences().offsets
        whole = np.searchsorted(self.offsets, offsets[:-1], side="right") - 1
        return replace(self, offsets=offsets, documents=self.document_numbers[whole])

    def tag_counts(self) -> Counter[str]:
        return Counter({row["values"]: row["counts"] for row in self.tags.value_counts().to_pylist()})

    def written_tags(self, task: Task | None = None, error_tag: str | None = None) -> tuple[TagSet, Ints]:
        """The file's own tags and each token's index among them. The task and the error tag are guessed if absent."""
        counts = self.tag_counts()
        check_tag_count(len(counts))
        task = task or guess_task(counts)
        if task == "errors":
            error_tag = error_tag or counts.most_common()[-1][0]
        tag_set = TagSet(task, tuple(sorted(counts)), error_tag if task == "errors" else None)
        return tag_set, pc.index_in(self.tags, pa.array(tag_set.names)).to_numpy()

    def spans(self, model_tags: TagSet) -> tuple[Spans, tuple[str, ...]]:
        """The gold spans and their label names: the model's labels first, then those that it lacks."""
        written, tags = self.written_tags(model_tags.task, model_tags.error_tag)
        spans = written.spans(tags, self.offsets)
        labels = (*model_tags.labels, *(label for label in written.labels if label not in model_tags.labels))
        renumbered = np.array([labels.index(label) for label in written.labels], np.int32)
        return Spans(spans.starts, spans.ends, renumbered[spans.labels]), labels


def check_tag_count(count: int) -> None:
    if count > MAX_TAGS:
        raise TagbeamError(
            f"The data needs {count:,} different tags, and the limit is {MAX_TAGS:,}. "
            "If the wrong column was read, choose another with --tag-column."
        )
