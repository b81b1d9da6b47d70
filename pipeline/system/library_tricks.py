"""Every trick on a library's insides."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class _Absent:
    names: tuple[str, ...]

    def find_spec(self, name: str, *_: object) -> None:
        if name in self.names:
            raise ModuleNotFoundError(f"{name} is not needed here", name=name)


@contextmanager
def as_if_absent(*names: str) -> Iterator[None]:
    """Keeps libraries from slow, optional packages: in the block, importing these fails unless they are loaded."""
    finder = _Absent(names)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


class _StoreOnce(argparse._StoreAction):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if (first := parser.given.setdefault(self.dest, values)) != values:
            parser.error(f"{option_string} takes one value, and was given both {first} and {values}")
        super().__call__(parser, namespace, values, option_string)


class StrictParser(argparse.ArgumentParser):
    """Refuses an option that is given two values, where argparse would drop the first."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.given: dict[str, object] = {}
        for name in (None, "store"):
            self.register("action", name, _StoreOnce)

    def parse_known_args(self, *arguments: Any, **options: Any) -> Any:
        self.given = {}
        return super().parse_known_args(*arguments, **options)
