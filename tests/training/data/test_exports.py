"""One small corpus as annotation tools, data frames and spreadsheets export it."""

import io
import itertools
import json
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagbeam import TagbeamError
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.training.data.reader import Reader

TEXTS = ['Zoë Lind, who said "NA", left Oslo.', "We like it.", "San Remo won."]
SPANS = [[[0, 8, "PER"], [30, 34, "LOC"]], [], [[0, 8, "LOC"]]]
WORDS = [["Zoë", "Lind", ",", "who", "said", '"', "NA", '"', ",", "left", "Oslo", "."], ["We", "like", "it", "."]]
WORDS += [["San", "Remo", "won", "."]]
TAGS = [["B-PER", "I-PER", *"O" * 8, "B-LOC", "O"], [*"OOOO"], ["B-LOC", "I-LOC", "O", "O"]]
NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
NUMBERS = [[NAMES.index(tag) for tag in tags] for tags in TAGS]
PAIRS = list(zip(TEXTS, SPANS, strict=True))
ROWS = [(at, *pair) for at in range(3) for pair in zip(WORDS[at], TAGS[at], strict=True)]


def parts(corpus):
    edges = list(itertools.pairwise(corpus.offsets))
    return [[column[start:end].to_pylist() for start, end in edges] for column in (corpus.tokens, corpus.tags)]


def names(corpus):
    tag_set, tags = corpus.written_tags("spans")
    found, words = tag_set.spans(tags, corpus.offsets), corpus.tokens.to_pylist()
    return [
        f"{' '.join(words[a:b])}/{tag_set.labels[c]}"
        for a, b, c in zip(found.starts, found.ends, found.labels, strict=True)
    ]


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def regions(text, spans):
    return [{"start": start, "end": end, "text": text[start:end], "labels": [label]} for start, end, label in spans]


def annotation(text, spans, **more):
    results = [{"type": "labels", "from_name": "ner", "value": region} for region in regions(text, spans)]
    return {"result": [*results, {"type": "choices", "from_name": "tone", "value": {"choices": ["Dry"]}}], **more}


def label_studio_tasks():
    wrong = [[0, 2, "ORG"]]
    tasks = [
        {
            "data": {"body": text, "page": 3},
            "predictions": [annotation(text, wrong)],
            "annotations": [
                annotation(text, spans, updated_at="2026-02"),
                annotation(text, wrong, updated_at="2026-01"),
                annotation(text, wrong, updated_at="2026-03", was_cancelled=True),
            ],
        }
        for text, spans in PAIRS
    ]
    return [*tasks, {"data": {"body": "Not yet in Rome."}, "annotations": []}]


def label_studio_rows():
    rows = [
        {"id": at, "text": text, "annotator": 1, "annotation_id": at} | ({"ner": regions(text, spans)} if spans else {})
        for at, (text, spans) in enumerate(PAIRS)
    ]
    return [*rows, {"id": 9, "text": "Not yet in Rome.", "annotator": None, "annotation_id": None}]


def prodigy_answers():
    def span(start, end, label, **more):
        return {"start": start, "end": end, "label": label, **more}

    for text, spans in PAIRS:
        yield {"text": text, "spans": [span(0, 2, "ORG")], "answer": "reject"}
        yield {"text": text, "spans": [span(0, 2, "ORG", answer="reject")], "answer": "accept"}
        yield from ({"text": text, "spans": [span(*one)], "answer": "accept"} for one in spans)
    yield {"text": "Not about Rome.", "answer": "ignore"}


def webanno():
    lines = [
        "#FORMAT=WebAnno TSV 3.3",
        "#T_SP=a.POS|coarseValue",
        "#T_SP=a.NamedEntity|identifier|value",
        "#T_RL=a.R|x",
    ]
    for sentence, (words, tags) in enumerate(zip(WORDS, TAGS, strict=True), 1):
        lines += ["", f"#Text={' '.join(words)}"]
        for at, (word, tag) in enumerate(zip(words, tags, strict=True)):
            cell = "_" if tag == "O" else tag[2:] + f"[{sentence}]" * (at < 2)
            lines.append(f"{sentence}-{at + 1}\t0-0\t{word}\tX\t*\t{cell}\t_\t")
    return "\n".join(lines)


