"""Word vectors for many languages in one space, which is that of GloVe and spaCy's English vectors, narrowed.

A vector's last numbers say how the word is used in names, by a regression on its own language's corpus where there is
one. They also decide which rare words are worth their room.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.corpora import corpus_file, vectors_file
from benchmarks.names import NAMES
from scripts.built_in.narrowing import moments, narrowing, regression, tag_shares
from scripts.built_in.pretrained import Pretrained, of_spacy_model, unit
from scripts.built_in.translations import word_pairs
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.model_input import normalise
from tagbeam.schemas.ragged import Floats
from tagbeam.schemas.tags import TagSet
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.vectors import read_vectors
from tagbeam.training.network.model_folder import TrainedModel

_ENGLISH_WORDS = 330_000
# Each model's share of the words, and its language's corpora.
_OTHERS = {
    "de_core_news_lg": (65_000, ["germeval2014"]),
    "nl_core_news_md": (40_000, []),
    "fr_core_news_md": (35_000, ["winer-fr"]),
    "es_core_news_md": (35_000, ["ancora-es"]),
    "pt_core_news_md": (35_000, ["uner-pt-bosque"]),
    "sv_core_news_lg": (30_000, ["webnews-sv", "uner-sv-talbanken"]),
    "da_core_news_md": (12_000, ["uner-da-ddt"]),
    "nb_core_news_md": (12_000, ["norne-nb"]),
    "fi_core_news_lg": (50_000, ["turku-ner-fi"]),
    "pl_core_news_md": (25_000, []),
    "hr_core_news_lg": (12_000, ["uner-hr-set"]),
    "ro_core_news_md": (12_000, []),
    "ru_core_news_lg": (70_000, ["wikiner-ru", "factru-ru"]),
    "zh_core_web_md": (70_000, ["uner-zh-gsdsimp"]),
    "ja_core_news_md": (45_000, ["gsd-ner-ja"]),
}
_SIZE, _FITTED_SIZE = 84, 32
_ENGLISH_FAVOUR = 30  # a word is another language's where it is this many times as common there
_TYPES = ("PER", "ORG", "LOC")


def write_words(english_files: list[Path], path: Path) -> Path:
    """In word2vec's binary format, with the English words first."""
    english, corpora = _english(), [_read(file) for file in english_files]
    parts = []
    for words, uses, shares in map(tag_shares, [*corpora, _read(corpus_file("ud-en-ewt", "train"))]):
        places = english.places(words)
        parts.append(moments(english.values[places[places >= 0]], uses[places >= 0], shares[places >= 0]))
    narrow = english.values @ narrowing(parts, _FITTED_SIZE, _SIZE)
    narrow = np.hstack([narrow, _use_in_names(english, corpora)])

    tables = [_chosen(english, narrow, _ENGLISH_WORDS, _ENGLISH_FAVOUR)]
    for name, (count, corpus_names) in _OTHERS.items():
        own = of_spacy_model(name)
        ours, theirs = word_pairs(name[:2], own, english).T
        mapped = _with_ones(own.values) @ regression(_with_ones(own.values[ours]), narrow[theirs])
        mapped[:, :_SIZE] *= narrow[theirs, :_SIZE].std() / mapped[ours, :_SIZE].std()  # a regression shrinks
        if corpus_names:
            mapped[:, _SIZE:] = _use_in_names(own, [_read(corpus_file(corpus, "train")) for corpus in corpus_names])
        tables.append(_chosen(own, mapped, count, 1, tables[0][0]))

    rarity_of: dict[str, float] = {}
    vectors: dict[str, Floats] = {}
    for words, values, rarities in tables:
        for word, row, rarity in zip(words.to_pylist(), values, rarities.tolist(), strict=True):
            if rarity < rarity_of.get(word, np.inf):
                rarity_of[word], vectors[word] = rarity, row
    with path.open("wb") as file:
        file.write(f"{len(vectors)} {tables[0][1].shape[1]}\n".encode())
        file.writelines(f"{word} ".encode() + row.astype("<f4").tobytes() for word, row in vectors.items())
    return path


