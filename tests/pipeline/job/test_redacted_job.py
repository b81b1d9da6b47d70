"""Rules, chosen labels and redaction in a job."""

import base64
import contextlib
import json
import pickle
import re
import zlib

import apache_beam as beam
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import found, planned, read_output, work, write_parquet

import tagbeam
from tagbeam import TagbeamError
from tagbeam.pipeline.beam import transforms
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.plan import make_plan
from tagbeam.pipeline.job.starting import begin, stage
from tagbeam.pipeline.tables.loaded_models import LoadedModels
from tagbeam.pipeline.tables.options import TableOptions

TICKET = "Maria Lopez asked about Bluefinch. Write to mlz77@example.org, or charge 4012 8888 8888 1881."
SECRETS = re.compile("maria|lopez|bluefinch|mlz77|8888 1881", re.IGNORECASE)


@pytest.fixture
def rules(tmp_path):
    (path := tmp_path / "rules.csv").write_text("text,label,id\nBluefinch,PROJECT,bluefinch-1\n")
    return path


def unpacked(text):
    """The text, and what any base64 in it holds."""
    yield text
    for run in re.findall(r"[A-Za-z0-9+/]{16,}={0,2}", text):
        with contextlib.suppress(ValueError, zlib.error):
            yield (data := base64.b64decode(run)).decode("latin-1")
            yield from unpacked(zlib.decompress(data).decode("latin-1"))


def leaks(folder, *messages):
    texts = list(messages)
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        texts += [str(path.relative_to(folder)), path.read_bytes().decode("latin-1")]
        if path.suffix == ".parquet":
            file = pq.ParquetFile(path)
            texts += map(repr, (file.read().to_pylist(), file.metadata.to_dict(), file.metadata.metadata))
    return {secret.lower() for text in texts for part in unpacked(text) for secret in SECRETS.findall(part)}


def parquet_tickets(folder):
    frame = pd.DataFrame({"id": [1, 2], "from": ["mlz77@example.org"] * 2, "text": [TICKET, "Bluefinch"]})
    frame.attrs["owner"] = "Maria Lopez"
    table = pa.table(frame.set_index("from"))
    pq.write_table(table.replace_schema_metadata(table.schema.metadata | {"by": "Maria Lopez"}), folder / "a.parquet")
    write_parquet(folder / "b.parquet", {"id": [3], "text": [TICKET.encode() + b"\xff"]})


def jsonl_tickets(folder):
    good = json.dumps({"id": 1, "text": TICKET, "seen": {"mlz77@example.org": 2}})
    others = [json.dumps({"id": 2, "text": ["Maria Lopez"]}), good[:-3], '{"text": "Maria", "text": "Lopez"}']
    (folder / "a.jsonl").write_text("\n".join([good, *others]))


def csv_tickets(folder):
    (folder / "a.csv").write_text(f'from,text\nMaria Lopez,"{TICKET}"\nMaria Lopez,{TICKET}\n')
    (folder / "headless.csv").write_text(f'Maria Lopez,"{TICKET}"\nMaria Lopez,Hi\n')
    (folder / "open.csv").write_text(f'from,text\nMaria Lopez,"{TICKET}\n')


@pytest.mark.parametrize("write", [parquet_tickets, jsonl_tickets, csv_tickets])
def test_nothing_that_was_removed_is_in_the_folder_or_the_messages(cli, tmp_path, out, rules, write):
    (source := tmp_path / "in").mkdir()
    write(source)
    options = ["--rules", rules, "--tags", "--row-id"]
    results = [cli("label", source, out, *options, "--redact", *more) for more in (["--dry-run"], [], [])]
    results.append(cli("report", out))
    assert not leaks(out, *(result.out + result.err for result in results))
    texts = read_output(out)["text"].to_pylist()
    assert re.fullmatch(r"\[PER\] asked about \[PROJECT\]\. Write to \[\w+\], or charge \[\w+\]\.", texts[0])
    assert (texts[-1], "are left out" in results[1].err) == (None, True)
    assert "asked about" in (out / "_report.html").read_text()
    cli("label", source, tmp_path / "plain", *options)
    assert len(leaks(tmp_path / "plain")) == 5


def test_plain_and_redacted_text_never_share_a_folder(cli, tmp_path):
    source = write_parquet(tmp_path / "a.parquet", {"text": [TICKET]})
    for name, first, second in (("a", [], ["--redact"]), ("b", ["--redact"], [])):
        cli("label", source, tmp_path / name, "-m", "pii", *first)
        assert "never share a folder" in cli("label", source, tmp_path / name, "-m", "pii", "--overwrite", *second).err


def test_redacting_more_removes_the_earlier_report(cli, tmp_path, out, rules):
    source = write_parquet(tmp_path / "a.parquet", {"text": [TICKET]})
    cli("label", source, out, "--redact", "--labels", "PER")
    cli("report", out)
    assert leaks(out) >= {"mlz77", "8888 1881"}
    assert "--rules was not set" in cli("label", source, out, "--redact", "--rules", rules).err
    assert cli("label", source, out, "--redact", "--rules", rules, "--overwrite").status == 0
    assert not leaks(out)


