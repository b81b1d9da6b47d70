"""Worker processes for work that holds the GIL.

A worker is a new interpreter on two pipes. So it opens no socket, never imports the user's script, and ends when its
parent does. It holds no work between calls and writes no file: when one dies, only the call that it was serving fails.
"""

import os
import pickle
import struct
import subprocess
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar

import numpy as np

from tagbeam.pipeline.system.library_tricks import as_if_absent
from tagbeam.schemas.errors import TagbeamError

R = TypeVar("R")

_PIPE_BYTES = 1 << 20
_VARIABLES = {
    "OPENBLAS_NUM_THREADS": "1",
    # Freed arrays stay with the process, or each new one would fault its pages in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(512 << 20),
}
_PROGRAM = f"from {__name__} import serve; serve()"


class _Channel:
    """Calls and their answers, in both directions. Arrays cross without being copied into the pickle."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader, self._writer = reader, writer
        with suppress(ImportError, AttributeError, OSError):  # only Linux can, and only up to a quota
            import fcntl

            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        self._send(("call", (function, arguments)))
        return self.serve()

    def serve(self) -> Any:
        """Answer the other side's calls until it answers ours."""
        while True:
            kind, content = self._receive()
            if kind == "result":
                return content
            if kind == "error":
                raise content
            function, arguments = content
            try:
                answer = "result", function(*arguments)
            except Exception as error:
                answer = "error", error
            self._send(answer)

    def _send(self, message: tuple[str, Any]) -> None:
        buffers: list[pickle.PickleBuffer] = []
        parts = [memoryview(pickle.dumps(message, 5, buffer_callback=buffers.append)), *(b.raw() for b in buffers)]
        try:
            self._writer.write(struct.pack(f"{len(parts) + 1}q", len(parts), *(part.nbytes for part in parts)))
            self._writer.writelines(parts)
            self._writer.flush()
        except BrokenPipeError:
            raise _Closed from None

    def _receive(self) -> tuple[str, Any]:
        [count] = self._read(8).view(np.int64)
        head, *buffers = map(self._read, self._read(8 * count).view(np.int64))
        return pickle.loads(head.data, buffers=buffers)

    def _read(self, size: int) -> Any:
        data = np.empty(size, np.uint8)
        if self._reader.readinto(data) < size:  # type: ignore[attr-defined]
            raise _Closed
        return data


class _Closed(BaseException):
    """The other process is gone. This is no `Exception`, so that no call tries to send it there."""


class _Worker:
    def __init__(self) -> None:
        self.process = process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _VARIABLES | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is the parent's business
        )
        assert process.stdin and process.stdout
        self.channel = _Channel(process.stdout, process.stdin)
        weakref.finalize(self, _end, process, os.getpid())


def _end(process: "subprocess.Popen[bytes]", parent: int) -> None:
    if os.getpid() == parent:  # and not a fork of it
        with suppress(BrokenPipeError), process:
            process.kill()


class Processes:
    """As many workers as there have been calls at one time."""

    def __init__(self, shared: object = None) -> None:
        """Each worker gets its copy of `shared` once, and finds it with `shared_here`."""
        self._shared = shared
        self._idle: dict[int, list[_Worker]] = {}  # by process, since a fork must not share its parent's pipes

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        idle = self._idle.setdefault(os.getpid(), [])
        try:
            worker, is_new = idle.pop(), False
        except IndexError:
            worker, is_new = _Worker(), True
        try:
            if is_new:
                worker.channel.call(_keep, self._shared)
            result = worker.channel.call(function, *arguments)
        except _Closed:
            status = worker.process.wait()
            cause = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            raise TagbeamError(f"A worker process {cause}. If memory ran out, use fewer --workers.") from None
        idle.append(worker)
        return result


_parent: _Channel | None = None
_shared: object = None


def _keep(shared: object) -> None:
    global _shared
    _shared = shared


def shared_here() -> Any:
    return _shared


def in_parent(function: Callable[..., R], *arguments: Any) -> R:
    """Run the function in the process that started this worker, or here if this is no worker."""
    return _parent.call(function, *arguments) if _parent else function(*arguments)


def serve() -> None:
    global _parent
    _parent = _Channel(sys.stdin.buffer, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # a stray print must not land in the pipe
    with suppress(_Closed), as_if_absent("pandas"):  # Arrow would import it, which takes longer than all the rest
        _parent.serve()
    os._exit(0)