def frame(*columns):
    return pd.DataFrame(ROWS, columns=list(columns))


def kaggle():
    table = frame("Sentence #", "Word", "Tag").assign(POS="X")[["Sentence #", "Word", "POS", "Tag"]]
    return table.assign(**{"Sentence #": ("Sentence: " + table["Sentence #"].astype(str)).drop_duplicates()})


def typed(line, between="\n"):
    return between.join("".join(line.format(*row) + "\n" for row in ROWS if row[0] == at) for at in range(3))


EXPORTS = {
    "doccano.jsonl": jsonl({"id": 1, "text": text, "label": spans, "Comments": []} for text, spans in PAIRS),
    "old-doccano.jsonl": jsonl({"data": text, "label": spans} for text, spans in PAIRS),
    "pretty.json": "".join(json.dumps({"text": text, "spans": spans}, indent=1) for text, spans in PAIRS),
    "label-studio.json": json.dumps(label_studio_tasks(), indent=1),
    "label-studio-min.json": json.dumps(label_studio_rows()),
    "label-studio.csv": pd.DataFrame(label_studio_rows()).to_csv(index=False),
    "label-studio.tsv": pd.DataFrame(label_studio_rows()).to_csv(index=False, sep="\t"),
    "label-studio.conll": "-DOCSTART- -X- O\n" + typed("{1} -X- _ {2}"),
    "prodigy.jsonl": jsonl(prodigy_answers()),
    "spacy.json": json.dumps([[text, {"entities": spans}] for text, spans in PAIRS]),
    "spacy.jsonl": jsonl([text, {"entities": spans}] for text, spans in PAIRS),
    "spacy.py": f"TRAIN_DATA = {[(text, {'entities': list(map(tuple, spans))}) for text, spans in PAIRS]}\n",
    "annotator.json": json.dumps({"classes": [], "annotations": [None, *([t, {"entities": s}] for t, s in PAIRS)]}),
    "frame.csv": pd.DataFrame({"text": TEXTS, "spans": SPANS}).to_csv(),
    "hugging-face.jsonl": jsonl({"tokens": w, "pos": w, "ner_tags": t} for w, t in zip(WORDS, TAGS, strict=True)),
    "lists.csv": pd.DataFrame({"tokens": WORDS, "ner_tags": TAGS}).to_csv(index=False),
    "inception.tsv": webanno(),
    "kaggle.csv": kaggle().to_csv(index=False),
    "kaggle.tsv": kaggle().to_csv(index=False, sep="\t"),
    "excel.csv": "sep=;\n" + kaggle().assign(**{"": ""}).to_csv(index=False, sep=";") + ";;;;\n",
    "indexed.csv": frame("sentence_id", "words", "labels").to_csv(),
    "indexed.tsv": frame("sentence_id", "words", "labels").to_csv(sep="\t"),
    "all-quoted.csv": frame("id", "token", "NER")[["token", "NER", "id"]].to_csv(index=False, quoting=1),
    "no-header.csv": frame(*"abc").to_csv(index=False, header=False),
    "no-header.tsv": typed("{0}\t{1}\t{2}", ""),
    "any-names.csv": frame("Beitrag", "Wort", "Etikett").to_csv(index=False, sep=";"),
    "named-ids.tsv": typed("post-{0}\t{1}\t{2}\t", ""),
    "a-sentence-a-row.csv": pd.DataFrame({"text": map(" ".join, WORDS), "tags": map(",".join, TAGS)}).to_csv(),
    "by-column.json": pd.DataFrame({"tokens": WORDS, "tags": TAGS}).to_json(),
    "wrapped.json": json.dumps({"examples": [{"text": text, "spans": spans} for text, spans in PAIRS]}),
    "tags-first.tsv": typed("{2}\t{1}\tx"),
    "vocabulary-ids.csv": frame("sent", "word", "tag").assign(word_id=[len(row[1]) for row in ROWS]).to_csv(),
    "spaces.txt": typed("{0} {1} {2}", ""),
    "rows.jsonl": frame("sent_id", "word", "tag").to_json(orient="records", lines=True),
    "typed.tsv": "sentence\ttoken\ttag\n" + typed("{0}\t{1}\t{2}", ""),
    "typed.csv": "word, tag\n" + typed("{1}, {2}").replace('"', '""""'),
    "commented.tsv": "word\tlemma\ttag\n# sent_id = 1\n" + typed("{1}\t{1}\t{2}"),
    "german.tsv": "Wort\tEtikett\n" + typed("{1}\t{2}"),
    "lower-case.conll": typed("{1} {2}").replace(" O\n", " o\n").replace(" B-", " b-").replace(" I-", " i-"),
    "suffixes.conll": "\n".join(
        "".join(f"{word} {'-'.join(tag.split('-')[::-1])} x\n" for at, word, tag in ROWS if at == n) for n in range(3)
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_however_they_were_saved(read, name):
    content, archive = EXPORTS[name], io.BytesIO()
    windows = content.replace("\n", "\r\n")
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr(name, content)
    for corpus in (
        read(content, name),
        read(content.rstrip("\n"), "renamed.txt"),
        read("\ufeff" + windows + "\r\n\r\n", name),
        read(windows.encode("utf-16"), name, encoding="utf-16"),
        read(archive.getvalue(), "download.zip"),
    ):
        assert parts(corpus) == [WORDS, TAGS]


def test_hugging_face_class_names(read, tmp_path):
    features = {"ner_tags": {"_type": "List", "feature": {"_type": "ClassLabel", "names": NAMES}}}
    table = pa.table({"tokens": WORDS, "ner_tags": NUMBERS})
    named = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    pq.write_table(named, tmp_path / "train.parquet")
    (tmp_path / "saved").mkdir()
    with pa.ipc.new_stream(tmp_path / "saved/data-00000-of-00001.arrow", named.schema) as file:
        file.write_table(named)
    for name in ("train.parquet", "saved"):
        assert parts(Reader().read(tmp_path / name)) == [WORDS, TAGS]

    bare = jsonl(table.to_pylist())
    assert parts(read(bare, tag_names=",".join(NAMES))) == [WORDS, TAGS]
    for given_names, message in ((None, "--tag-names O,B-PER"), (NAMES[:4], "The tag 4 has no name")):
        with pytest.raises(TagbeamError, match=message):
            read(bare, tag_names=given_names)


def test_brat(tmp_path):
    text = "Zoë\r\nLind saw North and South Korea."
    spans = "T1\tPER 0 3;5 9\tZoë Lind\r\n#1\tAnnotatorNotes T1\tx\r\nT2\tLOC 14 19;30 35\tNorth Korea\r\n"
    for name, content in {"a.txt": text, "a.ann": spans, "b.txt": "Not yet in Rome.", "b.ann": ""}.items():
        (tmp_path / name).write_bytes(content.encode())
    for path in (tmp_path, tmp_path / "a.txt", tmp_path / "a.ann"):
        doubts = []
        corpus = Reader(on_doubt=doubts.append).corpus(path, TokenizerSettings())
        assert (names(corpus), len(corpus.tokens)) == (["Zoë Lind/PER", "North/LOC", "Korea/LOC"], 8)
        assert "1 spans with gaps" in doubts[0]
    (tmp_path / "a.txt").unlink()
    with pytest.raises(TagbeamError, match=r"a\.txt is missing"):
        Reader().read(tmp_path)


def test_inceptions_stacked_and_escaped_spans(read):
    cells = ["A\\_B[1]|C[2]", "A\\_B[1]", "A\\_B", "A\\_B", "*", "_"]
    rows = "".join(f"1-{at + 1}\t0-0\tw\\_{at}\t{cell}\n" for at, cell in enumerate(cells))
    said = []
    corpus = read(f"#FORMAT=WebAnno TSV 3.2\n#T_SP=custom.Span|label\n\n{rows}1-6.1\t0-0\tw\tC\n", say=said.append)
    assert names(corpus) == ["w_0 w_1/A_B", "w_2/A_B", "w_3/A_B", "w_5/C"]
    assert "1 spans without a label" in said[0]
    assert "1 of 5 spans miss" in said[1]
    assert set(read(webanno(), tag_column="pos").tags.to_pylist()) == {"X"}


SIZES = {
    "code-points": len,
    "utf-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "code-points-lf": lambda text: len(text.replace("\r\n", "\n")),
    "utf-16-lf": lambda text: len(text.replace("\r\n", "\n").encode("utf-16-le")) // 2,
    "bytes": lambda text: len(text.encode()),
}


@given(st.sampled_from(list(SIZES)), st.lists(st.sampled_from(["🎈 ", "\r\n", "née ", "\ufeff", "met "]), max_size=6))
def test_offsets_in_any_unit(read, unit, before):
    def record(name):
        lead = "".join(before) + "(yesterday "
        start = SIZES[unit](lead)
        return {"text": f"{lead}{name} answered)", "label": [[start, start + SIZES[unit](name), "X"]]}

    people = ["Zoë Lind", "Ivo", "Bartholomew Quill"]
    for options in ({}, {"offsets": unit}):
        assert names(read(jsonl(map(record, people)), **options)) == [f"{name}/X" for name in people]


def test_offsets_that_nothing_fits_are_refused(read):
    shifted = jsonl([{"text": "🎈🎈 Bartholomew answered", "label": [[7, 18, "X"]]}] * 3)
    with pytest.raises(TagbeamError, match=r"No way of counting.*--offsets"):
        read(shifted)
    assert len(names(read(shifted, offsets="code-points"))) == 3


def test_chinese_spans_are_all_kept_and_an_open_question_is_named(read):
    doubts, unsure = [], {"text": "🎈李娜住在武汉市里", "label": [[2, 4, "PER"]]}
    plain = {"text": "李娜回到武汉大学", "label": [[0, 2, "PER"], [4, 8, "ORG"]]}
    assert names(read(jsonl([plain, unsure]), on_doubt=doubts.append)) == ["李 娜/PER", "武 汉 大 学/ORG", "李 娜/PER"]
    assert not doubts
    read(jsonl([unsure]), on_doubt=doubts.append)
    assert "--offsets" in doubts[0]


@pytest.mark.parametrize(("gap", "quoted"), [("  ", " "), ("\n", "\\n")])
def test_label_studio_quotes_white_space_loosely(read, gap, quoted):
    span = {"start": 3, "end": 10 + len(gap), "text": f"San{quoted}Remo", "labels": ["LOC"]}
    assert names(read(jsonl([{"text": f"In San{gap}Remo we met", "label": [span]}]))) == ["San Remo/LOC"]


def test_labels(read):
    def labelled(*labels, **options):
        spans = [{"start_offset": 2 * at, "end_offset": 2 * at + 1, "label": name} for at, name in enumerate(labels)]
        return names(read(jsonl([{"text": "a b c", "annotations": spans}]), **options))

    assert labelled("Cafe\u0301", "Caf\u00e9") == ["a/Café", "b/Café"]
    assert labelled(7, 9) == ["a/7", "b/9"]
    assert labelled(7, 9, tag_names="7=PER, 9=LOC") == ["a/PER", "b/LOC"]
    assert names(read("a B-TRADE NAME\nb O\nc O\n")) == ["a/TRADE NAME"]


@pytest.mark.parametrize(
    ("content", "documents"),
    [
        ("-DOCSTART- O\n\na O\n\nb B-X\n-DOCSTART- O\n\nc O\n", [0, 0, 1]),
        ("# newdoc id = 1\n1\ta\tO\n\n# newdoc\n1\tb\tB-X\n\n1\tc\tO\n", [0, 1, 1]),
        ("-DOCSTART- O\na O\n\nb B-X\n\nc O\n", [0, 1, 2]),
        ("doc_id,sentence_id,word,tag\n" + "".join(f"{d},{s},w,O\n" * 2 for d, s in ("a1", "a2", "b2")), [0, 0, 1]),
        (jsonl([{"text": "It is. Ivo is.", "spans": [[7, 10, "X"]]}, {"text": "So."}]), [0, 0, 1]),
    ],
)
def test_documents(read, content, documents):
    assert read(content).document_numbers.tolist() == documents


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'id,word,tag\n1,a,O\n1,",O\n1,b,O\n', "line 3: a quoted cell does not close"),
        ("a.csv", 'id,word,tag\n1,",O\n1,b,O\n1,",O\n', "line 2: a token runs over several lines"),
        ("a.csv", "id,word,tag\n1,a,O\n1,,,O\n", "line 3: expected 3 cells"),
        ("a.csv", "tokens,tags\n['a' 'b'],['O' 'O']\n", "line 2.*not a list"),
        ("a.jsonl", '{"tokens": ["a"], "tags": ["O"]}\n{"tokens": ["a"], "tags": []}', "line 2.*one tag for each"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"\n{"text": "c"}', "line 2: this is not JSON"),
        ("a.json", json.dumps(label_studio_tasks()[-1:]), "no submitted annotations"),
        ("a.json", '[["a", {"entities": []}], ["b"]]', "record 2: expected a text and its spans"),
        ("a.xlsx", "PK", "Save the sheet as CSV"),
    ],
)
def test_faults_name_their_cause(read, name, content, message):
    with pytest.raises(TagbeamError, match=message):
        read(content, name)


