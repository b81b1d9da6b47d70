"""A run's training and dev data, with the tags and tokenizer that they call for."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import ModelInfo, TokenizerSettings
from tagbeam.schemas.ragged import Bools, Ints, string_bytes
from tagbeam.schemas.tags import OUTSIDE_TAGS, TagSet, Task, is_prefixed, is_typed
from tagbeam.training.data.corpus import Corpus, check_tag_count
from tagbeam.training.data.reader import Reader, Source
from tagbeam.training.data.renaming import DROPPED, Renaming
from tagbeam.training.data.tokenizer_fit import fit_tokenizer
from tagbeam.training.data.unspaced_words import with_pieces


@dataclass(frozen=True)
class Dataset:
    train: Corpus
    dev: Corpus
    tag_set: TagSet
    tokenizer: TokenizerSettings
    unmarked: Bools | None = None  # [training sentences, labels]: those that a sentence's source never uses
    sources: Ints | None = None  # each training sentence's file

    def unmarked_in_dev(self) -> Bools:
        return _unmarked(self.dev, self.tag_set)

    def digest(self) -> str:
        digest = hashlib.sha256(f"({self.tag_set!r}, {self.tokenizer.digested()})".encode())
        for corpus in (self.train, self.dev):
            for part in (*string_bytes(corpus.tokens), *string_bytes(corpus.tags), corpus.offsets):
                digest.update(part.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class DataOptions:
    reader: Reader
    renaming: Renaming = field(default_factory=Renaming)
    task: Task | None = None
    error_tag: str | None = None
    inherited: ModelInfo | None = None
    tokenizer: TokenizerSettings | None = None  # without one, it is fitted to the files


def load_dataset(
    files: Sequence[Path], dev_file: Path | None, options: DataOptions, taught: Corpus | None = None
) -> Dataset:
    """`taught` is text that teachers labelled. With no dev file, a fixed random tenth of the sentences is held out."""
    if not files and not taught:
        raise TagbeamError("Training needs at least one labelled file.")
    reader, inherited = options.reader, options.inherited
    sources = [reader.read(path) for path in files]
    tokenizer = options.tokenizer or fit_tokenizer(sources, inherited.tokenizer if inherited else TokenizerSettings())

    def renamed(source: Source, path: Path) -> Corpus:
        return options.renaming.corpus(reader.tokenized(source, path, tokenizer), str(path), options.task)

    parts = [part.cut() for part in [*map(renamed, sources, files), *[taught] * bool(taught)] if part]
    train, dev = Corpus.join(parts), renamed(reader.read(dev_file), dev_file) if dev_file else None
    options.renaming.check_all_met()
    tag_set = model_tags(train, options.task, options.error_tag, inherited.tag_set if inherited else None)
    unmarked = np.array([_unmarked(part, tag_set) for part in parts])
    source_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    kept = np.arange(len(train))
    if dev is None:
        if len(train) < 2:
            raise TagbeamError("One sentence is too little to train on: a tenth is held out unless --dev names a file.")
        held_out, kept = map(np.sort, np.split(np.random.default_rng(0).permutation(kept), [max(1, len(kept) // 10)]))
        dev = train.take(held_out)
    parts = [with_pieces(train.take(kept[source_of[kept] == at]), tag_set, tokenizer) for at in range(len(parts))]
    source_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    unmarked = unmarked[source_of]
    return Dataset(Corpus.join(parts), dev, tag_set, tokenizer, unmarked if unmarked.any() else None, source_of)


def _unmarked(source: Corpus, tag_set: TagSet) -> Bools:
    """A source with no spans at all is there to show what is none."""
    used = source.written_tags("spans")[0].labels if tag_set.task == "spans" else ()
    return np.array([bool(used) and label not in used for label in tag_set.labels])


def model_tags(train: Corpus, task: Task | None, error_tag: str | None, inherited: TagSet | None = None) -> TagSet:
    """The tags that a model of this corpus predicts. Fine-tuning on the same task keeps the old ones too."""
    written, _ = train.written_tags("errors" if error_tag else task, error_tag)
    shown = ", ".join(written.names[:10])
    if written.task == "errors" and (len(written.names) != 2 or written.error_tag not in written.names):
        raise TagbeamError(f"Error detection needs two tags, one of them the error tag, and the data has: {shown}.")
    if len(written.names) < 2 or not written.labels:
        raise TagbeamError(f"There is nothing to learn from the tags {shown}. Choose another column with --tag-column.")
    [(commonest, _)] = train.tag_counts().most_common(1)
    typed = [name for name in written.names if is_typed(name)]
    if (
        not task
        and commonest not in OUTSIDE_TAGS
        and not is_prefixed(commonest)
        and 2 * len(typed) >= len(written.names)
    ):
        raise TagbeamError(
            f"Tags such as {typed[0]} mark spans, but the commonest tag is {commonest!r} and not the letter O. "
            "Change it to O, or pass --task tokens."
        )
    old_labels = inherited.labels if inherited and inherited.task == written.task else ()
    labels = tuple(sorted({*written.labels, *set(old_labels) - {DROPPED}}))
    tag_set = {"spans": TagSet.iobes(labels), "tokens": TagSet("tokens", labels), "errors": written}[written.task]
    check_tag_count(len(tag_set.names))
    return tag_set
