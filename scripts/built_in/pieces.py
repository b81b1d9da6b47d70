"""Piece vectors: multilingual BERT's input table, narrowed from 768 numbers to those that say most about tags."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import safetensors
import torch
from huggingface_hub import hf_hub_download

from scripts.built_in.narrowing import moments, narrowing, tag_shares
from tagbeam.schemas.pieces import Pieces
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.network.word_features import PieceVectors

_MODEL, _TABLE = "google-bert/bert-base-multilingual-cased", "bert.embeddings.word_embeddings.weight"
_SIZE, _FITTED_SIZE = 96, 40
_SERVED = r"^[\p{Latin}\p{Cyrillic}\p{Arabic}\p{Han}\p{Hiragana}\p{Katakana}\p{Common}\p{Inherited}]+ "


def write_pieces(corpora: Sequence[Corpus], path: Path) -> Path:
    names = Path(hf_hub_download(_MODEL, "vocab.txt")).read_text("utf-8").split("\n")[:-1]
    with safetensors.safe_open(hf_hub_download(_MODEL, "model.safetensors"), "np") as weights:
        table = weights.get_tensor(_TABLE)
    kept = [at for at, name in enumerate(names) if name.isprintable() and not (name[0] == "[" and len(name) > 1)]
    names, table = [names[at] for at in kept], table[kept] - table[kept].mean(axis=0)

    vectors = PieceVectors(torch.from_numpy(np.pad(table, ((1, 0), (0, 0)))), torch.ones(len(table) + 1))
    pieces, parts = Pieces("\n".join([*names, ""])), []
    for words, uses, shares in map(tag_shares, corpora):
        sums = vectors(torch.arange(len(table) + 1), torch.from_numpy(pieces.ids(words)).long())
        parts.append(moments(sums.numpy(), uses, shares))
    values = table @ narrowing(parts, _FITTED_SIZE, _SIZE)
    line = "%s" + " %.3f" * _SIZE + "\n"
    path.write_text("".join(line % (name, *row) for name, row in zip(names, values.tolist(), strict=True)), "utf-8")
    return path


def write_served_pieces(pieces: Path, path: Path) -> Path:
    """Without the scripts that `ner` has no names in. With their pieces it guesses, and is sure of wrong spans."""
    lines = pa.array(pieces.read_text("utf-8").split("\n"))
    path.write_text("\n".join(lines.filter(pc.match_substring_regex(lines, _SERVED)).to_pylist()), "utf-8")
    return path
