"""Iceberg tables give the rows that pyiceberg itself reads."""

import datetime
import shutil
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import planned, read_output, run_plan, same_rows, write_parquet, written
from pyiceberg import catalog as catalogues
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.typedef import Record
from pyiceberg.types import LongType

from tagbeam.schemas.errors import TagbeamError

NAME = "iceberg://lake/news.stories"


@pytest.fixture
def lake(tmp_path, monkeypatch):
    settings = {"type": "sql", "uri": f"sqlite:///{tmp_path}/lake.db", "warehouse": f"file://{tmp_path}/lake"}
    monkeypatch.setattr(catalogues._ENV_CONFIG, "config", {"catalog": {"lake": settings}})
    with catalogues.load_catalog("lake") as lake:
        lake.create_namespace("news")
        yield lake


def rows(*ids, **more):
    return pa.table({"id": ids, "text": [f"Maria saw {number}" for number in ids], **more})


def create(lake, first, **options):
    table = lake.create_table("news.stories", first.schema, **options)
    table.append(first)
    return table


def folder_of(table):
    return Path(table.location().removeprefix("file://"))


def follow(table, out, source=NAME):
    assert run_plan(planned(source, out, update=True)).complete
    assert planned(source, out).finished
    assert same_rows(pq.read_table(out).drop_columns("ner"), table.refresh().scan().to_arrow())


@pytest.mark.parametrize("given", [lambda table: NAME, folder_of, lambda table: table.metadata_location])
def test_a_table_through_its_life(lake, out, given):
    table = create(lake, rows(1, 2, 3))
    follow(table, out, given(table))
    before = written(out)
    table.append(rows(4, 5))
    follow(table, out, given(table))
    assert written(out).items() > before.items()
    for change in (
        lambda: table.delete("id = 2"),
        lambda: table.upsert(pa.table({"id": [4], "text": ["Peter left"]}), ["id"]),
        lambda: table.overwrite(table.scan().to_arrow()),  # as compacting does
        lambda: table.update_schema().add_column("extra", LongType()).commit(),
        lambda: table.append(rows(6, extra=[7])),
        lambda: table.delete(),
    ):
        change()
        follow(table, out, given(table))


def test_columns_are_found_by_id_at_any_depth(lake, out, tmp_path):
    nested = {"n": pa.array([1, 2], pa.int32()), "s": [{"a": 1, "b": [{"c": 2}]}, None], "u": [uuid.UUID(int=1), None]}
    nested["m"] = pa.array([[("k", {"v": 1})], None], pa.map_(pa.string(), pa.struct({"v": pa.int64()})))
    table = create(lake, rows(1, 2, body=["We love Paris.", None], **nested))
    table.add_files([str(write_parquet(tmp_path / "added.parquet", rows(3, body=["Peter left"])))])
    follow(table, out)
    table.update_schema().delete_column("text").commit()
    with table.update_schema() as schema:
        schema.rename_column("body", "text").rename_column("s.a", "z").rename_column("s.b.element.c", "d")
        schema.rename_column("m.value.v", "w").update_column("n", LongType())
    assert "has changed" in (pinned := planned(NAME, out)).notes[0]
    assert pinned.finished
    follow(table, out)
    assert read_output(out).sort_by("id")["text"].to_pylist() == ["We love Paris.", None, "Peter left"]


def test_partitions_and_named_snapshots(lake, out):
    first = rows(1, 2, 3, k=["a/b", "007", None], day=[datetime.date(2024, 1, 2)] * 3)
    table = lake.create_table("news.stories", first.schema)
    follow(table, out)  # with no snapshot yet
    table.update_spec().add_identity("k").add_identity("day").commit()
    table.append(first)
    snapshot = table.current_snapshot().snapshot_id
    table.append(first)
    follow(table, out)
    run_plan(planned(NAME, out, update=True, table_version=snapshot))
    assert same_rows(pq.read_table(out).drop_columns("ner"), first)
    with pytest.raises(TagbeamError, match="no snapshot 5"):
        planned(NAME, out, table_version=5)


def test_a_copied_or_moved_table_is_refused_naming_both_places(cli, lake, out, tmp_path):
    original = folder_of(create(lake, rows(1)))
    for place in (shutil.copytree(original, tmp_path / "copy"), original.rename(tmp_path / "moved")):
        message = cli("label", place, out).err
        assert (str(place) in message, str(original) in message, out.exists()) == (True, True, False)


def test_a_folder_with_two_histories_needs_a_hint_or_the_file(cli, lake, out):
    create(lake, rows(1)).append(rows(2))
    lake.drop_table("news.stories")
    table = create(lake, rows(3))
    assert "Give the current metadata file" in cli("label", folder_of(table), out).err
    (folder_of(table) / "metadata/version-hint.text").write_text(Path(table.metadata_location).name)
    follow(table, out, folder_of(table))
    assert "Cannot read the Iceberg table" in cli("label", "iceberg://lake/news.other", out).err


def add_deletes(table, content, columns, monkeypatch):
    """pyiceberg reads delete files, and writes their manifests only if its writer is told what they hold."""
    path = write_parquet(folder_of(table) / "data/deletes.parquet", columns)
    file = DataFile.from_args(
        content=content, file_path=str(path), file_format=FileFormat.PARQUET, partition=Record(), record_count=2,
        file_size_in_bytes=path.stat().st_size, equality_ids=[1] if "id" in columns else None,
    )  # fmt: skip
    with monkeypatch.context() as patch, table.transaction() as change:
        patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        with change.update_snapshot().fast_append() as snapshot:
            snapshot.append_data_file(file)


def test_position_deletes(lake, out, monkeypatch):
    table = create(lake, rows(0, 1, 2, 3, 4))
    [task] = table.scan().plan_files()
    table.append(rows(5, 6))
    follow(table, out)
    add_deletes(
        table, DataFileContent.POSITION_DELETES, {"file_path": [task.file.file_path] * 2, "pos": [1, 2]}, monkeypatch
    )
    follow(table, out)
    assert sorted(read_output(out)["id"].to_pylist()) == [0, 3, 4, 5, 6]


def test_equality_deletes_are_refused_by_name(cli, lake, out, monkeypatch):
    add_deletes(create(lake, rows(0, 1, 2)), DataFileContent.EQUALITY_DELETES, {"id": [1, 2]}, monkeypatch)
    assert ("equality deletes" in cli("label", NAME, out).err, out.exists()) == (True, False)


def test_a_table_on_s3(s3, s3_server, tmp_path, out):
    settings = {"type": "sql", "uri": f"sqlite:///{tmp_path}/lake.db", "warehouse": str(s3)}
    with catalogues.load_catalog("s3", **settings, **{"s3.endpoint": s3_server, "s3.region": "us-east-1"}) as lake:
        lake.create_namespace("news")
        table = create(lake, rows(1, 2, 3))
        table.delete("id = 2")
        follow(table, out, table.location())
