"""Real processes: killed, interrupted, and watched for sockets."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import COMMAND, read_output, toy_texts, wait_for, write_inputs, write_parquet

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and /proc")


def test_twenty_kills_lose_and_double_nothing(tmp_path):
    source = write_inputs(tmp_path / "in", files=40, rows=150)
    subprocess.run([sys.executable, Path(__file__).with_name("kill_and_rerun.py"), source, tmp_path, "20"], check=True)
    clean, outputs = read_output(tmp_path / "clean"), list(tmp_path.glob("killed-*"))
    assert (len(clean), len(outputs) >= 20) == (6000, True)
    for output in outputs:
        assert read_output(output).equals(clean)
        assert (output / "_SUCCESS").exists()
        assert not list(output.rglob("*.tmp"))


def test_a_local_run_has_no_sockets_and_ends_cleanly_on_ctrl_c(tmp_path):
    source = write_parquet(tmp_path / "in.parquet", {"text": toy_texts(1000) * 900})
    process = subprocess.Popen(
        [*COMMAND, "label", source, tmp_path / "out"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_for(
            lambda: list(tmp_path.glob("out/_tagbeam/owner/*owns*")) and list(tmp_path.glob("out/*/drafts/.*.tmp"))
        )
        opened = [str(link.resolve()) for link in Path(f"/proc/{process.pid}/fd").iterdir() if int(link.name) > 2]
        assert not [name for name in opened if "socket:" in name]
        assert "libtorch" not in Path(f"/proc/{process.pid}/maps").read_text()
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert (process.returncode, message.splitlines()[-1][:12]) == (130, "Interrupted.")
    assert len(message.splitlines()) == 1  # and nothing from a library
    assert not [path for path in (tmp_path / "out").rglob("*") if path.suffix in (".tmp", ".parquet")]


STUCK = """
import pathlib, signal, sys, threading
from tagbeam.cli.main import main
from tagbeam.pipeline.tables.labeller import Labeller
signal.signal(signal.SIGINT, signal.default_int_handler)
Labeller.label = lambda *_: (pathlib.Path("stuck").touch(), threading.Event().wait())
sys.exit(main())
"""


def test_ctrl_c_ends_a_job_that_is_stuck_in_one_call(tmp_path):
    command = [sys.executable, "-c", STUCK, "label", write_inputs(tmp_path / "in"), "out", "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        try:
            wait_for((tmp_path / "stuck").exists)
            process.send_signal(signal.SIGINT)
            message = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, message.count("Interrupted."), "Traceback" in message) == (130, 1, False)


def test_of_three_jobs_at_once_one_wins_and_twins_both_do(tmp_path):
    source = write_inputs(tmp_path / "in")

    def together(inputs, output):
        jobs = [
            subprocess.Popen([*COMMAND, "label", path, output], stderr=subprocess.PIPE, text=True) for path in inputs
        ]
        return [(job.communicate()[1], job.returncode) for job in jobs]

    results = together(sorted(source.iterdir()), tmp_path / "out")
    [winner] = [number for number, (_, status) in enumerate(results) if status == 0]
    assert read_output(tmp_path / "out")["id"].to_pylist() == list(range(20 * winner, 20 * winner + 20))
    for loser, (message, status) in enumerate(results):
        assert status == 0 or any(f"part{other}.parquet" in message for other in {0, 1, 2} - {loser})

    assert [status for _, status in together([source, source], tmp_path / "twins")] == [0, 0]
    assert read_output(tmp_path / "twins")["id"].to_pylist() == list(range(60))
