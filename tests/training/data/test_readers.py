"""Labelled files and word vectors, as people save them."""

import contextlib
import doctest
import gzip
import importlib
import itertools
import json
import re

import numpy as np
import pytest
from helpers import toy_texts, write_parquet
from hypothesis import given
from hypothesis import strategies as st

from tagbeam import TagbeamError
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.tokenizer_fit import fit_tokenizer
from tagbeam.training.data.vectors import read_vectors


def sentences(corpus):
    pairs = [f"{word}/{tag}" for word, tag in zip(corpus.tokens.to_pylist(), corpus.tags.to_pylist(), strict=True)]
    return [pairs[start:end] for start, end in itertools.pairwise(corpus.offsets)]


def spans(corpus):
    tag_set, tags = corpus.written_tags()
    found = tag_set.spans(tags, corpus.offsets)
    return tag_set.task, [
        (a, b, tag_set.labels[c]) for a, b, c in zip(found.starts, found.ends, found.labels, strict=True)
    ]


CLEAN = "#oslo B-LOC\n# O\n\nAna B-PER\nleft O\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(" ", "\t").replace("\n\n", "\n\t\n"),
        CLEAN.replace(" ", "\t").replace("Ana\t", "Ana "),
        CLEAN.replace(" ", "   ").replace("\n", " \n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
        "-DOCSTART- O\n\n" + CLEAN.replace("\n\n", "\n-DOCSTART- -X- O\n") + "\n\n\n",
        "token label\n" + CLEAN,
        "-DOCSTART CONFIG FEATURES orth\n-DOCSTART FILE a/1\n" + CLEAN,
        "## columns: CHAR\tTAG\n## s1\t<#oslo:LOC> #\n" + CLEAN.replace(" ", "\t"),
        "B-LOC #oslo\nO #\n\nB-PER Ana\nO left\n",
        re.sub(r"(\S+) (\S+)", r'"\1"\t"\2"', CLEAN),
        re.sub(r"(\S+) (\S+)", r"\1 \2 checked", CLEAN),
        "# sent_id = 1\n# a free comment\n" + CLEAN,
        "#\tsource\t[date]\n1\t#oslo\tB-LOC\tO\n2\t#\tO\tO\n\n1\tAna\tB-PER\tO\t\n2\tleft\tO\tO\n",
    ],
)
def test_spellings_of_one_file(read, content):
    assert sentences(read(content)) == [["#oslo/B-LOC", "#/O"], ["Ana/B-PER", "left/O"]]


@pytest.mark.parametrize("name", ["columns", "offset_units", "sentence_ids", "tag_spelling"])
def test_worked_examples(name):
    result = doctest.testmod(importlib.import_module(f"tagbeam.training.data.{name}"))
    assert result.attempted and not result.failed


def test_conllu(read):
    rows = [("1-2", "del", "_", "_"), ("1", "de", "ADP", "IN"), ("2", "el", "DET", "DT"), ("2.1", "x", "X", "X")]
    content = "# text = del\n" + "".join(f"{n}\t{form}\tlemma\t{u}\t{x}" + "\t_" * 5 + "\n" for n, form, u, x in rows)
    assert sentences(read(content)) == [["de/ADP", "el/DET"]]
    assert sentences(read(content, tag_column="xpos")) == [["de/IN", "el/DT"]]


def test_the_tag_column_is_announced_and_can_be_chosen(read):
    said = []
    assert sentences(read("Ana NNP B-PER\n", say=said.append)) == [["Ana/B-PER"]]
    assert "column 3 of 3" in said[0]
    assert sentences(read("Ana NNP B-PER\n", tag_column=2)) == [["Ana/NNP"]]


def test_a_spreadsheets_quotes(read):
    assert sentences(read('""""\tX\n"1,5"\tY\n')) == [['"/X', "1,5/Y"]]
    assert sentences(read('"\tX\n"a"\tY\n')) == [['"/X', '"a"/Y']]


def test_tokens_with_spaces(read):
    assert sentences(read("10 000\tNUM\n\tX\nb\tX\n")) == [["10 000/NUM", "/X", "b/X"]]
    assert sentences(read("10\u00a0000 NUM\n")) == [["10\u00a0000/NUM"]]


