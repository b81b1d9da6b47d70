"""Delta tables give the rows that deltalake itself reads."""

import datetime
import decimal
import json
import shutil
import struct
import sys
import tarfile
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from helpers import planned, read_output, run_plan, same_rows, written
from pyroaring import BitMap64

from tagbeam.pipeline.job.starting import begin, stage
from tagbeam.pipeline.sources.opening import open_inputs
from tagbeam.pipeline.sources.scanned import Reading
from tagbeam.pipeline.sources.survey import Survey
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.training.distill.unlabelled_text import read_sentences


@pytest.fixture
def table(tmp_path):
    return tmp_path / "a table"


def append(table, ids, partition_by=None, configuration=None, **more):
    rows = pa.table({"id": ids, "text": [f"Maria saw {number}" for number in ids], **more})
    options = {"partition_by": partition_by, "configuration": configuration}
    write_deltalake(
        str(table), rows, mode="append", schema_mode="merge" if more and not configuration else None, **options
    )


def commit(table, *actions):
    """For what deltalake reads and cannot write."""
    (log := table / "_delta_log").mkdir(parents=True, exist_ok=True)
    (log / f"{len(list(log.glob('*.json'))):020}.json").write_text("\n".join(map(json.dumps, actions)))


def actions(table, kind):
    lines = (line for file in sorted(table.glob("_delta_log/*.json")) for line in file.read_text().splitlines())
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def features(*names):
    return {
        "protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": names, "writerFeatures": names}
    }


def follow(table, out, **options):
    assert run_plan(planned(table, out, update=True, **options)).complete
    assert same_rows(pq.read_table(out).drop_columns("ner"), pa.table(DeltaTable(str(table)).scan()))


def test_a_table_through_its_life(table, out):
    append(table, [1, 2, 3])
    follow(table, out)
    before = written(out)
    append(table, [4, 5])
    follow(table, out)
    assert written(out).items() > before.items()
    for change in (
        lambda live: live.delete("id = 2"),
        lambda live: live.update(new_values={"text": "Peter left"}, predicate="id = 4"),
        lambda live: live.optimize.compact(),
        lambda live: append(table, [6], extra=[{"a": [1.5]}]),
        lambda live: live.delete(),
    ):
        change(DeltaTable(str(table)))
        follow(table, out)


def test_a_job_holds_to_its_version(cli, table, out):
    for number in range(8):
        append(table, [number])
    cli("label", table, out, "--row-id")
    first = read_output(out)
    next(out.glob("*.parquet")).unlink()
    append(table, [8])
    DeltaTable(str(table)).optimize.compact()
    assert "has changed since version 7" in cli("label", table, out, "--row-id").err
    assert read_output(out).equals(first)
    assert "--update" in cli("label", table, out, "--row-id", "--table-version", 9).err
    assert cli("label", table, out, "--row-id", "--update", "--table-version", 2).status == 0
    assert sorted(read_output(out)["id"].to_pylist()) == [0, 1, 2]
    assert "newest version is 9" in cli("label", table, out, "--table-version", 10).err

    shutil.rmtree(table)
    append(table, [0])
    assert "INPUT differs" in cli("label", table, out, "--row-id", "--update").err


def test_the_version_is_recorded_before_any_work(table, out):
    append(table, [1])
    begin(stage(planned(table, out), local=True))
    append(table, [2])
    assert run_plan(planned(table, out)).rows == 1


def test_partition_values_come_from_the_log(table, out):
    keys = ["a/b", "x y", "50%", "007", "", None]
    typed = {"day": [datetime.date(2024, 1, 2)] * 6, "price": [decimal.Decimal("1.50")] * 6}
    append(table, list(range(6)), ["k", *typed], k=keys, **typed)
    follow(table, out)
    assert pq.read_table(out).sort_by("id")["k"].to_pylist() == keys


def test_a_deletion_vector_changes_the_input_and_no_file(table, out):
    append(table, list(range(5)))
    follow(table, out)
    vector = struct.pack("<i", 1681511377) + BitMap64([1, 2]).serialize()
    file = table / f"deletion_vector_{uuid.UUID(int=0)}.bin"
    file.write_bytes(b"\x01" + struct.pack(">i", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector)))
    where = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "sizeInBytes": len(vector), "cardinality": 2}
    [added] = actions(table, "add")
    removed = {"path": added["path"], "dataChange": True}
    commit(table, features("deletionVectors"), {"remove": removed}, {"add": added | {"deletionVector": where}})
    assert "has changed" in planned(table, out).notes[0]
    follow(table, out)
    run_plan(planned(table, out, row_id=True, limit=2, overwrite=True))
    assert read_output(out).select(["id", "source_row"]).to_pydict() == {"id": [0, 3], "source_row": [0, 3]}


