"""The user's own phrases and patterns, ready to match. They are loaded once for each process."""

import hashlib
import threading
import weakref
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.annotators.marks import Marks
from tagbeam.pipeline.annotators.passage import Passage, Words
from tagbeam.pipeline.annotators.phrases import Phrases, with_case, without_case
from tagbeam.pipeline.annotators.rule_files import RuleList
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError

_loaded: "weakref.WeakValueDictionary[tuple[str, ...], Rules]" = weakref.WeakValueDictionary()
_loading = threading.Lock()


class Rules:
    @classmethod
    def load(cls, sources: Sequence[str], digests: Sequence[str] | None = None) -> "Rules":
        """From paths or URIs. With digests, they must be those very files."""
        if digests and (rules := _loaded.get(tuple(digests))):
            return rules
        contents = list(map(_read, sources))
        found = tuple(hashlib.sha256(data).hexdigest() for data in contents)
        for source, digest, expected in zip(sources, found, digests or found, strict=True):
            if digest != expected:
                raise TagbeamError(f"The rules {source} have changed since the job started.")
        with _loading:
            if not (rules := _loaded.get(found)):
                listed = RuleList()
                for source, data in zip(sources, contents, strict=True):
                    listed.read(data, source)
                rules = cls(listed, found).shared()
            return rules

    def shared(self) -> "Rules":
        """The copy that `load` finds for as long as it is held."""
        return _loaded.setdefault(self.digests, self)

    def __init__(self, listed: RuleList, digests: tuple[str, ...]) -> None:
        self.digests, self._expressions = digests, listed.expressions
        labels, ids = pc.dictionary_encode(pa.array(listed.labels, pa.string())), pa.array(listed.ids, pa.string())
        self.labels: tuple[str, ...] = tuple(labels.dictionary.to_pylist())
        self._label_of = labels.indices.to_numpy()
        self.ids: pa.Array | None = ids if ids.null_count < len(ids) else None

        texts, caseless = pa.array(listed.texts, pa.string()), np.array(listed.ignore_case, bool)
        is_phrase = np.ones(len(texts), bool)
        is_phrase[list(listed.expressions)] = False
        self._phrases = [
            (Phrases(texts.filter(chosen), fold), np.flatnonzero(chosen).astype(np.int32))
            for fold, chosen in ((with_case, is_phrase & ~caseless), (without_case, is_phrase & caseless))
            if chosen.any()
        ]

    def find(self, passage: Passage, views: Sequence[Words]) -> Marks:
        """Every match, best first: the most tokens, the earliest, the longest, the first in the file."""
        found = [(*expression.find(passage.text), rule) for rule, expression in self._expressions.items()]
        parts = [replace(Marks.of(starts, ends, 0), rules=np.full(len(starts), rule)) for starts, ends, rule in found]
        for phrases, rules in self._phrases:
            for starts, ends, numbers in map(phrases.find, views):
                parts.append(replace(Marks.of(starts, ends, 0), rules=rules[numbers]))
        marks = _in_order_once(passage.fitted(Marks.join(parts)))
        first, after = passage.words.touched(marks)
        marks = marks[np.argsort(first - after, kind="stable")]
        return replace(marks, labels=self._label_of[marks.rules])


def _in_order_once(marks: Marks) -> Marks:
    """The earliest first, and then the longest. Of the rules that match the same bytes, only the first stays."""
    places = (marks.starts.astype(np.int64) << 32) - marks.ends
    order = np.argsort(places, kind="stable")
    firsts = np.flatnonzero(np.diff(places[order], prepend=places[order[:1]] - 1))
    return replace(marks[order[firsts]], rules=np.minimum.reduceat(marks.rules[order], firsts))


def _read(source: str) -> bytes:
    if not (place := Location.parse(source)).is_file():
        raise TagbeamError(f"There is no file of rules {source!r}.")
    return place.read()
