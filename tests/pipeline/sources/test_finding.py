"""Links, leftovers and odd names among the inputs."""

import os
import shutil

import pyarrow.parquet as pq
import pytest
from helpers import read_output, write_inputs, write_parquet, written


def test_each_file_is_read_once(cli, tmp_path, out):
    source = write_inputs(tmp_path / "in/2024", files=1, rows=3).parent
    for link, target in (("latest", "2024"), ("self", "."), ("up", ".."), ("0.parquet", "2024/part0.parquet")):
        (source / link).symlink_to(target)
    for leftover in ("part0.parquet.bak", "part0.parquet.1", "part9.parquet.tmp", "part0.parquet~"):
        shutil.copy(source / "2024/part0.parquet", source / "2024" / leftover)
    write_parquet(source / "more.parquet.gzip", {"id": [3], "text": ["as pandas' manual names it"]})
    (source / "linked").symlink_to(write_parquet(tmp_path / "disk/a.parquet", {"id": [4], "text": ["Hi"]}).parent)
    result = cli("label", source, out)
    assert sorted(read_output(out)["id"].to_pylist()) == [0, 1, 2, 3, 4]
    assert (result.status, (out / "2024").is_dir(), "2024/part9.parquet.tmp" in result.err) == (0, True, True)


@pytest.mark.parametrize("link", ["b.parquet", "folder"])
def test_a_dangling_link_is_unreadable_and_its_labels_stay(cli, tmp_path, out, link):
    source, disk = write_inputs(tmp_path / "in", files=1), write_inputs(tmp_path / "disk", files=1)
    (source / link).symlink_to(disk if link == "folder" else disk / "part0.parquet")
    assert cli("label", source, out).status == 0
    before = written(out)
    disk.rename(tmp_path / "unmounted")
    result = cli("label", source, out, "--update")
    assert (result.status, f"cannot label {link}: its link" in result.err) == (1, True)
    assert (written(out), (out / "_SUCCESS").exists()) == (before, False)


def test_names_that_are_not_utf8(cli, tmp_path, out):
    source = write_inputs(tmp_path / "in", files=1)
    (source / os.fsdecode(b"caf\xe9.txt")).write_text("no input")
    assert cli("label", source, out).status == 0
    shutil.copy(source / "part0.parquet", source / os.fsdecode(b"caf\xe9.parquet"))
    assert "cannot label caf\\xe9.parquet: its name is not UTF-8" in cli("label", source, out).err
    assert "not UTF-8" in cli("label", source / os.fsdecode(b"caf\xe9.parquet"), out).err


def test_output_files_are_never_hidden(cli, tmp_path):
    write_parquet(tmp_path / "in/_2024.parquet", {"text": ["Hi"]})
    write_parquet(tmp_path / "in/_day=1/a.parquet", {"text": ["Hi"]})
    for name in ("in/_2024.parquet", "in"):
        assert cli("label", tmp_path / name, tmp_path / "out", "--overwrite").status == 0
        assert len(pq.read_table(tmp_path / "out")) == 1
    assert pq.read_table(tmp_path / "out")["_day"].to_pylist() == [1]


@pytest.mark.parametrize(
    ("mark", "kind"),
    [
        (".hoodie/hoodie.properties", "Hudi"),
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("schema/schema-0", "Paimon"),
    ],
)
def test_a_tables_files_are_never_read_as_plain_ones(cli, tmp_path, out, mark, kind):
    table = write_inputs(tmp_path / "lake/table/data").parent
    (table / mark).parent.mkdir()
    (table / mark).write_text("{}")
    for source in (table.parent, table / "data", table / "**/*.parquet", table.parent / "*/data"):
        assert f"{table} is a table in the {kind} format" in cli("label", source, out).err
    result = cli("label", table, out)
    assert (result.status, kind in result.err, out.exists()) == (1, True, False)
    assert cli("label", write_inputs(table.parent / "plain").parent / "p*", out).status == 0
