"""The built-in `pii`: people from a model's spans, and all else from patterns over the original text."""

from dataclasses import replace

import numpy as np

from tagbeam.pipeline.annotators import pii_numbers, pii_patterns
from tagbeam.pipeline.annotators.annotator import TaggingAnnotator
from tagbeam.pipeline.annotators.marks import Marks
from tagbeam.pipeline.annotators.passage import Passage
from tagbeam.pipeline.annotators.pii_addresses import addresses
from tagbeam.pipeline.annotators.pii_people import people
from tagbeam.pipeline.annotators.stand_ins import SYMBOL
from tagbeam.schemas.ragged import Floats, Ints, owners, ranges
from tagbeam.schemas.tags import Spans


class PersonalData:
    labels = ("ADDRESS", "CARD", "EMAIL", "IBAN", "IP", "PASSWORD", "PER", "PHONE", "SSN")
    version = 1  # raise it when any text gets other spans from the same model

    def __init__(self, model: TaggingAnnotator, phone_region: str) -> None:
        self._model = model
        # The surest come first, and each sees only what those before it have left.
        self._patterns = (
            pii_patterns.passwords,
            pii_patterns.emails,
            pii_patterns.ibans,
            pii_patterns.ipv6_addresses,
            pii_patterns.ipv4_addresses,
            pii_numbers.cards,
            pii_numbers.social_security_numbers,
            pii_numbers.Phones(phone_region),
            addresses,
            pii_numbers.guessed_phones,
        )

    def find(self, passage: Passage, apart: bool) -> Marks:
        """A name loses the tokens that a pattern has. If marks may overlap: only whole ones, and none to a street."""
        found = passage.fitted(self._by_pattern(passage)).united()
        spans, scores = people(passage.tokens, self._model)
        if len(found):
            words, is_street = passage.words, found.labels == self.labels.index("ADDRESS")
            first, after = words.touched(found) if apart else words.covered(found[~is_street])
            spans, scores = _without(spans, scores, ranges(first, after - first), len(words.tokens))
        named = passage.marks(replace(spans, labels=np.full(len(spans), self.labels.index("PER"))), scores)
        return Marks.join([found, named]).in_order()

    def _by_pattern(self, passage: Passage) -> Marks:
        left, text, hits = bytearray(passage.plain.text), passage.plain.text.decode(), []
        for pattern in self._patterns:
            if found := list(pattern(text)):
                for start, end, _, _ in found:
                    left[start:end] = SYMBOL.encode() * (end - start)
                text = left.decode()
                hits += found
        if not hits:
            return Marks.join([])
        starts, ends, labels, scores = map(np.array, zip(*hits, strict=True))
        return Marks.of(*passage.plain.original(starts, ends), np.searchsorted(self.labels, labels), scores)


def _without(spans: Spans, scores: Floats, taken: Ints, token_count: int) -> tuple[Spans, Floats]:
    """What is left of each span, in one part or several."""
    owner = np.full(token_count, -1)
    owner[ranges(spans.starts, spans.ends - spans.starts)] = owners(spans.ends - spans.starts)
    owner[taken] = -1
    edges = np.flatnonzero(np.diff(owner, prepend=-2, append=-2))
    kept = owner[edges[:-1]] >= 0
    whole = owner[edges[:-1][kept]]
    return Spans(edges[:-1][kept], edges[1:][kept], spans.labels[whole]), scores[whole]
