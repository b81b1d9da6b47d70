"""Keeping libraries from importing slow, optional packages that a job never uses."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class _Absent:
    names: tuple[str, ...]

    def find_spec(self, name: str, *_: object) -> None:
        if name in self.names:
            raise ModuleNotFoundError(f"{name} is not needed here", name=name)


@contextmanager
def as_if_absent(*names: str) -> Iterator[None]:
    """Within the block, importing these fails unless they are already loaded."""
    finder = _Absent(names)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