@pytest.mark.parametrize(
    "tags",
    ["I-A I-A O I-B I-A", "B-A I-A O B-B B-A", "B-A E-A O S-B S-A", "B-A L-A O U-B U-A", "A A _ B2 A", "A A O B2 A"],
)
def test_schemes_give_the_same_spans(read, tags):
    task, found = spans(read("".join(f"w {tag}\n" for tag in (tags + " O O O").split())))
    assert (task, [(a, b, label[0]) for a, b, label in found]) == ("spans", [(0, 2, "A"), (3, 4, "B"), (4, 5, "A")])


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-PER B-PER I-PER", ("spans", [(0, 1, "PER"), (1, 3, "PER")])),
        ("I-PER B-PER", ("spans", [(0, 1, "PER"), (1, 2, "PER")])),
        ("PER _ _ ORG ORG", ("spans", [(0, 1, "PER"), (3, 5, "ORG")])),
        ("B-creative-work O", ("spans", [(0, 1, "creative-work")])),
        ("-LRB- NN NN VB", ("tokens", [(0, 1, "-LRB-"), (1, 2, "NN"), (2, 3, "NN"), (3, 4, "VB")])),
        ("c i i c c", ("errors", [(1, 2, "i"), (2, 3, "i")])),
        ("+ - +", ("errors", [(1, 2, "-")])),
    ],
)
def test_tasks(read, tags, expected):
    assert spans(read("".join(f"w {tag}\n" for tag in tags.split()))) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a O\nb O\nJosé B-PER\n".encode("latin-1"), "line 3: this is not utf-8 text.*--encoding"),
        ("a x O\nb O\nc x O\n", "file.txt, line 2: expected 3 columns"),
        ("a O\n#oslo\nc O\n", "line 2: expected 2 columns"),
        ("a\tO\nb\t\nc\tO\n", "line 2"),
        ("Just\nwords\n", "one column"),
        ("\n\n", "no tokens"),
    ],
)
def test_faults_name_their_place(read, content, message):
    with pytest.raises(TagbeamError, match=message):
        read(content)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_other_encodings_and_compression(read, encoding):
    assert sentences(read(gzip.compress("José B-PER\n".encode(encoding)), "a.gz", encoding=encoding)) == [
        ["José/B-PER"]
    ]


def test_too_many_tags_are_refused(read):
    with pytest.raises(TagbeamError, match="limit is 1,000"):
        read("".join(f"w t{number}\n" for number in range(1001))).written_tags()


TEXT = "🙂 Ana Berg left. Hi"


@pytest.mark.parametrize(
    "spans",
    [
        {"spans": [{"start": 2, "end": 10, "label": "PER"}], "tokens": [{"text": "x", "start": 0, "end": 1}]},
        {"label": [[2, 11, "PER"]]},
        {"label": [[2.0, "10", "PER"]]},
        {"entities": [{"start_offset": 1, "end_offset": 10, "label": "PER"}]},
        {"label": [{"start": 2, "end": 10, "text": "Ana Berg", "labels": ["PER"]}]},
    ],
)
def test_character_spans(read, spans):
    record = {"text": TEXT, **spans}
    expected = [["🙂/O", "Ana/B-PER", "Berg/I-PER", "left/O", "./O"], ["Hi/O"]]
    assert sentences(read(json.dumps(record) + "\n\n", "a.jsonl")) == expected
    assert sentences(read(json.dumps([record], indent=2), "a.json")) == expected


def test_spans_that_miss_boundaries_are_counted(read):
    said, record = [], {"text": TEXT, "spans": [[2, 8, "PER"], [6, 10, "LOC"], [11, 19, "X"]]}
    corpus = read(json.dumps(record), "a.jsonl", say=said.append)
    assert sentences(corpus) == [["🙂/O", "Ana/B-PER", "Berg/I-PER", "left/B-X", "./I-X", "Hi/I-X"]]
    assert "1 of 3 spans miss" in said[0]
    assert "1 overlap" in said[0]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('{"text": "a", "spans": [[0, 1, "X"]]}\n{"text": ', "line 2: this is not JSON"),
        ('{"text": "a", "spans": [[0, 5, "X"]]}', "line 1: the span 0-5"),
        ('{"body": "a", "spans": [[0, 1, "X"]]}', "--column"),
        ('{"text": "🙂 ab c", "spans": [{"start": 1, "end": 3, "text": "ab", "label": "X"}]}', "No way of counting"),
        ('{"text": "a"}', "no spans"),
    ],
)
def test_faulty_annotations(read, lines, message):
    with pytest.raises(TagbeamError, match=message):
        read(lines, "a.jsonl")