def with_english_words(model: Path, words: Path, folder: Path) -> Path:
    """A copy of the model without the words that only other languages gave, which are most of its size."""
    trained = TrainedModel.load(model)
    rows = np.append(0, np.sort(trained.vocabulary.ids(read_vectors(words, _ENGLISH_WORDS).words)))
    for name, buffer in trained.tagger.vectors.named_buffers():
        setattr(trained.tagger.vectors, name, buffer if name == "centroids" else buffer[rows])
    trained.vocabulary = replace(trained.vocabulary, words=trained.vocabulary.words.take(rows[1:] - 1))
    folder.mkdir(exist_ok=True)
    trained.save(folder)
    return folder


def _read(file: Path) -> Corpus:
    return Reader().corpus(file, TokenizerSettings())


def _with_ones(values: Floats) -> Floats:
    return np.pad(values, ((0, 0), (0, 1)), constant_values=1)


def _english() -> Pretrained:
    """Both sources' vectors side by side. Where one lacks a word, its half is estimated from the other."""
    sources = Pretrained.read(vectors_file("en")), Pretrained.read("en_core_web_lg")
    words = pa.concat_arrays([source.words for source in sources]).unique()
    words = words.filter(pc.match_substring_regex(words, r"^\S+$"))
    places = np.array([source.places(words) for source in sources])
    order = np.argsort(np.where(places < 0, np.inf, places * [[1], [2]]).min(axis=0), kind="stable")
    words, places = words.take(order), places[:, order]
    halves = [source.values[own] for source, own in zip(sources, places, strict=True)]
    in_both = np.flatnonzero((places >= 0).all(axis=0))[:100_000]
    for half, other, own in zip(halves, halves[::-1], places, strict=True):
        half[own < 0] = unit(other[own < 0] @ regression(other[in_both], half[in_both]))
    return Pretrained(words, np.hstack(halves), sources[1].capitals[places[1]] * (places[1] >= 0))


def _use_in_names(table: Pretrained, corpora: list[Corpus]) -> Floats:
    """How often a word is in a name of each type, is the whole of one, or comes before one; and has a capital."""
    corpus = Corpus.join([NAMES.corpus(corpus, "", "spans") for corpus in corpora])
    tag_set = TagSet.iobes(tuple(sorted(_TYPES)))
    tags = tag_set.tag(corpus.spans(tag_set)[0], len(corpus.tokens))
    inside = tag_set.label_of[tags, None] == np.arange(len(_TYPES))
    alone, before = inside & tag_set.has_prefix("S")[tags, None], np.roll(inside, -1, axis=0) & (tags == 0)[:, None]
    has_capital = pc.not_equal(corpus.tokens, pc.utf8_lower(corpus.tokens)).to_numpy(False)
    has_capital[corpus.offsets[:-1]] &= tags[corpus.offsets[:-1]] > 0

    sentences = corpus.sentences()
    places = table.places(normalise(sentences.words))[sentences.tokens]
    seen, numbers, uses = np.unique(places[places >= 0], return_inverse=True, return_counts=True)
    facts = np.column_stack([inside, alone, 2 * before, has_capital])[places >= 0]
    shares = np.column_stack([np.bincount(numbers, fact) / uses for fact in facts.T])
    inputs = _with_ones(np.column_stack([table.values, table.capitals / 4]))
    return 2 * inputs @ regression(inputs[seen], shares, np.log1p(uses))


def _chosen(
    table: Pretrained, values: Floats, count: int, favour: float, english: pa.Array | None = None
) -> tuple[pa.Array, Floats, Floats]:
    """The common words and the likely names, with their final vectors and their rarity. English ones take no room."""
    ranks = np.arange(1, len(values) + 1)
    in_names = values[:, _SIZE : _SIZE + len(_TYPES)].sum(axis=1) / 2 + np.maximum(table.capitals, 0)
    order = np.argsort(ranks / (0.04 + in_names.clip(0, 1) ** 2), kind="stable")
    is_new = np.ones(len(order)) if english is None else ~pc.is_in(table.words, english).to_numpy(False)[order]
    kept = np.sort(order[np.cumsum(is_new) <= count])
    values = np.column_stack([values[kept], table.capitals[kept], 2 - np.log10(ranks[kept]) / 2])
    return table.words.take(kept), values.astype(np.float32), ranks[kept] / favour
