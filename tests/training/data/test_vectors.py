import gzip
import lzma
import struct

import numpy as np
import pytest

from tagbeam import TagbeamError
from tagbeam.training.data.vectors import read_vectors


def word2vec(rows, end=b"\n"):
    return b"%d 2\n" % len(rows) + b"".join(word + b" " + struct.pack("<2f", *values) + end for word, *values in rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", b"the 0.5 -1\n. . . 0.1 0.2\nthe 9 9\nOslo 1e-1 0\n"),
        ("fasttext.vec", b"\xef\xbb\xbf3 2\r\nthe 0.5 -1 \r\n. . . 0.1 0.2 \r\n\r\nOslo .1 0"),
        ("cut-word.vec", b"4 2\nthe 0.5 -1\nna\xc3 1 1\n. . . 0.1 0.2\nOslo 0.1 0\n"),
        ("tabs.txt.xz", lzma.compress(b"the\t0.5\t-1\n. . .\t0.1\t0.2\nOslo\t0.1\t0\n")),
    ],
)
def test_vectors(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    vectors = read_vectors(tmp_path / name)
    assert vectors.words.to_pylist() == ["the", ". . .", "Oslo"]
    np.testing.assert_allclose(vectors.codes * vectors.scales[:, None], [[0.5, -1], [0.1, 0.2], [0.1, 0]], atol=0.005)


@pytest.mark.parametrize("line", ["c 1", "c 1 x", "c 1 nan"])
def test_faulty_vectors(tmp_path, line):
    (tmp_path / "v.txt").write_text(f"a 1 2\nb 1 2\n{line}\nd 1 2\n")
    with pytest.raises(TagbeamError, match="line 3: expected a word and 2 numbers"):
        read_vectors(tmp_path / "v.txt")


@pytest.mark.parametrize("end", [b"\n", b""])
def test_binary_word2vec(tmp_path, end):
    values = np.random.default_rng(0).normal(size=(9000, 2))
    words = [b"na\xc3", *(f"é{number}".encode() for number in range(8999))]
    content = word2vec([(word, *row) for word, row in zip(words, values, strict=True)], end)
    (tmp_path / "v.bin.gz").write_bytes(gzip.compress(content))
    vectors = read_vectors(tmp_path / "v.bin.gz")
    assert vectors.words.to_pylist() == [word.decode() for word in words[1:]]
    np.testing.assert_allclose(vectors.codes * vectors.scales[:, None], values[1:], atol=0.02)
    assert len(read_vectors(tmp_path / "v.bin.gz", limit=10).words) == 9


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (word2vec([(b"a", 1, 2), (b"b", 3, 4)])[:-4], "cut short"),
        ("".join(f"é{number} 1 2\n" for number in range(9)).encode("latin-1"), "not UTF-8"),
        ("a 1 2\n".encode("utf-16"), "UTF-16"),
        (struct.pack("<2i", 793712314, 12), "whole fastText model"),
    ],
)
def test_files_that_cannot_be_used(tmp_path, content, message):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(TagbeamError, match=message):
        read_vectors(tmp_path / "v")


def test_a_name_that_is_neither_a_file_nor_a_model():
    with pytest.raises(TagbeamError, match="no vectors file json, and no spaCy model"):
        read_vectors("json")


def test_a_spacy_model(tmp_path):
    model = pytest.importorskip("spacy").blank("en")
    model.to_disk(tmp_path)
    with pytest.raises(TagbeamError, match="has no word vectors"):
        read_vectors(tmp_path)
    for word, vector in {"the": [0.5, -1], "Oslo": [0.1, 0], **{"\ufffd" * n: [1, 1] for n in range(1, 9)}}.items():
        model.vocab.set_vector(word, np.array(vector, np.float32))
    model.to_disk(tmp_path)
    vectors = read_vectors(tmp_path)
    assert vectors.words.to_pylist() == ["the", "Oslo"]
    np.testing.assert_allclose(vectors.codes * vectors.scales[:, None], [[0.5, -1], [0.1, 0]], atol=0.005)
