"""Worker processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import wait_for

from tagbeam import TagbeamError
from tagbeam.pipeline.system.processes import Processes, in_parent, shared_here

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_calls_run_elsewhere_and_may_call_back():
    processes, large = Processes(), np.arange(3_000_000)
    worker = processes.call(os.getpid)
    assert (worker != os.getpid(), processes.call(in_parent, os.getpid)) == (True, os.getpid())
    assert (processes.call(in_parent, np.negative, large) == -large).all()
    assert (processes.call(print, "stray"), processes.call(os.getpid)) == (None, worker)
    assert not [
        link for link in Path(f"/proc/{worker}/fd").iterdir() if int(link.name) > 2 and "socket" in str(link.resolve())
    ]
    with pytest.raises(ValueError, match="invalid literal"):
        processes.call(in_parent, int, "x")


def test_what_is_shared_crosses_once_for_each_worker():
    processes = Processes(shared := ["first"])
    assert processes.call(shared_here) == ["first"]
    shared.append("second")
    assert processes.call(shared_here) == ["first"]


def test_a_dead_worker_is_an_error_and_the_next_call_works():
    processes = Processes()
    with pytest.raises(TagbeamError, match="killed by signal 9"):
        processes.call(signal.raise_signal, signal.SIGKILL)
    os.kill(processes.call(os.getpid), signal.SIGKILL)
    with pytest.raises(TagbeamError, match="killed by signal 9"):
        processes.call(len, bytes(10**7))
    assert processes.call(abs, -1) == 1


def test_an_unguarded_script_runs_once_and_its_workers_die_with_it(tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('a file of the user was imported')")
    (tmp_path / "script").mkdir()
    (tmp_path / "script/main.py").write_text(
        "import os\nfrom tagbeam.pipeline.system.processes import Processes\n"
        "processes = Processes()\nprint(processes.call(os.getpid), flush=True)\nos.kill(os.getpid(), 9)"
    )
    [worker] = subprocess.run([sys.executable, "script/main.py"], cwd=tmp_path, stdout=subprocess.PIPE).stdout.split()
    status = Path(f"/proc/{int(worker)}/cmdline")
    wait_for(lambda: not status.exists() or not status.read_bytes())
