"""The labelled files that `pos` learns from."""

from pathlib import Path

from scripts.built_in.sentences import CONTRACTIONS, Document, changed, contracting, read, write_tokens

# The training corpus, how often an epoch has it, and the dev corpus.
_CORPORA = {
    "en": ("ud-en-ewt", 4, "ud-en-ewt"),
    "de": ("ud-de-gsd-train", 1, "ud-de-gsd"),
    "fr": ("ud-fr-gsd", 1, "ud-fr-gsd"),
    "pt": ("ud-pt-bosque", 1, "ud-pt-bosque"),
    "nl": ("ud-nl-lassysmall", 2, "ud-nl-lassysmall"),
    "fi": ("ud-fi-tdt", 1, "ud-fi-tdt"),
    "ja": ("ud-ja-gsd", 1, "ud-ja-gsd"),
}
_MOST_TOKENS = 210_000


def treebank(name: str, split: str, most_tokens: int = 0) -> list[Document]:
    """In today's tags. One corpus gives each contraction with the tag `_`, before its parts."""
    return changed(
        read(name, split, "tokens", most_tokens),
        lambda sentence: [(words, "CCONJ" if tag == "CONJ" else tag) for words, tag in sentence if tag != "_"],
    )


def write_pos_files(folder: Path) -> None:
    dev = []
    for language, (name, times, dev_name) in _CORPORA.items():
        documents = treebank(name, "train", _MOST_TOKENS) * times
        if language in CONTRACTIONS:
            documents = changed(documents, contracting(language), every=3)
        write_tokens(documents, folder / f"{name}.tsv", "tokens")
        dev += treebank(dev_name, "dev", 25_000 if language == "en" else 10_000)
    write_tokens(dev, folder / "dev.tsv", "tokens")
