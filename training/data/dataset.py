"""A run's training and dev data, with the tags and tokenizer that they call for."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import ModelInfo, TokenizerSettings
from tagbeam.schemas.ragged import string_bytes
from tagbeam.schemas.tags import OUTSIDE_TAGS, TagSet, Task, is_prefixed, is_typed
from tagbeam.training.data.corpus import Corpus, check_tag_count
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.tokenizer_fit import fit_tokenizer
from tagbeam.training.data.unspaced_words import with_pieces


@dataclass(frozen=True)
class Dataset:
    train: Corpus
    dev: Corpus
    tag_set: TagSet
    tokenizer: TokenizerSettings

    def digest(self) -> str:
        digest = hashlib.sha256(f"({self.tag_set!r}, {self.tokenizer.digested()})".encode())
        for corpus in (self.train, self.dev):
            for part in (*string_bytes(corpus.tokens), *string_bytes(corpus.tags), corpus.offsets):
                digest.update(part.tobytes())
        return digest.hexdigest()


def load_dataset(
    files: Sequence[Path],
    dev_file: Path | None,
    reader: Reader,
    task: Task | None = None,
    error_tag: str | None = None,
    inherited: ModelInfo | None = None,
    taught: Corpus | None = None,
    tokenizer: TokenizerSettings | None = None,
) -> Dataset:
    """With no dev file, a fixed random tenth of the training sentences is held out.

    `taught` is text that teachers labelled. Unless a tokenizer is given, one is fitted to the files.
    """
    if not files and not taught:
        raise TagbeamError("Training needs at least one labelled file.")
    sources = [reader.read(path) for path in files]
    tokenizer = tokenizer or fit_tokenizer(sources, inherited.tokenizer if inherited else TokenizerSettings())
    parts = [reader.tokenized(source, path, tokenizer) for source, path in zip(sources, files, strict=True)]
    train = Corpus.join([*parts, taught] if taught else parts).cut()
    tag_set = model_tags(train, task, error_tag, inherited.tag_set if inherited else None)
    if dev_file:
        return Dataset(with_pieces(train, tag_set, tokenizer), reader.corpus(dev_file, tokenizer), tag_set, tokenizer)
    if len(train) < 2:
        raise TagbeamError("One sentence is too little to train on: a tenth is held out unless --dev names a file.")
    dev_part, train_part = np.split(np.random.default_rng(0).permutation(len(train)), [max(1, len(train) // 10)])
    train, dev = train.take(np.sort(train_part)), train.take(np.sort(dev_part))
    return Dataset(with_pieces(train, tag_set, tokenizer), dev, tag_set, tokenizer)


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
    labels = tuple(sorted({*written.labels, *old_labels}))
    tag_set = {"spans": TagSet.iobes(labels), "tokens": TagSet("tokens", labels), "errors": written}[written.task]
    check_tag_count(len(tag_set.names))
    return tag_set
