"""The one error type that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager

_EXTRAS = {"torch": "train", "onnx": "train", "safetensors": "train", "matplotlib": "train", "transformers": "distill"}
_EXTRAS |= {"deltalake": "delta", "pyiceberg": "iceberg"}


class TagbeamError(Exception):
    """A fault in the input or the set-up. The message gives the value, the reason and the next step."""


@contextmanager
def explaining_extras() -> Iterator[None]:
    """Turn a missing optional package into the name of the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (extra := _EXTRAS.get((error.name or "").partition(".")[0])) is None:
            raise
        raise TagbeamError(
            f"This needs {error.name}. Install tagbeam's `{extra}` extra (in a checkout: pip install '.[cpu,{extra}]')."
        ) from None
