"""Giving each source's labels the names that a run wants."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import ModelInfo
from tagbeam.schemas.tags import Spans, TagSet, Task
from tagbeam.training.data.corpus import Corpus

DROPPED = "O"


@dataclass(frozen=True)
class _Rule:
    source: str
    old: str
    new: str


class Renaming:
    """Rules of the form `[SOURCE:]OLD=NEW`, where SOURCE and OLD may have wildcards. The first that fits decides.

    >>> renaming = Renaming(["news.*:GPE=ORG", "GPE=LOC", "person-*=PER"])
    >>> [renaming.name("data/news.tsv", "GPE"), renaming.name("a", "GPE"), renaming.name("a", "person-actor")]
    ['ORG', 'LOC', 'PER']
    """

    def __init__(self, rules: Sequence[str] | str = ()) -> None:
        self._rules: dict[_Rule, str] = {}
        for written in [rules] if isinstance(rules, str) else rules:
            left, _, new = written.rpartition("=")
            source, _, old = left.rpartition(":")
            if not old.strip() or not new.strip():
                raise TagbeamError(f"--rename takes OLD=NEW or SOURCE:OLD=NEW, as in GPE=LOC, and not {written!r}.")
            self._rules[_Rule(source.strip(), old.strip(), new.strip())] = written
        self._met: set[_Rule] = set()

    def name(self, source: str, label: str, general: bool = True) -> str:
        """Without `general`, only the rules that name a source count."""
        fitting = [
            rule
            for rule in self._rules
            if fnmatchcase(label, rule.old)
            and (rule.source == source or PurePath(source).match(rule.source) if rule.source else general)
        ]
        self._met.update(fitting)
        return fitting[0].new if fitting else label

    def corpus(self, corpus: Corpus, source: str, task: Task | None) -> Corpus:
        if not self._rules:
            return corpus
        written, tags = corpus.written_tags(task)
        if written.task != "spans":
            return replace(corpus, tags=pa.array([self.name(source, tag) for tag in written.names]).take(tags))
        names = [self.name(source, label) for label in written.labels]
        tag_set = TagSet.iobes(tuple(sorted(set(names) - {DROPPED}))).public
        numbers = np.array([-1 if name == DROPPED else tag_set.labels.index(name) for name in names], int)
        spans = written.spans(tags, corpus.offsets)
        spans = Spans(spans.starts, spans.ends, numbers[spans.labels])
        return replace(corpus, tags=pa.array(tag_set.names).take(tag_set.tag(spans[spans.labels >= 0], len(tags))))

    def model(self, info: ModelInfo, source: str) -> ModelInfo:
        """The model that is to be fine-tuned, with its tags in their old places under their new names."""
        old = info.tag_set
        new = {label: self.name(source, label, general=False) for label in old.labels}
        names = [
            name if number < 0 else name.removesuffix(old.labels[number]) + new[old.labels[number]]
            for name, number in zip(old.names, old.label_of, strict=True)
        ]
        context = info.context and replace(info.context, parts=tuple(new[label] for label in info.context.parts))
        return replace(info, tag_set=replace(old, names=tuple(names)), context=context)

    def check_all_met(self) -> None:
        for rule, written in self._rules.items():
            if rule not in self._met:
                raise TagbeamError(f"--rename {written} fits no label of any source. `tagbeam check` lists a file's.")