@pytest.mark.parametrize("model", ["ner", "pos"])
def test_our_own_output_reads_back(cli, tmp_path, model):
    cli(
        "label",
        write_parquet(tmp_path / "in.parquet", {"text": toy_texts(30)}),
        tmp_path / "out",
        "-m",
        model,
        "--row-id",
    )
    assert json.loads(cli("evaluate", model, tmp_path / "out", "--json").out)["f1"] == 100


fragments = st.sampled_from([*'\n\n\t #1-.[]{}":,', "a", "O", "B-X", "0.5", "-DOCSTART-", '"text"', '"spans"', "é"])
values = st.recursive(st.none() | st.integers(-1, 9) | st.text("a X", max_size=6), st.lists, max_leaves=8)
records = st.fixed_dictionaries({"text": values | st.just("a b, c. D"), "spans": values}).map(json.dumps)


@given(st.binary(max_size=30) | (st.lists(fragments, max_size=40).map("".join) | records).map(str.encode))
def test_any_file_is_read_or_explained(tmp_path, read, content):
    for name in ("a.txt", "a.jsonl", "a.gz", "a.parquet"):
        with contextlib.suppress(TagbeamError):
            corpus = read(content, name)
            assert len(corpus.tokens) == len(corpus.tags) == corpus.offsets[-1] > 0
        with contextlib.suppress(TagbeamError):
            assert np.isfinite(read_vectors(tmp_path / name).scales).all()


# Sentences and tokens in train, dev and test, as the corpora's README gives them, and the task.
CORPORA = {
    "conll2003-en": ("spans", (14041, 203621), (3250, 51362), (3453, 46435)),
    "conll2000": ("spans", (8936, 211727), None, (2012, 47377)),
    "conll2002-es": ("spans", (8323, 264715), (1915, 52923), (1517, 51533)),
    "conll2002-nl": ("spans", (15806, 202644), (2895, 37687), (5195, 68875)),
    "germeval2014": ("spans", (24000, 452813), (2200, 41652), (5100, 96491)),
    "germeval2014-nested": ("spans", None, (2200, 41653), (5100, 96499)),
    "fce": ("errors", (28731, 452833), (2222, 34599), (2720, 41477)),
    "bc5cdr-chem": ("spans", (4560, 118170), (4581, 117453), (4797, 124750)),
    "ud-fi-tdt": ("tokens", (12217, 162621), (1364, 18290), (1555, 21041)),
    "udt-es": ("tokens", (14138, 375180), (1569, 40950), (300, 8295)),
    "udt-de": ("tokens", (14118, 264906), (800, 12215), (1000, 16339)),
    "ud-es-gsd": ("tokens", None, (1400, 37154), (427, 12002)),
    "ud-de-gsd": ("tokens", None, (799, 12480), (977, 16499)),
    "ud-en-ewt": ("tokens", (12544, 204577), (2001, 25147), (2077, 25094)),
    "uner-en-ewt": ("spans", (12543, 204579), (2001, 25149), (2077, 25097)),
    "wnut17": ("spans", (3394, 62730), (1009, 15733), (1287, 23394)),
    "btc": ("spans", (6338, 99933), (1001, 15027), (2001, 35428)),
    "wikigold": ("spans", None, None, (1696, 39007)),
    "kpwr-pl": ("spans", None, None, (4323, 75696)),
    "klue-ko": ("spans", None, (5000, 285929), None),
}


@pytest.mark.parametrize("name", CORPORA)
def test_real_corpora(data, name):
    task, *sizes = CORPORA[name]
    for split, size in zip(("train", "dev", "test"), sizes, strict=True):
        if size:
            corpus = Reader().read(next((data / "data" / name).glob(f"{split}.*")))
            assert (len(corpus), len(corpus.tokens), corpus.written_tags()[0].task) == (*size, task)


def test_the_tokenizer_is_fitted_to_the_corpus(data):
    def fitted(name):
        return fit_tokenizer([Reader().read(next((data / "data" / name).glob("dev.*")))], TokenizerSettings())

    assert fitted("ud-en-ewt").split_hyphens
    assert not fitted("conll2003-en").split_hyphens
    assert fitted("bc5cdr-chem").split_numbers
