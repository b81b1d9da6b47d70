"""What is in labelled files, and what looks wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text.sentence_rules import MAX_SENTENCE_TOKENS
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Ints, first_flags
from tagbeam.schemas.tags import Task, is_prefixed
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.dataset import model_tags
from tagbeam.training.data.tag_spelling import is_number

_RARE = 5
_LISTED = 10
_LONG_ENOUGH = 5  # shorter sentences, such as "Thanks .", repeat by chance


class CorpusFacts:
    def __init__(self, corpus: Corpus, task: Task | None = None, error_tag: str | None = None) -> None:
        self.corpus, self._given_task = corpus, task
        self.tag_set, self.tags = corpus.written_tags(task, error_tag)
        self.spans = self.tag_set.spans(self.tags, corpus.offsets)
        counts = np.bincount(self.spans.labels, minlength=len(self.tag_set.labels)).tolist()
        self.label_counts = Counter(dict(zip(self.tag_set.labels, counts, strict=True)))

    @property
    def scheme(self) -> str:
        if self.tag_set.task != "spans":
            return "one tag a token"
        prefixes = {name[0] for name in self.tag_set.names if is_prefixed(name)}
        if not prefixes & set("BESLU"):
            return "IO" if prefixes else "no prefixes"
        # A few stray tags do not change the scheme.
        if self.tag_set.has_prefix("ES")[self.tags[self.spans.ends - 1]].mean() > 0.5:
            return "BILOU" if prefixes & set("LU") else "IOBES"
        return "IOB2" if self.tag_set.has_prefix("B")[self.tags[self.spans.starts]].mean() >= 0.5 else "IOB1"

    def illegal_tokens(self) -> Ints:
        """The tokens whose tags break the scheme."""
        starts, lasts, scheme = self.spans.starts, self.spans.ends - 1, self.scheme
        opens = self.tag_set.has_prefix("BS")[self.tags[starts]]
        if scheme in ("IOBES", "BILOU"):
            return np.union1d(starts[~opens], lasts[~self.tag_set.has_prefix("ES")[self.tags[lasts]]])
        if scheme == "IOB1":
            same_label = self.tag_set.label_of[self.tags[starts - 1]] == self.spans.labels
            return starts[opens & ~(same_label & ~first_flags(self.corpus.offsets)[starts])]
        return starts[~opens] if scheme == "IOB2" else starts[:0]

    def sentence_texts(self) -> pa.Array:
        offsets = self.corpus.offsets
        joined = pc.binary_join(pa.ListArray.from_arrays(offsets.astype(np.int32), self.corpus.tokens), " ")
        return joined.filter(np.diff(offsets) >= _LONG_ENOUGH)

    def description(self) -> Iterator[str]:
        corpus = self.corpus
        size = f"{len(corpus):,} sentences, {len(corpus.tokens):,} tokens"
        yield f"{size}; task: {self.tag_set.task}; scheme: {self.scheme}"
        yield ", ".join(f"{label} {count:,}" for label, count in self.label_counts.most_common())

    def problems(self) -> Iterator[str]:
        corpus, illegal, starts = self.corpus, self.illegal_tokens(), first_flags(self.corpus.offsets)
        if len(illegal):
            listed = "".join(
                f"\n    line {corpus.lines[at]}: {corpus.tags[at]} on {corpus.tokens[at].as_py()!r}, "
                f"after {'the start' if starts[at] else corpus.tags[at - 1]}"
                for at in illegal[:_LISTED].tolist()
            )
            yield f"{len(illegal):,} tags are illegal in {self.scheme}; each is read as the edge of a span:{listed}"
        for label in [label for label, count in self.label_counts.items() if count < _RARE][:_LISTED]:
            first = self.spans.starts[self.spans.labels == self.tag_set.labels.index(label)][0]
            yield f"{label} is rare: {self.label_counts[label]} in all, the first on line {corpus.lines[first]}."
        if long := int(np.sum(np.diff(corpus.offsets) > MAX_SENTENCE_TOKENS)):
            yield f"{long:,} sentences have over {MAX_SENTENCE_TOKENS} tokens. Are blank lines missing?"
        yield from self._signs_of_misreading()

    def _signs_of_misreading(self) -> Iterator[str]:
        corpus, labels = self.corpus, self.tag_set.labels
        try:
            model_tags(corpus, self._given_task, self.tag_set.error_tag)
        except TagbeamError as refusal:
            yield str(refusal)
        if self.tag_set.task != "errors" and labels and all(map(is_number, labels)):
            yield "The labels are numbers. Name them with --tag-names, or choose another column with --tag-column."
        spellings = defaultdict(list)
        for label in labels:
            spellings["".join(label.casefold().replace("_", " ").split())].append(label)
        for alike in [alike for alike in spellings.values() if len(alike) > 1][:_LISTED]:
            yield f"{' and '.join(map(repr, alike))} look alike, and are different labels."
        wordless = pc.sum(pc.match_substring_regex(corpus.tokens, r"^\d*$| .* ")).as_py()
        if 2 * wordless > len(corpus.tokens):
            yield f"{wordless:,} of the tokens are numbers, empty or several words. Are the words in another column?"
        if len(corpus) >= _LONG_ENOUGH and len(corpus) == len(corpus.tokens):
            yield "Every sentence is one token. Does a blank line follow every line?"
        if len(corpus) == 1 and pc.sum(pc.equal(corpus.tokens, ".")).as_py() > 2:
            yield "The file is one sentence with several full stops. Are blank lines missing?"

    def against(self, train: "CorpusFacts") -> Iterator[str]:
        if unseen := [label for label in self.tag_set.labels if label not in train.tag_set.labels]:
            yield f"The training data has no {', '.join(unseen)}."
        texts = self.sentence_texts()
        if shared := pc.sum(pc.is_in(texts, train.sentence_texts())).as_py():
            yield (
                f"{shared:,} of its {len(texts):,} sentences of {_LONG_ENOUGH} or more tokens "
                f"({shared / len(texts):.1%}) overlap with the training data, which flatters scores."
            )
