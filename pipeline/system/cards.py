"""The GPUs. One process drives them all, from a few fixed threads and within one memory budget for each."""

import contextlib
import ctypes
import io
import itertools
import re
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from tagbeam.pipeline.system.onnx_sessions import CUDA, cuda_failure, cuda_session, onnxruntime
from tagbeam.pipeline.system.processes import in_parent

CALLS_PER_CARD = 4  # each thread costs streams and cuDNN handles, outside any budget
_RESERVED_BYTES = 1 << 30  # for those
_LEAST_CALL_BYTES = 32 << 20
_RECOVERY = 1.05  # after running out, the size of calls grows by this with each one that works
_OUT_OF_MEMORY = re.compile(
    r"out of memory|failed to allocate|alloc(ation)?_failed|bad_alloc|smaller than requested bytes", re.IGNORECASE
)


class CardFull(Exception):
    """The call needed more memory than its card had."""


@dataclass(frozen=True)
class CardMemory:
    free: int
    total: int


def card_memories() -> list[CardMemory]:
    """Of the cards that CUDA shows this process, in its order."""
    ort = onnxruntime()
    with contextlib.redirect_stdout(io.StringIO()):
        ort.preload_dlls()
    ort.set_default_logger_severity(3)
    major = ort.cuda_version.partition(".")[0]
    try:
        runtime = ctypes.CDLL(f"cudart64_{major}.dll" if sys.platform == "win32" else f"libcudart.so.{major}")
    except OSError as error:
        raise cuda_failure(str(error)) from None

    def check(status: int) -> None:
        if status:
            runtime.cudaGetErrorString.restype = ctypes.c_char_p
            raise cuda_failure(f"CUDA failure {status}: {runtime.cudaGetErrorString(status).decode()}")

    count, free, total, memories = ctypes.c_int(), ctypes.c_size_t(), ctypes.c_size_t(), []
    check(runtime.cudaGetDeviceCount(ctypes.byref(count)))
    for card in range(count.value):
        check(runtime.cudaSetDevice(card))
        check(runtime.cudaMemGetInfo(ctypes.byref(free), ctypes.byref(total)))
        memories.append(CardMemory(free.value, total.value))
    return memories


def budgets(memories: Sequence[CardMemory], share: float) -> dict[int, int]:
    """Bytes by card, for a process that is due this share of the machine. A card that others have filled is left out.

    >>> budgets([CardMemory(2 << 30, 80 << 30), CardMemory(80 << 30, 80 << 30)], 0.5) == {1: 39 << 30}
    True
    """
    room = [min(memory.free, int(share * memory.total)) for memory in memories]
    return {card: size - min(_RESERVED_BYTES, size // 2) for card, size in enumerate(room) if 4 * size >= max(room)}


def _register_arena(card: int, budget: int) -> None:
    """All sessions on the card share this, so several models need no more memory than the hungriest."""
    ort = onnxruntime()
    place = ort.OrtMemoryInfo("Cuda", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, card, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator_v2(CUDA, place, {"device_id": str(card)}, ort.OrtArenaCfg({"max_mem": budget}))


class Cards:
    def __init__(self, share: float) -> None:
        self.budgets = budgets(card_memories(), share)
        for card, budget in self.budgets.items():
            _register_arena(card, budget)
        self.call_bytes = self._most_call_bytes = min(self.budgets.values()) // CALLS_PER_CARD
        self._own, turns = threading.local(), itertools.cycle(self.budgets)
        self._threads = ThreadPoolExecutor(
            CALLS_PER_CARD * len(self.budgets), "card", lambda: setattr(self._own, "card", next(turns))
        )

    def run(self, sessions: Mapping[int, Any], outputs: Sequence[str], inputs: Mapping[str, Any]) -> list[Any]:
        """Run on whichever card has a thread free."""
        try:
            results = self._threads.submit(self._run_here, sessions, outputs, inputs).result()
        except Exception as error:  # ONNX Runtime's errors share no narrower base, and cannot be pickled
            if not _OUT_OF_MEMORY.search(str(error)):
                raise RuntimeError(str(error)) from None
            self.call_bytes = max(min(_LEAST_CALL_BYTES, self._most_call_bytes), self.call_bytes // 2)
            raise CardFull from None
        self.call_bytes = min(self._most_call_bytes, int(self.call_bytes * _RECOVERY))
        return results

    def _run_here(self, sessions: Mapping[int, Any], outputs: Sequence[str], inputs: Mapping[str, Any]) -> list[Any]:
        options = onnxruntime().RunOptions()
        if self.call_bytes < self._most_call_bytes:
            # What a failed call held is of no use to later ones until the arena has given it back.
            options.add_run_config_entry("memory.enable_memory_arena_shrinkage", f"gpu:{self._own.card}")
        return sessions[self._own.card].run(outputs, inputs, options)


_cards: Cards | None = None
_sessions: "weakref.WeakValueDictionary[int, CardSession]" = weakref.WeakValueDictionary()


class CardSession:
    """A model on every card. In a worker process it is a handle, and its calls run in the parent."""

    def __init__(self, model: bytes, share: float) -> None:
        """The first model that a process loads sets its share."""
        global _cards
        self._cards = _cards = _cards or Cards(share)
        self._by_card = {card: cuda_session(model, card) for card in self._cards.budgets}
        self._key = id(self)
        _sessions[self._key] = self

    def __getstate__(self) -> dict[str, int]:
        return {"_key": self._key}

    def get_modelmeta(self) -> Any:
        return next(iter(self._by_card.values())).get_modelmeta()

    @property
    def call_bytes(self) -> int:
        """How much of a card one call may use just now."""
        return in_parent(_call_bytes, self._key)

    def run(self, outputs: Sequence[str], inputs: Mapping[str, Any]) -> list[Any]:
        return in_parent(_run, self._key, outputs, inputs)


def _call_bytes(key: int) -> int:
    return _sessions[key]._cards.call_bytes


def _run(key: int, outputs: Sequence[str], inputs: Mapping[str, Any]) -> list[Any]:
    session = _sessions[key]
    return session._cards.run(session._by_card, outputs, inputs)
