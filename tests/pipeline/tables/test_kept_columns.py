"""Kept columns come out as they went in, for every reader, or the job is refused at the start."""

import datetime
import decimal
import json

import duckdb
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import planned, read_output, run_plan, write_parquet, written

from tagbeam.schemas.errors import TagbeamError


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def label(source, out, **options):
    assert run_plan(planned(source, out, overwrite=True, **options)).complete
    assert planned(source, out, **options).finished


def with_keys(path, columns, **keys):
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in keys.items()}
    pq.write_table(pa.table(columns).replace_schema_metadata(texts), path)


def in_every_reader(out, column):
    glob = f"{out}/**/*.parquet"
    return [
        pq.read_table(out)[column].to_pylist(),
        polars.read_parquet(glob)[column].to_list(),
        [row[0] for row in duckdb.sql(f"SELECT {column} FROM '{glob}'").fetchall()],
        pandas.read_parquet(out)[column].astype(object).where(pandas.notna, None).tolist(),
    ]


def test_int96_times_keep_their_instants(source, out):
    far, fine = pa.array([datetime.datetime(9999, 12, 31)]), pa.array([1_000_000_001], pa.timestamp("ns"))
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    for times in (far, fine, pa.StructArray.from_arrays([far], ["until"])):
        write_parquet(source / "a.parquet", {"text": ["Hi"], "time": times}, **options)
        label(source, out)
        assert read_output(out)["time"].chunk(0).equals(times)
    write_parquet(source / "a.parquet", {"text": ["Hi"], "far": far, "fine": fine}, **options)
    with pytest.raises(TagbeamError, match=r"'far' holds times outside .* --keep"):
        label(source, out)
    label(source, out, keep=["far"])
    assert read_output(out)["far"].chunk(0).equals(far)


@pytest.mark.parametrize("value", ["INTERVAL 1 DAY", "[INTERVAL 1 DAY]", "TIMETZ '10:00:00+02'", "1::VARIANT"])
def test_types_that_would_change_are_refused(source, out, value):
    others = (
        "'Hi' AS text, {'a': [1]} AS s, uuid() AS u, '{}'::JSON AS j, TIME '10:00' AS t, 1.50 AS d, MAP {'a': 1} AS m"
    )
    duckdb.sql(f"COPY (SELECT {others}, {value} AS odd) TO '{source}/a.parquet'")
    with pytest.raises(TagbeamError, match=r"Column 'odd' holds .* --keep"):
        label(source, out)
    label(source, out, keep=list("sujtdm"))
    before, after = (duckdb.sql(f"SELECT s, u, j, t, d, m FROM '{folder}/*.parquet'") for folder in (source, out))
    assert (after.types, after.fetchall()) == (before.types, before.fetchall())


@pytest.mark.parametrize(
    ("first", "second", "fits"),
    [
        ([decimal.Decimal("0.12345678901234567890")], [0.5], False),
        ([2**53 + 1], [0.5], False),
        ([3], [0.5], True),
        (pa.array([2**63], pa.uint64()), [-1], False),
        (pa.array([1], pa.int8()), [2**40], True),
        ([datetime.datetime(9999, 1, 1)], pa.array([1], pa.timestamp("ns")), False),
        ([datetime.datetime(2020, 1, 1)], pa.array([1], pa.timestamp("ns")), True),
    ],
)
def test_widening_loses_nothing(source, out, first, second, fits):
    files = [write_parquet(source / f"{n}.parquet", {"text": ["Hi"], "x": x}) for n, x in enumerate((first, second))]
    if fits:
        label(source, out)
        assert read_output(out)["x"].to_pylist() == [pq.read_table(file)["x"][0].as_py() for file in files]
    else:
        with pytest.raises(TagbeamError, match=r"Column 'x' .* --keep"):
            planned(source, out)


def test_a_name_that_differs_by_case_is_taken(source, out):
    write_parquet(source / "a.parquet", {"text": ["Hi"], "NER": [1]})
    with pytest.raises(TagbeamError, match="'NER' and 'ner'"):
        planned(source, out)


def test_row_groups_with_categories_of_their_own(source, out):
    values = [f"c{number:03}" for number in range(200)]
    parts = [
        pa.table(pandas.DataFrame({"text": "Hi", "c": pandas.Categorical(values[at : at + 100])})) for at in (0, 100)
    ]
    pq.write_table(pa.concat_tables(parts), source / "a.parquet", row_group_size=100)
    label(source, out)
    assert in_every_reader(out, "c") == [values] * 4


def test_ordered_categories_and_enums(source, out):
    sizes = ["small", "medium", "large"]
    frame = pandas.DataFrame({"text": "Hi", "c": pandas.Categorical(["large", "small"], sizes, ordered=True)})
    frame.to_parquet(source / "a.parquet")
    label(source, out)
    assert pandas.read_parquet(out)["c"].equals(frame["c"])
    polars.DataFrame({"text": ["Hi"], "c": polars.Series(["large"], dtype=polars.Enum(sizes))}).write_parquet(
        source / "a.parquet"
    )
    label(source, out)
    assert polars.read_parquet(out / "*.parquet")["c"].dtype == polars.Enum(sizes)