@pytest.mark.parametrize("mode", ["name", "id"])
def test_renamed_columns(table, out, mode):
    def field(name, kind, number):
        mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
        return {"name": name, "type": kind, "nullable": True, "metadata": mapping}

    def stored(number, kind):
        return pa.field(f"col-{number}", kind, metadata={"PARQUET:field_id": str(number)})

    def describe(*names):
        inner = {
            "type": "array",
            "elementType": {"type": "struct", "fields": [field("n", "long", 5)]},
            "containsNull": True,
        }
        fields = [
            field(names[0], "string", 1),
            field(names[1], "string", 2),
            field("k", "string", 3),
            field("s", inner, 4),
        ]
        settings = {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "5"}
        about = {"id": "one", "format": {"provider": "parquet", "options": {}}, "partitionColumns": ["k"]}
        return {
            "metaData": about
            | {"schemaString": json.dumps({"type": "struct", "fields": fields}), "configuration": settings}
        }

    table.mkdir()
    schema = pa.schema(
        [stored(1, pa.string()), stored(2, pa.string()), stored(4, pa.list_(pa.struct([stored(5, pa.int64())])))]
    )
    pq.write_table(
        pa.table([["Maria", "Anna"], ["Paris", None], [[{"col-5": 7}, None], None]], schema), table / "a.parquet"
    )
    added = {"path": "a.parquet", "size": (table / "a.parquet").stat().st_size, "partitionValues": {"col-3": "007"}}
    protocol = {"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}}
    commit(table, protocol, describe("text", "body"), {"add": added | {"modificationTime": 0, "dataChange": True}})
    follow(table, out)
    commit(table, describe("body", "text"))
    follow(table, out)
    assert read_output(out).select(["text", "k", "s"]).to_pylist()[0] == {
        "text": "Paris",
        "k": "007",
        "s": [{"n": 7}, None],
    }


def test_an_unknown_feature_or_a_missing_extra_is_named(cli, table, out, monkeypatch):
    append(table, [1])
    commit(table, features("timeTravelToTheFuture"))
    assert "timeTravelToTheFuture" in cli("label", table, out).err
    monkeypatch.delitem(sys.modules, "tagbeam.pipeline.sources.delta")
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert ("`delta` extra" in cli("label", table, out).err, out.exists()) == (True, False)


def test_a_table_on_s3(table, out, s3):
    append(table, [1, 2, 3, 4], ["k", "l"], k=["a b", "a b", "50%", None], l=["x", "x", "", None])
    DeltaTable(str(table)).delete("id = 2")
    for file in filter(lambda path: path.is_file(), table.rglob("*")):
        (s3 / f"table/{file.relative_to(table)}").write(file.read_bytes())
    run_plan(planned(s3 / "table", out))
    assert same_rows(read_output(out).drop_columns("ner"), pa.table(DeltaTable(str(table)).scan()))


def test_tables_that_spark_wrote(data, tmp_path, out):
    with tarfile.open(data / "delta-tables.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    counts = []
    for table in tmp_path.glob("delta-tables/*/"):
        survey = Survey.of(open_inputs(str(table), Location.parse(out)), None)
        [schema] = survey.distinct_schemas().values()
        rows = pa.Table.from_batches(
            rows for unit in survey.units for rows, *_ in survey.source.read(unit, schema.names)
        )
        assert same_rows(rows, pa.table(DeltaTable(str(table)).scan())), table.name
        counts.append(sum(unit.rows for unit in survey.units))
    assert sorted(counts) == [2, 2, 5, 8, 44]


def test_training_never_sees_deleted_rows(cli, table, out):
    append(table, [1, 2])
    DeltaTable(str(table)).delete("id = 1")
    sentences = read_sentences(str(table), out, Reading(), None, None, TokenizerSettings())
    assert sentences.words.take(sentences.tokens).to_pylist() == ["Maria", "saw", "2"]
    assert "table in the Delta format" in cli("check", table).err
