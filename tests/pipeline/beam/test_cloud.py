"""Object stores through their emulators, and a Dataflow submission caught by a stub. All on loopback."""

import io
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import planned, toy_texts

from tagbeam.pipeline.annotators.catalogue import locate_model
from tagbeam.pipeline.beam.dataflow import dataflow_defaults
from tagbeam.pipeline.beam.launch import Launcher
from tagbeam.pipeline.system.listing import files_below
from tagbeam.pipeline.system.storage import Draft, Location
from tagbeam.schemas.errors import TagbeamError


def upload(place, texts):
    pq.write_table(pa.table({"text": texts}), buffer := io.BytesIO())
    place.write(buffer.getvalue())


def labels(folder):
    names = sorted(name for name in files_below(folder) if name.endswith(".parquet"))
    return [row for name in names for row in pq.read_table(io.BytesIO((folder / name).read()))["ner"].to_pylist()]


@pytest.mark.parametrize("store", ["s3", "gs"])
def test_labelling_and_resuming(cli, request, store, ner):
    bucket = request.getfixturevalue(store)
    texts, out = toy_texts(30), bucket / "out"
    (bucket / "ner.onnx").write(locate_model("ner").read())
    upload(bucket / "in/day=1/a.parquet", texts[:10])
    upload(bucket / "in/day=2/a.parquet", texts[10:20])
    command = ("label", bucket / "in", out, "-m", bucket / "ner.onnx")
    assert cli(*command).status == 0
    assert labels(out) == ner.label(texts[:20])

    (out / "day=2/a-000000000000.parquet").delete()
    upload(bucket / "in/day=3/a.parquet", texts[20:])
    assert "10 rows are done and 20 are left" in cli(*command).err
    assert (labels(out), (out / "_SUCCESS").is_file()) == (ner.label(texts), True)

    (bucket / "in/day=1/a.parquet").delete()
    assert "is gone" in cli(*command).err
    assert cli(*command, "--update").status == 0
    assert labels(out) == ner.label(texts[10:])
    assert cli("report", out).status == 0

    draft = Draft(out / "half.parquet", bucket / "drafts")
    draft.stream.write(b"half")
    draft.discard()
    assert not [name for name in files_below(bucket) if "half" in name or name.endswith(".tmp")]


WITHOUT_CREDENTIALS = """
import sys, google.auth, google.auth.credentials
google.auth.default = lambda *_, **__: (google.auth.credentials.AnonymousCredentials(), "test")
from tagbeam.cli.main import main
sys.exit(main())
"""


@pytest.fixture
def submit():
    jobs = []

    class Dataflow(BaseHTTPRequestHandler):
        def do_POST(self):
            jobs.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"id": "job-1", "currentState": "JOB_STATE_PENDING"}')

    def run(*arguments):
        flags = ["--runner", "DataflowRunner", "--project", "my-project", "--region", "us-central1", "--no_auth"]
        flags += ["--dataflow_endpoint", f"http://localhost:{server.server_port}", "--no_wait_until_finish"]
        command = [sys.executable, "-c", WITHOUT_CREDENTIALS, "label", *map(str, arguments), *flags]
        return subprocess.run(command, capture_output=True, text=True, timeout=200), jobs

    with HTTPServer(("127.0.0.1", 0), Dataflow) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield run
        server.shutdown()


def test_a_dataflow_submission(gs, submit, toy_model):
    upload(gs / "in/a.parquet", toy_texts(10))
    image = "registry.example/tagbeam:1"
    result, jobs = submit(
        gs / "in", gs / "out", "-m", toy_model, "--image", image, "--gpu", "nvidia-l4", "--disk_size_gb", 77
    )
    assert result.returncode == 0, result.stderr
    assert "job-1 is submitted" in result.stderr

    [environment] = [job["environment"] for job in jobs]
    [pool] = environment["workerPools"]
    assert [entry["containerImage"] for entry in pool["sdkHarnessContainerImages"]] == [image]
    assert (pool["machineType"], pool["diskSizeGb"], pool["numWorkers"]) == ("g2-standard-16", 77, 1)
    options = environment["sdkPipelineOptions"]["options"]
    assert options["dataflow_service_options"] == ["worker_accelerator=type:nvidia-l4;count:1;install-nvidia-driver"]
    assert "no_use_multiple_sdk_containers" in environment["experiments"]
    assert int(options["number_of_worker_harness_threads"]) == 8

    files = files_below(gs / "out")
    [copy] = [name for name in files if name.startswith("_tagbeam/models/")]
    assert not (gs / "out/_tagbeam/job.json").is_file()  # the stub ran nothing
    assert (gs / "out" / copy).read() == (toy_model / "model.onnx").read_bytes()
    assert [info.size < 200_000 for name, info in files.items() if name.endswith("pipeline.pb")] == [True]


def test_dataflow_mistakes_fail_before_anything_is_written(cli, tmp_path):
    upload(Location.parse(tmp_path / "a.parquet"), ["Hi"])
    command = ("label", tmp_path / "a.parquet", tmp_path / "out", "--runner", "DataflowRunner", "--project", "p")
    assert "needs --region and --image" in cli(*command).err
    assert "cannot reach" in cli(*command, "--region", "r", "--image", "i").err
    assert not (tmp_path / "out").exists()


def test_the_machine_follows_the_card(gs):
    upload(gs / "in/a.parquet", ["Hi"])
    plan = planned(gs / "in", gs / "out")

    def flags(gpu=None, accelerator=None):
        given = ["--project", "p", "--region", "r"]
        given += ["--dataflow_service_options", f"worker_accelerator={accelerator}"] * bool(accelerator)
        return dataflow_defaults(plan, Launcher.from_flags(given).given, gpu, "image")

    assert "--machine_type=n2d-standard-8" in flags()
    assert "--machine_type=g2-standard-16" in flags(accelerator="type:nvidia-l4;count:1;install-nvidia-driver")
    assert "--autoscaling_algorithm=NONE" not in flags("nvidia-l4")
    assert {"--autoscaling_algorithm=NONE", "--num_workers=1"} < set(flags("nvidia-h100-80gb"))
    assert any(flag.endswith("driver;provisioning_model:FLEX_START") for flag in flags("nvidia-h100-80gb"))
    for accelerator in ("type:nvidia-l4;count:2", "type:tpu-v5p-slice"):
        with pytest.raises(TagbeamError, match="needs --machine_type"):
            flags(accelerator=accelerator)
    shared = flags(accelerator="type:nvidia-l4;count:1;install-nvidia-driver;use_nvidia_mps")
    assert "--experiments=no_use_multiple_sdk_containers" in set(flags("nvidia-l4")) - set(shared)