def test_new_columns_reach_the_finished_files_too(source, out):
    write_parquet(source / "a.parquet", {"text": ["Hi"]})
    label(source, out)
    write_parquet(source / "b.parquet", {"text": ["Hi"], "note": ["x"]})
    plan = planned(source, out)
    assert "1 finished files will be written again" in plan.notes[0]
    run_plan(plan)
    assert in_every_reader(out, "note") == [[None, "x"]] * 4
    before = written(out)
    (source / "b.parquet").unlink()
    run_plan(planned(source, out, update=True))
    assert written(out).items() < before.items()


@pytest.mark.parametrize("name", ["doc", None])
def test_each_row_keeps_its_pandas_id(source, out, monkeypatch, name):
    monkeypatch.setattr("tagbeam.pipeline.sources.unit.UNIT_ROWS", 2)
    for start in (0, 500):
        frame = pandas.DataFrame({"text": "Hi"}, pandas.RangeIndex(start, start + 3, name=name))
        frame.to_parquet(source / f"{start}.parquet", row_group_size=2)
    for options in ({}, {"limit": 5}, *[{"keep": ["text"]}] * bool(name)):
        label(source, out, **options)
        index = pandas.concat(map(pandas.read_parquet, sorted(out.glob("*.parquet")))).index
        assert (index.name, index.tolist()) == (name, [0, 1, 2, 500, 501, 502][: options.get("limit")])
        assert pandas.read_parquet(out).index.equals(index)


def test_a_default_index_adds_no_column_and_nullable_integers_stay_whole(source, out, ner):
    frame = pandas.DataFrame({"text": "Hi", "other": 1, "n": pandas.array([2**53 + 1, None], "Int64")})
    frame.to_parquet(source / "a.parquet")
    label(source, out)
    assert read_output(out).column_names == ["text", "other", "n", "ner"]
    label(source, out, keep=["n"])
    for result in (pandas.read_parquet(out), ner.label_table(frame, keep=["n"]).to_pandas()):
        assert (result["n"].equals(frame["n"]), list(result)) == (True, ["n", "ner"])


def test_what_a_footer_says_of_one_file_stays_with_it(source, out):
    def write(name, kind, **more):
        column = {"encoding": "WKB", "geometry_types": [kind], "bbox": [len(kind)] * 4, **more}
        geo = {"version": "1.1.0", "primary_column": "shape", "columns": {"shape": column}}
        with_keys(source / f"{name}.parquet", {"text": ["Hi"], "shape": [b""]}, geo=geo, licence=name)

    write("a", "Point")
    write("b", "Polygon")
    label(source, out)
    for name in "ab":
        keys = pq.read_schema(out / f"{name}-000000000000.parquet").metadata
        assert json.loads(keys[b"geo"])["columns"] == {
            "shape": {"encoding": "WKB", "geometry_types": ["Point", "Polygon"]}
        }
        assert keys[b"licence"] == name.encode()
    write("b", "Point", crs=None)
    with pytest.raises(TagbeamError, match="'shape' has one coordinate system"):
        label(source, out)
    label(source, out, keep=[])
    assert set(pq.read_schema(out / "a-000000000000.parquet").metadata) == {b"licence"}


def test_class_labels_keep_their_names(source, out):
    def write(name, names):
        features = {"text": {"dtype": "string", "_type": "Value"}, "label": {"names": names, "_type": "ClassLabel"}}
        with_keys(source / name, {"text": ["Hi"], "label": [1]}, huggingface={"info": {"features": features}})

    write("a.parquet", ["bad", "good"])
    label(source, out, keep=["label"])
    features = json.loads(read_output(out).schema.metadata[b"huggingface"])["info"]["features"]
    assert features == {"label": {"names": ["bad", "good"], "_type": "ClassLabel"}}
    write("b.parquet", ["good", "bad"])
    with pytest.raises(TagbeamError, match="'label' has one Hugging Face feature"):
        label(source, out)


@pytest.mark.parametrize("value", ["{", [], {"columns": [1], "index_columns": [], "info": 1}, {"columns": {"text": 1}}])
def test_notes_that_make_no_sense_are_dropped(source, out, value):
    with_keys(source / "a.parquet", {"text": ["Hi"]}, pandas=value, geo=value, huggingface=value)
    label(source, out)
    assert not pq.read_schema(out / "a-000000000000.parquet").metadata


def test_short_replies_around_a_sentence_are_not_taken_for_tokens(ner):
    with pytest.raises(TagbeamError, match="--input texts"):
        ner.label([["Hi", "Maria Lopez left Microsoft and moved to Lisbon.", "Thanks!"]])
    assert len(ner.label([["We", "flew", "to", "New York", "."]])) == 1
