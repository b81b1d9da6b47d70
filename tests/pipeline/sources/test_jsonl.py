import json
import math

import duckdb
import pyarrow as pa
import pytest
from helpers import read_output
from hypothesis import given
from hypothesis import strategies as st

from tagbeam import TagbeamError

GOOD = '{"id": 1, "text": "Hi"}\n'


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def is_same(read, written):
    """But for the nulls that stand for missing keys, and for values kept as JSON text."""
    if isinstance(read, dict):
        return written.keys() <= read.keys() and all(is_same(value, written.get(key)) for key, value in read.items())
    if isinstance(read, list):
        return len(read) == len(written) and all(map(is_same, read, written))
    if isinstance(read, str) and read != written:
        return repr(json.loads(read)) == repr(written)
    return read == written and isinstance(read, bool) == isinstance(written, bool)


NUMBERS = st.sampled_from([0, -3, 1.5, 2**53 + 1, 2**63, 2**64 - 1, 2**70, 1e300])
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.sampled_from(["", "é\n", "2024-05-01", "7"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


@pytest.mark.parametrize("used", [None, {"text", "a"}])
@given(st.lists(st.dictionaries(st.sampled_from("ab"), NUMBERS | VALUES), min_size=1, max_size=6))
def test_no_value_or_key_is_lost(read, small_blocks, used, others):
    records = [{"text": "Hi"} | other for other in others for _ in range(2)]
    rows, faults = read("a.jsonl", jsonl(records), used)
    assert is_same(rows, [{key: v for key, v in record.items() if not used or key in used} for record in records])
    assert not faults


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"null", "not a JSON object"),
        (b'{"text": "Hi"} null {"text": "Hi"}', "is not JSON"),
        (b'{"text": "cut', "is not JSON"),
        (rb'{"text": "\ud83d"}', "surrogate"),
        (b'{"text": "a", "text": "b"}', "a key twice"),
        (b'{"text": NaN}', "another kind of value"),
        (b'{"text": "caf\xe9"}', "--encoding"),
        (b'{"text": "a", "id": %s}' % (b"[" * 40 + b"]" * 40), "30 levels"),
        (b'{"text": "a", "id": %s}' % (b"[" * 100_000 + b"]" * 100_000), "30 levels"),
        (b'{"text": "a", "id": %s}' % (b"9" * 5000), "digits"),
        (b'{"text": "a", "id": [%s1]}' % (b"{}," * 1_000_000), "brackets"),
    ],
    ids=range(11),
)
def test_a_broken_line_is_one_bad_row(read, line, cause, first):
    before = 0 if first else 300
    rows, faults = read("a.jsonl", (GOOD * before + "\n").encode() + line + b"\n" + GOOD.encode())
    assert list(faults) == [before]
    assert faults[before].line == before + 2
    assert cause in faults[before].cause
    assert rows[:before] + rows[before + 1 :] == [{"id": 1, "text": "Hi"}] * (before + 1)


@pytest.mark.parametrize("value", ['{"a": 1, "a": 2}', "[" * 40 + "]" * 40, "[" * 5000 + "]" * 5000], ids=range(3))
def test_a_fault_in_a_key_that_no_other_line_has_is_listed(read, value):
    assert list(read("a.jsonl", GOOD * 200 + f'{{"text": "Hi", "new": {value}}}\n' + GOOD)[1]) == [200]


def test_values_stay_as_written(read):
    record = {"text": "Hi", "at": "2024-05-01T10:00:00+02:00", "id": 2**64 - 1, "tags": [None, "x"], "no": [None, None]}
    rows, _ = read("a.json", "\ufeff" + jsonl([record | {"meta": {}, "score": math.inf}] * 300).replace("\n", "\r\n"))
    assert rows == [record | {"meta": "{}", "score": math.inf}] * 300


def test_all_output_files_share_one_schema_as_files_arrive(cli, tmp_path, out):
    (source := tmp_path / "in").mkdir()
    (source / "a.jsonl").write_text(jsonl([{"text": "Hi", "n": 1, "v": "one"}] * 200 + [{"text": "Hi", "n": 1.5}]))
    assert cli("label", source, out).status == 0
    assert read_output(out)["n"].to_pylist() == [1] * 200 + [1.5]
    (source / "b.ndjson").write_text(jsonl([{"text": "Hi", "v": 1, "late": [{}]}, {"text": 7, "v": 2}]))
    (source / "c.jsonl").write_text(jsonl([{"body": "Hi"}]))
    (source / "d.jsonl").write_text(jsonl([{"text": ["Hi"]}]))
    result, table = cli("label", source, out), read_output(out)
    assert (result.status, "c.jsonl: There is no column 'text'" in result.err) == (1, True)
    assert "d.jsonl: Column 'text' holds list" in result.err
    assert table.schema.field("v").type == pa.json_()
    assert table["v"].to_pylist()[199:] == ['"one"', None, "1", "2"]
    assert duckdb.sql(f"SELECT late, ner FROM '{out}/b*.parquet'").fetchall() == [(["{}"], []), (None, None)]
    listed = json.loads((out / "_tagbeam/bad_rows.jsonl").read_text())
    assert (listed["file"], listed["row"], listed["line"]) == ("b.ndjson", 1, 2)
    assert "b.ndjson, line 2: the line has 'text' with another kind" in result.err


def test_text_inside_an_object_and_tokens(cli, tmp_path, out):
    records = [{"page": {"body": "We love Paris"}, "words": ["To", "Paris"]}, {"page": "gone", "words": "To Paris"}]
    (tmp_path / "a.jsonl").write_text(jsonl(records))
    assert cli("label", tmp_path / "a.jsonl", out, "--column", "page.body", "--column", "words").status == 3
    first, second = read_output(out).to_pylist()
    assert (first["page_body_ner"][0]["start"], first["words_ner"][0]["start"], second["words_ner"]) == (8, 1, None)


def test_what_is_no_jsonl_is_named(read, cli, tmp_path, out):
    records = [{"id": 1, "text": "Hi"}] * 2
    for document in (json.dumps(records), json.dumps(records, indent=1), json.dumps(records[0], indent=1)):
        with pytest.raises(TagbeamError, match="a record a line"):
            read("a.json", document)
    read("a.json", jsonl(records))
    assert "holds int64, not text" in cli("label", tmp_path / "a.json", out, "--column", "id").err
    wide = jsonl({"text": "Hi", f"key{number}": 1} for number in range(2100))
    with pytest.raises(TagbeamError, match="--keep"):
        read("a.json", wide)
    assert len(read("a.json", wide, {"text"})[0]) == 2100
