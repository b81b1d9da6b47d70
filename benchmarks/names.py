"""Scoring any tagger alike on people, organisations and places."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from benchmarks.corpora import corpus_file, f1, paragraphs
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.ragged import offsets_of
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.renaming import DROPPED, Renaming

_TYPES = {
    "PER": "PERSON Person person person-* 人名 politician writer scientist musicalartist researcher",
    "ORG": "ORGANIZATION Organization Org organization-[!r]* corporation group organisation politicalparty band "
    "university GPE_ORG 法人名 政治的組織名 その他の組織名",
    "LOC": "GPE FAC LOCATION Location PLACE location location-* building-* country GPE_LOC LocOrg 地名 施設名",
}
THREE_TYPES = [f"{old}={new}" for new, olds in _TYPES.items() for old in (new, *olds.split())] + ["*=O"]
_ONLY_SCORED = ["Facility=LOC", "FACILITY=LOC", "PS=PER", "OG=ORG", "LC=LOC"]
_ONLY_SCORED += ["nam_liv_person*=PER", "nam_org*=ORG", "nam_loc*=LOC", "nam_fac*=LOC"]
NAMES = Renaming(_ONLY_SCORED + THREE_TYPES)

# A name, without a leading "the" or a closing possessive.
BARE_NAME = re.compile(r"(?:[Tt]he\s+)?(.+?)(?:\s?['’]s|(?<=s)\s?['’])?", re.DOTALL)

Place = tuple[int, int, int, str]  # a span's row, its characters there, and its label


@dataclass(frozen=True)
class TestSet:
    """Each row is a document, where the corpus has documents."""

    texts: list[str]
    sentences: list[list[list[str]]]
    tokens: list[list[tuple[int, int]]]  # where each token lies in its row's text
    gold: list[Place]

    @classmethod
    def read(cls, name: str, split: str = "test", task: str = "spans", space: str = " ", every: int = 1) -> "TestSet":
        """The text has a sentence a line, and `space` between tokens. An empty token stands for a space."""
        corpus = Reader().corpus(corpus_file(name, split), TokenizerSettings())
        corpus = corpus.take(np.flatnonzero(corpus.document_numbers % every == 0))
        words, rows = [word or " " for word in corpus.tokens.to_pylist()], corpus.sentences().row_offsets
        tag_set, tags = corpus.written_tags(task)
        spans, test = tag_set.spans(tags, corpus.offsets), cls([], [], [], [])
        for row, (first, end) in enumerate(pairwise(rows)):
            bounds = corpus.offsets[slice(*np.searchsorted(corpus.offsets, [first, end + 1]))]
            spaced = [word + space for word in words[first:end]]
            for stop in bounds[1:]:
                spaced[stop - first - 1] = words[stop - 1] + "\n"
            starts = offsets_of(np.array([len(word) for word in spaced])).tolist()
            test.texts.append("".join(spaced))
            test.sentences.append([words[start:stop] for start, stop in pairwise(bounds)])
            test.tokens.append(
                [(start, start + len(word)) for start, word in zip(starts, words[first:end], strict=False)]
            )
            own = spans[np.arange(*np.searchsorted(spans.starts, [first, end]))]
            for start, stop, label in zip(own.starts - first, own.ends - first, own.labels, strict=True):
                test.gold.append(
                    (row, test.tokens[row][start][0], test.tokens[row][stop - 1][1], tag_set.labels[label])
                )
        return test

    def as_written(self, name: str, split: str = "test") -> "TestSet":
        """With the text of the corpus's `# text` lines, a paragraph a row."""
        written = paragraphs(corpus_file(name, split))
        places = [(row, *token) for row, text in enumerate(written) for token in text.tokens]
        ours = [(row, *token) for row, tokens in enumerate(self.tokens) for token in tokens]
        starts, ends = ({(old[0], old[side]): new for old, new in zip(ours, places, strict=True)} for side in (1, 2))
        gold = [(*starts[row, start][:2], ends[row, end][2], label) for row, start, end, label in self.gold]
        return TestSet(
            ["\n".join(text.text[slice(*line)] for line in text.sentences) for text in written], [], [], gold
        )

    def places(self, rows: Sequence[Sequence[dict]], in_tokens: bool) -> dict[Place, float]:
        """A tagger's spans, each with its score."""
        found = {}
        for row, spans in enumerate(rows):
            for span in spans:
                start, end = span["start"], span["end"]
                if in_tokens:
                    start, end = self.tokens[row][start][0], self.tokens[row][end - 1][1]
                found[row, start, end, span["label"]] = span.get("score", 1.0)
        return found

    def _bare(self, found: dict[Place, float], names: Renaming) -> dict[Place, float]:
        renamed = {label: names.name("", label) for label in {place[3] for place in found}}
        return {
            (row, *BARE_NAME.fullmatch(self.texts[row], start, end).span(1), renamed[label]): score
            for (row, start, end, label), score in found.items()
            if renamed[label] != DROPPED and end > start
        }

    def f1(self, found: dict[Place, float], names: Renaming = NAMES) -> float:
        return f1(set(self._bare(dict.fromkeys(self.gold, 1.0), names)), set(self._bare(found, names)))

    def sure_and_right(self, found: dict[Place, float]) -> list[bool]:
        """For each span scored 0.9 or more, whether it is right."""
        gold = self._bare(dict.fromkeys(self.gold, 1.0), NAMES)
        return [place in gold for place, score in self._bare(found, NAMES).items() if score >= 0.9]
