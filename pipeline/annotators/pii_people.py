"""People, for `pii`: the model's, and then guesses, since a name that is missed costs more than a word that is lost."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.annotators.annotator import TaggingAnnotator
from tagbeam.pipeline.annotators.pii_patterns import GUESS
from tagbeam.pipeline.annotators.stand_ins import ACCENT, among, stand_ins
from tagbeam.pipeline.text.splitting import Tokens
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Bools, Floats, Ints, offsets_of, owners, ranges, string_bytes
from tagbeam.schemas.tags import Spans

SURE_OF_NO_NAME = 0.75  # a capitalised word in no span is a guess if the model is less sure than this
_MARGIN = 3  # arrays of flags run on for so many tokens, so that a look past either end finds nothing

TITLES = "mr mrs ms miss mx dr prof professor sir madam dame herr frau mme mlle señor señora sra"
LINKS = "de del della der den di da do dos du la le el al van von ten ter bin ibn"
_LISTS = {
    "title": TITLES,
    "link": LINKS,
    "greeting": "dear hi hello hey thanks regards sincerely cheers named signed",
    "naming": "name surname firstname lastname fullname nickname",
    "copula": "is was 's : ? =",
    "joiner": ", and & or",
    "stop": ". ,",
    "common": (
        "i a an the this that these there it he she we you they my your our his her their me us him them all and or "
        "but not no yes of in on at to for from with by as if so is are was be has have had do can will what who how "
        "why when where please thanks thank team everyone world support customer friend friends folks guys "
        "again also still already now just too very wrong incorrect missing spelled spelt misspelled different "
        "required correct called used given derived taken often sometimes monday tuesday "
        f"wednesday thursday friday saturday sunday {TITLES}"
    ),
}
_VALUES = {name: pa.array(words.split()) for name, words in _LISTS.items()}


class _Kinds:
    """Flags for each token."""

    def __init__(self, words: pa.Array, tokens: Ints) -> None:
        data, offsets = string_bytes(words)
        codes, lower = stand_ins(data), pc.utf8_lower(words)
        odd = offsets_of(~among(codes, f"A-Za-z{ACCENT}'.-"))
        first = np.append(codes, np.uint8(0))[offsets[:-1]]
        is_word = (odd[offsets[1:]] == odd[offsets[:-1]]) & (np.diff(offsets) > 0) & among(first, "A-Za-z")
        bare = pc.if_else(is_word, pc.utf8_rtrim(lower, "."), lower)
        listed = {name: pc.is_in(bare, values).to_numpy(zero_copy_only=False) for name, values in _VALUES.items()}
        capital = is_word & among(first, "A-Z")
        initial = capital & (pc.utf8_length(bare).to_numpy() == 1)
        dotted = pc.ends_with(words, ".").to_numpy(zero_copy_only=False)
        possible = is_word & ~listed["common"] & ~initial & ~dotted
        flags = listed | {"possible": possible, "capital": capital & possible, "initial": initial}
        self._bit = {name: 1 << at for at, name in enumerate(flags)}
        by_word = np.array(list(self._bit.values()), np.int16) @ np.array(list(flags.values()))
        self._flags = np.append(by_word[tokens], np.zeros(_MARGIN, np.int16))

    def where(self, name: str) -> Ints:
        return np.flatnonzero(self._flags & self._bit[name])

    def has(self, places: Ints, *names: str) -> Bools:
        return self._flags[places] & sum(map(self._bit.__getitem__, names)) > 0


class _Names:
    """Which tokens are part of a name, as the evidence is added."""

    def __init__(self, sentences: Sentences, spans: Spans, scores: Floats, is_person: Bools) -> None:
        self._kinds, self._spans = _Kinds(sentences.words, sentences.tokens), spans
        inside, span_of = ranges(spans.starts, spans.ends - spans.starts), owners(spans.ends - spans.starts)
        size = len(sentences.tokens) + _MARGIN
        self._in_span, self._named, self._chance = (
            np.zeros(size, bool),
            np.zeros(size, bool),
            np.zeros(size, np.float32),
        )
        self._in_span[inside], self._named[inside] = True, is_person[span_of]
        self._chance[inside] = (scores * is_person)[span_of]
        self._sentence = np.append(owners(sentences.lengths), np.full(_MARGIN, -1))

    def add_doubts(self, marginals: Floats) -> None:
        unsure = np.flatnonzero((marginals < SURE_OF_NO_NAME) & ~self._in_span[:-_MARGIN])
        self._named[unsure[self._kinds.has(unsure, "capital")]] = True

    def add_introduced(self, row_offsets: Ints) -> None:
        """Ms. X; Dear X; my name is X."""
        kinds = self._kinds
        titles, greetings, namings = map(kinds.where, ("title", "greeting", "naming"))
        namings = namings[kinds.has(namings + 1, "copula")] + 1
        for cues, wanted in ((titles, "capital"), (greetings, "capital"), (namings, "possible")):
            after = cues + 1 + kinds.has(cues + 1, "stop")
            same_row = after < row_offsets[np.searchsorted(row_offsets, cues, "right")]
            self._named[after[kinds.has(after, wanted) & same_row]] = True

    def add_neighbours(self, step: int) -> None:
        """After each name, or before it: a capital, one past an initial or `van`, or the next in a list of names."""
        kinds, named, sentence = self._kinds, self._named, self._sentence
        ends = np.flatnonzero(named)
        ends = ends[~named[ends + step]]
        near, far = ends + step, ends + 2 * step
        opens_sentence = sentence[near - 1] != sentence[near]  # and so would have a capital anyway
        joins = kinds.has(near, "capital") & ~self._in_span[near] & ~opens_sentence & (sentence[near] == sentence[ends])
        reached = kinds.has(far, "capital") & (sentence[far] == sentence[ends])
        bridged = reached & kinds.has(near, "initial", "link") & (named[far] | ~self._in_span[far])
        in_list = named[ends - 2 * step] & kinds.has(ends - step, "joiner") & kinds.has(near, "joiner")
        named[near[joins | bridged]] = named[far[bridged | reached & in_list]] = True

    def scored_spans(self) -> tuple[Spans, Floats]:
        """A guess that touches one of the model's names is part of it. Two of the model's stay two."""
        places = np.flatnonzero(self._named)
        opens = ~self._named[places - 1] | (self._sentence[places - 1] != self._sentence[places])
        opens |= (self._chance[places - 1] > 0) & (self._chance[places] > 0) & np.isin(places, self._spans.starts)
        best = np.maximum.reduceat(self._chance[places], np.flatnonzero(opens))
        spans = Spans(places[opens], places[np.roll(opens, -1)] + 1, np.zeros(len(best), np.int32))
        return spans, np.where(best > 0, best, np.float32(GUESS))


def people(tokens: Tokens, model: TaggingAnnotator) -> tuple[Spans, Floats]:
    sentences = replace(tokens.sentences, row_offsets=tokens.row_offsets)
    prediction = model.predict_unskimmed(sentences)
    spans, scores = model.spans_of(sentences, prediction)
    names = _Names(sentences, spans, scores, spans.labels == model.tag_set.labels.index("PER"))
    names.add_doubts(prediction.marginals)
    names.add_introduced(tokens.row_offsets)
    for step in (1, -1, 1):
        names.add_neighbours(step)
    return names.scored_spans()
