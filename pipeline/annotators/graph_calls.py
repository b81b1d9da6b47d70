"""How sentences become runs of a model's graph, for each device and model format."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.annotators.word_tables import WordTables
from tagbeam.pipeline.system.cards import CardFull, CardSession
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.excerpts import Skimming
from tagbeam.schemas.lanes import SEPARATOR, Lanes
from tagbeam.schemas.model_info import (
    INTEREST_OUTPUT,
    OUTPUTS,
    TABLE_INPUT,
    TABLE_OUTPUT,
    TOKENS_ALONE,
    WORDS_ALONE,
    ModelInfo,
)
from tagbeam.schemas.model_input import Sentences, Vocabulary, model_input, word_input, word_numbers
from tagbeam.schemas.ragged import Floats, Ints
from tagbeam.schemas.tags import Prediction

REMEMBERED_BYTES = 256 << 20  # of each model's word tables
_REMEMBERED_NUMBERS = 500_000  # words, in each process that feeds a GPU
_SHORT_SENTENCE = 63
_BYTE_LANES = 384


class Calls(ABC):
    """Cuts sentences into calls of at most `most_tokens` tokens and `most_words` distinct words."""

    most_tokens: int
    most_words: int
    _skimming: Skimming | None = None

    @property
    def batch_tokens(self) -> int:
        return self.most_tokens

    def unskimmed(self) -> "Calls":
        """The same calls, with the same remembered words, but for every token."""
        calls = copy(self)
        calls._skimming = None
        return calls

    def predict(self, sentences: Sentences) -> Prediction:
        if len(sentences) == 0:
            return Prediction.blank(0)
        excess = max(len(sentences.tokens) / self.most_tokens, len(sentences.words) / self.most_words)
        return self._run(sentences) if excess <= 1 or len(sentences) == 1 else self._in_parts(sentences, excess)

    def _in_parts(self, sentences: Sentences, count: float) -> Prediction:
        parts = np.array_split(np.arange(len(sentences)), min(len(sentences), int(np.ceil(count))))
        return Prediction.join([self.predict(sentences.take(part)) for part in parts])

    @abstractmethod
    def _run(self, sentences: Sentences) -> Prediction: ...


def _per_token(grids: list[Any], lanes: Lanes) -> Prediction:
    return Prediction(*(grid.ravel().take(lanes.cells) for grid in grids))


def table_names(session: Any) -> tuple[list[str], list[str]]:
    """The outputs that give the word tables, and the inputs that take them."""
    numbers = range(sum(output.name.startswith(TABLE_OUTPUT.format("")) for output in session.get_outputs()))
    return [TABLE_OUTPUT.format(n) for n in numbers], [TABLE_INPUT.format(n) for n in numbers]


def _skim(
    sentences: Sentences, skimming: Skimming, interest: Floats, read: Callable[[Sentences], Prediction]
) -> Prediction:
    excerpts = skimming.excerpts(sentences, interest)
    if len(excerpts.starts) == 0:
        return Prediction.blank(len(sentences.tokens))
    return excerpts.spread(read(excerpts.of(sentences)), len(sentences.tokens))


class CpuCalls(Calls):
    """Describes only the words that are new, and reads tokens in grids small enough to stay in the cache."""

    most_tokens = 1_000_000
    batch_tokens = 500_000  # larger batches gain little, and share out less evenly between cores

    def __init__(self, session: Any, vocabulary: Vocabulary, info: ModelInfo) -> None:
        self._session, self._skimming = session, info.skimming
        self.lanes = max(32, min(512, 24_000 // len(info.tag_set.names)))
        outputs, self._table_inputs = table_names(session)
        outputs += [INTEREST_OUTPUT] * bool(info.skimming)
        no_tokens = {"tokens": np.zeros((0, 0), np.int32), WORDS_ALONE: np.array(True)}
        self._no_words = word_input(pa.array([""]), vocabulary, 1) | {TOKENS_ALONE: np.array(True)}

        def describe(words: pa.Array) -> list[Floats]:
            if len(words) == 1:  # a single row would take a kernel that rounds differently
                return [table[1:] for table in describe(words.take([0, 0]))]
            return session.run(outputs, word_input(words, vocabulary, _BYTE_LANES) | no_tokens)

        self._words = WordTables(describe, REMEMBERED_BYTES)
        self.most_words = self._words.capacity * 2 // 3

    def _run(self, sentences: Sentences) -> Prediction:
        tables, rows = self._words.find(sentences.words)
        read = partial(self._read, self._no_words | dict(zip(self._table_inputs, tables, strict=False)), rows)
        return _skim(sentences, self._skimming, tables[-1][rows, 0], read) if self._skimming else read(sentences)

    def _read(self, inputs: dict[str, Any], rows: Ints, sentences: Sentences) -> Prediction:
        tokens, found = rows.take(sentences.tokens), Prediction.blank(len(sentences.tokens))
        for chosen in self._by_height(sentences):
            places = sentences.token_indices(chosen)
            lanes = Lanes.pack(sentences.lengths[chosen], max(self.lanes, len(places) // _SHORT_SENTENCE))
            blocks = np.array_split(lanes.grid(tokens[places]), max(1, round(lanes.width / self.lanes)), axis=1)
            outputs = [self._session.run(OUTPUTS, inputs | {"tokens": np.ascontiguousarray(b)}) for b in blocks]
            found.put(places, _per_token([np.hstack(parts) for parts in zip(*outputs, strict=True)], lanes))
        return found

    def _by_height(self, sentences: Sentences) -> list[Ints]:
        """The short sentences, and the long ones. A few share one grid."""
        is_long = (sentences.lengths > _SHORT_SENTENCE) & (len(sentences.tokens) > self.lanes * _SHORT_SENTENCE)
        return [np.flatnonzero(chosen) for chosen in (~is_long, is_long) if chosen.any()]


class FirstFormatCpuCalls(Calls):
    """A graph of model format 1 does everything in one run."""

    most_words = 40_000

    def __init__(self, session: Any, vocabulary: Vocabulary, info: ModelInfo) -> None:
        self._session, self._vocabulary, tag_count = session, vocabulary, len(info.tag_set.names)
        self._lanes = max(32, min(384, 18_000 // tag_count))
        self.most_tokens = int(400_000 / max(1.0, tag_count / 24))

    def _run(self, sentences: Sentences) -> Prediction:
        inputs, lanes = model_input(sentences, self._vocabulary, self._lanes)
        return _per_token(self._session.run(OUTPUTS, inputs | {"stepwise": np.array(True)}), lanes)


class CardCalls(Calls):
    """A step costs the same launches whatever its width, so a call is one grid, as wide as memory allows."""

    LANES, LARGEST = 32_768, 1_500_000

    def __init__(self, session: CardSession, vocabulary: Vocabulary, info: ModelInfo) -> None:
        self._session, self._vocabulary, self._skimming = session, vocabulary, info.skimming
        describe = partial(word_numbers, vocabulary)
        self._words = WordTables(describe, _REMEMBERED_NUMBERS * sum(row.nbytes for row in describe(pa.array([""]))))
        self._token_bytes = 6000 + 100 * len(info.tag_set.names)  # with cuDNN's workspace and the arena's gaps

    @property
    def most_tokens(self) -> int:  # type: ignore[override]
        return max(1, min(self.LARGEST, self._session.call_bytes // self._token_bytes))

    @property
    def most_words(self) -> int:  # type: ignore[override]
        return max(1, self.most_tokens // 8)  # a word's bytes take about as much memory as eight tokens

    def _run(self, sentences: Sentences) -> Prediction:
        tables, rows = self._words.find(sentences.words)
        words = word_input(sentences.words, self._vocabulary, self.LANES, [table.take(rows, 0) for table in tables])

        def read(some: Sentences) -> Prediction:
            lanes = Lanes.pack(some.lengths, self.LANES)
            return _per_token(self._session.run(OUTPUTS, words | {"tokens": lanes.grid(some.tokens)}), lanes)

        try:
            if not self._skimming:
                return read(sentences)
            [interest] = self._session.run([INTEREST_OUTPUT], words | {"tokens": np.full((1, 2), SEPARATOR, np.int32)})
            return _skim(sentences, self._skimming, interest[:-1, 0], read)
        except CardFull:
            if len(sentences) == 1:
                raise TagbeamError("The GPU has no memory left for one sentence. Is something else using it?") from None
        return self._in_parts(sentences, 2)
