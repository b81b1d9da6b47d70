"""One pool of threads for the heavy work, shared by everything that feeds it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Pool:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._threads: dict[int, ThreadPoolExecutor] = {}  # by process, since threads do not survive a fork
        self._feeders: set[object] = set()

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
        """Items and their results, in order. Each caller reads only as far ahead as its share of the pool needs."""
        waiting: deque[tuple[T, Future[R]]] = deque()
        threads = self._threads.setdefault(os.getpid(), ThreadPoolExecutor(self.workers, "tagbeam"))
        feeder = object()
        self._feeders.add(feeder)
        try:
            for item in items:
                waiting.append((item, threads.submit(work, item)))
                while len(waiting) > -(-self.workers // len(self._feeders)):
                    done, result = waiting.popleft()
                    yield done, result.result()
            while waiting:
                done, result = waiting.popleft()
                yield done, result.result()
        finally:
            self._feeders.discard(feeder)
            for _, result in waiting:
                result.cancel()