def test_a_column_that_turns_out_to_hold_text_is_dropped(cli, tmp_path, out):
    source = write_parquet(tmp_path / "in/a.parquet", {"text": ["Hi"], "from": [None]}).parent
    cli("label", source, out, "--redact")
    write_parquet(source / "b.parquet", {"text": ["Hi"], "from": ["Maria Lopez"]})
    result = cli("label", source, out, "--redact")
    assert (result.status, read_output(out).column_names, leaks(out, result.err)) == (0, ["text", "pii"], set())


def test_partitions_that_hold_text_need_consent(cli, tmp_path, out):
    source = write_parquet(tmp_path / "in/day=2024-05-01/a.parquet", {"text": ["Hi"]}).parent.parent
    assert cli("label", source, out, "--redact", "--dry-run").status == 0
    write_parquet(source / "day=2024-05-02/from=Maria/a.parquet", {"text": ["Hi"]})
    result = cli("label", source, out, "--redact")
    assert ("partitioned by 'from'" in result.err, leaks(out, result.err)) == (True, set())
    assert cli("label", source, out, "--redact", "--keep", "from").status == 0


def test_a_tables_partition_values_stay_out_of_the_record(cli, tmp_path, out):
    deltalake = pytest.importorskip("deltalake")
    rows, mapped = pa.table({"text": ["Hi"], "from": ["Maria Lopez"]}), {"delta.columnMapping.mode": "name"}
    deltalake.write_deltalake(tmp_path / "in", rows, partition_by=["from"], configuration=mapped)
    result = cli("label", tmp_path / "in", out, "--redact")
    assert (result.status, leaks(out, result.err)) == (0, set())


def test_a_resume_notices_edited_rules_and_other_labels(cli, tmp_path, out, rules):
    command = ["label", write_parquet(tmp_path / "a.parquet", {"text": [TICKET]}), out, "--rules", rules]
    assert cli(*command, "--labels", "PROJECT,LOC").status == 0
    assert [(span["text"], span["id"]) for span in read_output(out)["ner"][0].as_py()] == [("Bluefinch", "bluefinch-1")]
    assert "Nothing to do" in cli(*command, "--labels", "LOC", "--labels", "PROJECT").err
    assert "--labels was" in cli(*command).err
    rules.write_text("text,label\nRedfinch,PROJECT\n")
    assert "--rules was a file" in cli(*command, "--labels", "PROJECT,LOC", "--update").err


def test_rules_reach_remote_workers(tmp_path, out, rules):
    source = write_parquet(tmp_path / "a.parquet", {"text": [TICKET]})
    plan = planned(source, out, models="rules", rules=rules)
    order, options = stage(plan, local=False), TableOptions(models="rules", rules=rules)
    handler = pickle.dumps(transforms._TableHandler(options, plan.loaded, local=False))
    [copy], contents = order.rules, rules.read_bytes()
    assert (out / "_tagbeam/models" / f"{copy.digest}.rules").read_bytes() == contents
    work(plan, order, begin(order))
    del plan
    rules.unlink()
    assert LoadedModels.load(options, order.models, order.rules).markers["rules"].labels == ("PROJECT",)
    handler = pickle.loads(handler)
    [table] = handler.run_inference([pa.table({"text": [TICKET]})], handler.load_model())
    assert found(table["rules"][0].as_py()) == [("PROJECT", "Bluefinch")]


def test_rules_are_never_copied_to_a_redacted_folder(tmp_path, out, rules, s3):
    source = write_parquet(tmp_path / "a.parquet", {"text": [TICKET]})
    stage(planned(source, out, rules=rules), local=False)  # and never run
    order = stage(plan := planned(source, out, rules=rules, redact=True), local=False)
    assert (work(plan, order, begin(order)).complete, leaks(out)) == (True, set())
    with pytest.raises(TagbeamError, match="Put it in a bucket"):
        make_plan(str(source), str(s3 / "out"), JobOptions(rules=rules, redact=True), local=False)
    with pytest.raises(TagbeamError, match="outside the output folder"):
        planned(source, out, rules=rules.rename(out / "rules.csv"), redact=True)


def test_both_transforms_redact(tmp_path, out, rules):
    source = write_parquet(tmp_path / "a.parquet", {"text": ["Bluefinch is Bluefinch"], "from": ["Maria"]})
    options = {"rules": rules, "redact": True, "numbered": True}
    with beam.Pipeline("FnApiRunner") as pipeline:
        pipeline | tagbeam.LabelParquet(source, out, **options)
        tables = pipeline | beam.io.ReadFromParquetBatched(str(source)) | tagbeam.LabelTables(**options)
        tables | beam.Map(pq.write_table, tmp_path / "table.parquet")
    assert read_output(out) == pq.read_table(tmp_path / "table.parquet")
    assert read_output(out).drop_columns("pii").to_pylist() == [{"text": "[PROJECT_1] is [PROJECT_1]"}]