GOOD = {"text": "Ivo left.", "spans": [[0, 3, "PER"]]}


@pytest.mark.parametrize(
    ("content", "doubt"),
    [
        (jsonl([GOOD] * 6), None),
        (jsonl([*[GOOD] * 6, GOOD | {"text": None}]), "1 records have no text"),
        (jsonl([GOOD | {"spans": [[0, 2, "PER"]]}] * 6), "6 of 6 spans miss"),
        (jsonl([GOOD, GOOD | {"spans": [[0, 3, "Per"]]}] * 6), "'PER' and 'Per' look alike"),
        (jsonl([GOOD] * 20 + [{"text": "Ada left.", "spans": []}] * 20), "The last 20 texts"),
        (jsonl([GOOD | {"answer": "accept", "_view_id": "ner"}]), "yes-or-no"),
        ("Ivo B-PER\nleft 0\n. 0\n\n" * 6, "not the letter O"),
        ("Ivo 1\nleft 0\n. 2\n\n" * 6, "The labels are numbers"),
        ("Ivo B-PER\nleft O\n. O\n" * 6, "Are blank lines missing?"),
        ("Ivo B-PER\n\nleft O\n\n" * 6, "Every sentence is one token"),
        ("text,label\n" + "What a day,good\nNot at all,bad\n" * 6, "several words"),
    ],
)
def test_check_is_content_only_without_doubts(cli, tmp_path, content, doubt):
    (tmp_path / "file").write_text(content)
    out = cli("check", tmp_path / "file").out
    assert ("The tags look right." in out) == (doubt is None)
    assert (doubt or "") in out


@given(st.sampled_from(list(EXPORTS)), st.data())
def test_a_damaged_export_is_read_or_explained(read, name, data):
    content = EXPORTS[name]
    for _ in range(5):
        start = data.draw(st.integers(0, len(content)))
        put = data.draw(st.sampled_from(["", "\n", '"', ",", "\t", "[]", "null", "9", "\\ud83d"]))
        try:
            corpus = read(content[:start] + put + content[start + data.draw(st.integers(0, 12)) :], name)
        except TagbeamError:
            continue
        assert len(corpus.tokens) == len(corpus.tags) == len(corpus.lines) == corpus.offsets[-1] > 0
