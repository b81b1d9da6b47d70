"""Parquet as other tools write it."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import found, read_output, write_inputs, write_parquet

from tagbeam.pipeline.text.text_column import find_column, text_depth

TEXTS = ["Maria left Paris.", None, ""]
TOKENS = [["Maria", "left", "Paris", "."], None, []]
EXPECTED = [[("PER", "Maria"), ("LOC", "Paris")], None, []]


def labels(table):
    return [spans and found(spans) for spans in table["ner"].to_pylist()]


@pytest.mark.parametrize(
    "column",
    [
        *(pa.array(TEXTS).cast(kind) for kind in (pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())),
        pa.array(TEXTS).dictionary_encode(),
        pa.array(TOKENS, pa.large_list(pa.large_string())),
        pa.array(TOKENS, pa.list_(pa.string_view())),
        pa.array(TOKENS, pa.list_(pa.dictionary(pa.int32(), pa.string()))),
        pa.array([[TOKENS[0]], None, []], pa.large_list(pa.large_list(pa.binary()))),
    ],
    ids=lambda column: str(column.type),
)
def test_column_types(cli, tmp_path, column):
    source = write_parquet(tmp_path / "in.parquet", {"text": column}, row_group_size=2)
    assert cli("label", source, tmp_path / "out").status == 0
    table = read_output(tmp_path / "out")
    assert labels(table) == EXPECTED
    assert (table["text"].type, table["text"].to_pylist()) == (pq.read_schema(source).types[0], column.to_pylist())


def test_a_column_inside_a_struct(cli, tmp_path):
    source = write_parquet(tmp_path / "in.parquet", {"page": [{"body": TEXTS[0]}, None, {"body": ""}], "n": [1, 2, 3]})
    assert "'page.body'" in cli("label", source, tmp_path / "out", "--column", "body").err
    assert cli("label", source, tmp_path / "out", "--column", "page.body", "--keep", "n").status == 0
    assert labels(read_output(tmp_path / "out")) == EXPECTED


def test_files_that_differ_harmlessly_get_one_schema(cli, tmp_path):
    write_parquet(tmp_path / "in/a.parquet", {"text": pa.nulls(1), "note": pa.nulls(1), "n": pa.array([1], pa.int32())})
    write_parquet(
        tmp_path / "in/b.parquet", {"n": [2**40], "note": ["x"], "text": pa.array(["no names"], pa.large_string())}
    )
    write_parquet(tmp_path / "in/c.parquet", {"text": pa.array([TEXTS[0]]).dictionary_encode(), "extra": [True]})
    write_parquet(tmp_path / "in/d.parquet", {"text": pa.array([], pa.string())})
    write_parquet(tmp_path / "in/e.parquet", {})
    (tmp_path / "in/f.parquet").touch()
    assert cli("label", tmp_path / "in", tmp_path / "out").status == 0
    table = read_output(tmp_path / "out")
    assert labels(table) == [None, [], EXPECTED[0]]
    assert table.select(["n", "note", "extra"]).to_pydict() == {
        "n": [1, 2**40, None],
        "note": [None, "x", None],
        "extra": [None, None, True],
    }


def test_files_that_disagree_are_refused_until_the_column_is_left_out(cli, tmp_path):
    write_parquet(tmp_path / "in/a.parquet", {"text": ["a"], "id": [1]})
    write_parquet(tmp_path / "in/b.parquet", {"text": ["b"], "id": ["x"]})
    assert "'id' is int64 in a.parquet and string in b.parquet" in cli("label", tmp_path / "in", tmp_path / "out").err
    assert cli("label", tmp_path / "in", tmp_path / "out", "--keep", "text").status == 0


def test_only_empty_files_still_give_a_schema(cli, tmp_path):
    source = write_parquet(tmp_path / "in.parquet", {"text": pa.array([], pa.string())})
    assert cli("label", source, tmp_path / "out").status == 0
    assert read_output(tmp_path / "out").to_pydict() == {"text": [], "ner": []}


def test_a_spark_folder(cli, tmp_path):
    forever = datetime.datetime(9999, 12, 31)
    table = pa.table({"text": TEXTS, "until": [forever] * 3})
    folder = tmp_path / "in/year=2024"
    folder.mkdir(parents=True)
    with pq.ParquetWriter(folder / "part-0.snappy.parquet", table.schema, flavor="spark", store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"org.apache.spark.sql.parquet.row.metadata": "{}"})
    write_parquet(folder / "000000_0", {"text": ["Hive writes no ending"]})
    write_parquet(tmp_path / "in/_temporary/0/part-1.parquet", table)
    for clutter in ("_SUCCESS", "year=2024/.part-0.snappy.parquet.crc", "README.txt"):
        (tmp_path / "in" / clutter).write_text("no data")
    assert cli("label", tmp_path / "in", tmp_path / "out", "--keep", "year,until").status == 0
    output = pq.read_table(tmp_path / "out")
    assert output.select(["year", "until"]).to_pydict() == {"year": [2024] * 4, "until": [None, *[forever] * 3]}
    assert not any(
        b"spark" in key for file in (tmp_path / "out").rglob("*.parquet") for key in pq.read_metadata(file).metadata
    )


@pytest.mark.parametrize("writer", ["pandas", "polars", "duckdb"])
def test_dataframe_tools_in_and_out(cli, tmp_path, writer):
    duckdb, pandas, polars = map(pytest.importorskip, ("duckdb", "pandas", "polars"))
    rows, source, out = (
        pa.table({"text": TEXTS, "n": [1, 2, 3], "lang": ["de", "en", "en"]}),
        tmp_path / "in",
        tmp_path / "out",
    )
    if writer == "pandas":
        rows.to_pandas().to_parquet(source, partition_cols=["lang"])
    elif writer == "polars":
        polars.from_arrow(rows).write_parquet(source, partition_by="lang")
    else:
        duckdb.from_arrow(rows).write_parquet(str(source), partition_by=["lang"])
    assert cli("label", source, out).status == 0
    hive = None if writer == "polars" else "hive"  # Polars also stores the key in each file, which pyarrow cannot merge
    assert labels(pq.read_table(out, partitioning=hive).sort_by("n")) == EXPECTED
    assert sorted(pandas.read_parquet(out, partitioning=hive)["lang"]) == ["de", "en", "en"]
    assert labels(polars.read_parquet(out / "**/*.parquet").sort("n").to_arrow()) == EXPECTED
    query = f"SELECT lang, span.text FROM (SELECT lang, unnest(ner) AS span FROM '{out}/**/*.parquet') ORDER BY 2"
    assert duckdb.sql(query).fetchall() == [("de", "Maria"), ("de", "Paris")]


def test_globs_and_odd_names(cli, tmp_path):
    write_inputs(tmp_path / "in [1]/a b")
    write_inputs(tmp_path / "in/x/y", files=2)
    for source, count in (("in [1]", 60), ("in [1]/a b/part0.parquet", 20), ("in/**/part1*", 20), ("in/*/y", 40)):
        assert cli("label", tmp_path / source, tmp_path / "out", "--overwrite").status == 0
        assert len(read_output(tmp_path / "out")) == count


def test_apache_test_files(cli, data, tmp_path, ner):
    labelled = 0
    for path in sorted((data / "parquet-testing").glob("*.parquet")):
        source = pq.read_table(path, coerce_int96_timestamp_unit="us")
        names = [field.name for field in source.flatten().schema if text_depth(field.type) is not None]
        if not names:
            assert "No column holds text" in cli("label", path, tmp_path / "none").err
            continue
        out = tmp_path / path.stem
        given = ["--input", "tokens"] if text_depth(find_column(source.schema, names[0])[1]) == 1 else []
        result = cli("label", path, out, "--column", names[0], *given)
        assert result.status in (0, 3), (path.name, result.err)
        output = read_output(out)
        assert repr(output.drop_columns("ner").to_pylist()) == repr(source.to_pylist()), path.name
        if result.status == 0:
            assert output["ner"].equals(ner.label_table(source, names[0], input="tokens" if given else None)["ner"])
        assert "Nothing to do" in cli("label", path, out, "--column", names[0], *given).err, path.name
        labelled += 1
    assert labelled >= 20
