"""What all the formats but Parquet share: compression, encodings, choosing files, resuming."""

import bz2
import gzip
import json
import lzma
import re

import apache_beam as beam
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import zstandard
from helpers import planned, read_output, run_plan, toy_texts, write_parquet, written

import tagbeam
from tagbeam import TagbeamError
from tagbeam.pipeline.sources import byte_streams, scanned
from tagbeam.pipeline.sources.opening import open_inputs
from tagbeam.pipeline.sources.survey import Survey
from tagbeam.pipeline.system.storage import Location

PACKERS = {"gz": gzip.compress, "zst": zstandard.compress, "xz": lzma.compress, "bz2": bz2.compress}
TEXTS = toy_texts(30)


def arrow_stream(table):
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table, 4)
    return sink.getvalue().to_pybytes()


FILES = {
    "a.jsonl": "".join(json.dumps({"text": text}) + "\n" for text in TEXTS).encode(),
    "a.csv": pd.DataFrame({"text": TEXTS}).to_csv(index=False).encode(),
    "a.txt": "\n".join(TEXTS).encode(),
    "a.arrow": arrow_stream(pa.table({"text": TEXTS})),
}


@pytest.mark.parametrize("codec", PACKERS)
@pytest.mark.parametrize("name", FILES)
def test_every_member_is_read_and_a_cut_file_is_unreadable(read, small_blocks, name, codec):
    data, lines = FILES[name], name == "a.txt"
    packed = PACKERS[codec](data[:500]) + PACKERS[codec](data[500:])
    assert read(f"{name}.{codec}", packed, lines=lines) == ([{"text": text} for text in TEXTS], {})
    with pytest.raises(TagbeamError):
        read(f"{name}.{codec}", packed[:-60], lines=lines)


def test_a_long_zstd_window_is_refused_with_a_way_on(read):
    settings = zstandard.ZstdCompressionParameters(window_log=31, hash_log=10, chain_log=10, strategy=1)
    packer = zstandard.ZstdCompressor(compression_params=settings).compressobj()
    with pytest.raises(TagbeamError, match="zstd -d --long=31"):
        read("a.jsonl.zst", packer.compress(FILES["a.jsonl"]) + packer.flush())


@pytest.mark.parametrize("name", FILES)
def test_a_large_file_resumes_by_unit_without_a_second_scan(tmp_path, out, small_blocks, monkeypatch, ner, name):
    (source := tmp_path / name).write_bytes(FILES[name])
    options = {"row_id": True, "lines": name == "a.txt"}
    run_plan(planned(source, out, **options))
    table, before = read_output(out), written(out)
    assert (table["source_row"].to_pylist(), table["ner"].to_pylist()) == (list(range(30)), ner.label(TEXTS))
    (out / sorted(before)[3]).unlink()
    with monkeypatch.context() as patch:
        patch.setattr(scanned.ScannedSource, "_cut", None)
        assert run_plan(planned(source, out, **options)).complete
        assert planned(source, out, **options).finished
    assert (read_output(out), len(written(out).items() - before.items())) == (table, 1)

    source.write_bytes(FILES[name].replace(b"Paris", b"Parma"))
    with pytest.raises(TagbeamError, match="has changed"):
        planned(source, out, **options)
    run_plan(planned(source, out, limit=4, overwrite=True, **options))
    assert len(read_output(out)) == 4


def test_lines(read):
    rows, faults = read("a.txt", "\ufeffa\u2028b\x85c\r\n\nd\re\n".encode() + b"\xff\nlast", lines=True)
    assert [row["text"] for row in rows] == ["a\u2028b\x85c", "", "d\re", None, "last"]
    assert list(faults) == [3]


@pytest.mark.parametrize("name", ["a.txt.gz", "a.jsonl.gz"])
def test_long_lines(read, small_blocks, monkeypatch, name):
    monkeypatch.setattr(byte_streams, "MOST_LINE_BYTES", 100)
    monkeypatch.setattr(byte_streams, "_MOST_SKIPPED_BYTES", 1000)
    short, long, lines = b'{"text": "Hi"}\n', b'{"text": "%s"}' % (b"x" * 200), "txt" in name
    rows, faults = read(name, gzip.compress(short * 2 + long + b"\n" + short * 2 + long), lines=lines)
    assert ([bool(row["text"]) for row in rows], list(faults)) == ([True, True, False] * 2, [2, 5])
    with pytest.raises(TagbeamError, match="line 2 is over the limit"):
        read(name, gzip.compress(short + long * 9), lines=lines)


def test_a_text_file_is_a_row_unless_it_is_too_large(cli, tmp_path, out):
    (source := tmp_path / "in").mkdir()
    (source / "a.txt").write_bytes("\ufeffWe love\r\n\r\nParis".encode())
    assert cli("label", source, out).status == 0
    assert read_output(out)["text"].to_pylist() == ["We love\r\n\r\nParis"]
    (source / "b.txt.zst").write_bytes(zstandard.compress(b"word\n" * 4_000_000))
    result = cli("label", source, out)
    assert (result.status, "Pass --lines" in result.err, len(written(out))) == (1, True, 1)
    assert re.search("Rows +5\n", cli("label", source, tmp_path / "o", "--lines", "--limit", 5, "--dry-run").out)


@pytest.mark.parametrize("encoding", ["cp1252", "UTF-16"])
def test_encodings(read, small_blocks, encoding):
    data = ("id;text\r\n" + "1;Zoë – café\r\n" * 20).encode(encoding)
    assert read("a.csv", data, encoding=encoding) == ([{"id": "1", "text": "Zoë – café"}] * 20, {})


def test_options_that_do_not_fit_are_named(cli, tmp_path, out):
    (source := tmp_path / "a.csv").write_text("text\nHi\n", encoding="utf-16")
    assert "Pass --encoding utf-16" in cli("label", source, out).err
    assert "no encoding 'base64'" in cli("label", source, out, "--encoding", "base64").err
    assert "--lines is for .txt" in cli("label", source, out, "--lines").err
    parquet = write_parquet(tmp_path / "a.parquet", {"text": ["Hi"]})
    assert "--encoding is for" in cli("label", parquet, out, "--encoding", "latin-1").err
    assert "does not tell its format" in cli("label", source.rename(tmp_path / "a.log"), out).err


def test_a_mix_of_formats_is_refused_with_globs_that_choose(cli, tmp_path, out):
    (source := tmp_path / "in/deep").mkdir(parents=True)
    for name in ("a.jsonl", "a.ndjson", "a.jsonl.bak", "a.csv", "a.CSV"):
        (source / name).write_bytes(FILES["a.csv" if "csv" in name.lower() else "a.jsonl"])
    for given in (source.parent, source / "a*", source.parent / "d*"):
        globs = re.findall("'(.*?)' for", cli("label", given, out).err)
        assert [len(planned(glob, out).pending) for glob in globs] == [2, 2]
    assert planned(globs[1], out).notes == ["Skipped as leftovers: deep/a.jsonl.bak."]
    write_parquet(source / "b", {"text": ["Hi"]})
    assert [unit.path for unit in planned(source, out).pending] == ["b"]


def test_a_saved_hugging_face_dataset(cli, tmp_path, out):
    import datasets

    rows = datasets.Dataset.from_dict({"text": TEXTS, "kind": ["x", "y"] * 15}).class_encode_column("kind")
    datasets.DatasetDict({"train": rows, "test": rows}).save_to_disk(tmp_path / "in")
    datasets.load_from_disk(tmp_path / "in").map(lambda row: {"more": 1})
    assert cli("label", tmp_path / "in", out).status == 0
    features = datasets.Features.from_arrow_schema((table := read_output(out)).schema)
    assert (table["text"].to_pylist(), features["kind"].names) == (TEXTS * 2, ["x", "y"])


def test_arrow_files_of_other_writers(read, small_blocks, tmp_path):
    coded = pa.table({"text": pa.array(TEXTS).dictionary_encode()})
    assert read("a.arrow", arrow_stream(coded))[0] == [{"text": text} for text in TEXTS]
    (frame := pl.DataFrame({"text": TEXTS, "kind": pl.Series(TEXTS, dtype=pl.Categorical)})).write_ipc(
        tmp_path / "b.arrow"
    )
    run_plan(planned(tmp_path / "b.arrow", tmp_path / "polars"))
    assert pl.read_parquet(tmp_path / "polars/*.parquet").drop("ner").equals(frame)
    pd.DataFrame({"text": TEXTS}, pd.RangeIndex(5, 35, name="doc")).to_feather(tmp_path / "b.arrow", chunksize=4)
    assert [row["doc"] for row in read("a.arrow", (tmp_path / "b.arrow").read_bytes())[0]] == list(range(5, 35))
    read("a.arrow", arrow_stream(pa.table({"text": ["Hi"], "span": [pa.MonthDayNano([1, 2, 3])]})))
    with pytest.raises(TagbeamError, match="'span' holds Arrow's type"):
        planned(tmp_path / "a.arrow", tmp_path / "out")


def test_the_beam_transform_on_a_bucket(s3, out, small_blocks):
    (s3 / "in/a.txt").write("\n".join(TEXTS).encode("utf-16"))
    with beam.Pipeline("FnApiRunner") as pipeline:
        pipeline | tagbeam.LabelParquet(str(s3 / "in"), out, lines=True, encoding="utf-16")
    assert read_output(out)["text"].to_pylist() == TEXTS


def test_the_python_api_raises_for_an_unreadable_file_after_the_others(tmp_path, out):
    (source := tmp_path / "in").mkdir()
    (source / "a.csv").write_bytes(FILES["a.csv"])
    (source / "b.csv").write_text('text\n"open\n')
    with pytest.raises(TagbeamError, match=r"b\.csv: the quote that opens on line 2"):
        tagbeam.label_files(source, out)
    assert (len(read_output(out)), (out / "_SUCCESS").exists()) == (30, False)
    (source / "b.csv").write_text('text\n"closed"\n')
    assert [tagbeam.label_files(source, out).rows for _ in range(2)] == [31, 31]


def test_a_sample_scans_only_as_far_as_it_needs(tmp_path, out, small_blocks):
    (source := tmp_path / "in").mkdir()
    (source / "a.jsonl").write_bytes(FILES["a.jsonl"] + b'{"text": "Hi", "late": 1}')
    (source / "b.jsonl").write_text("junk")
    survey = Survey.of(open_inputs(str(source), Location.parse(out)), None, most_bytes=300)
    assert (survey.schemas["a.jsonl"].names, survey.unreadable) == (["text"], {})
    assert 300 <= survey.units[-1].end < 600
