"""The Python API for labelling. It imports neither Beam nor torch."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypedDict, overload

import pyarrow as pa

from tagbeam.pipeline.system.onnx_sessions import Device
from tagbeam.pipeline.tables.loaded_models import LoadedModels
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.pipeline.tables.whole_table import label_table
from tagbeam.schemas.errors import TagbeamError


class Span(TypedDict):
    """`start` and `end` count code points in a text, and tokens in a list of tokens."""

    label: str
    text: str
    start: int
    end: int
    score: float


class Model:
    """A loaded model; get one from `load`. Safe to use from many threads."""

    def __init__(self, options: TableOptions) -> None:
        self._options, self._loaded = options, LoadedModels.load(options)
        [(self.name, model)] = self._loaded.models.items()
        self.labels: tuple[str, ...] = model.info.tag_set.labels

    def __reduce__(self) -> tuple[type["Model"], tuple[TableOptions]]:
        """Another process loads the file again."""
        return Model, (self._options,)

    @overload
    def label(self, texts: str, *, min_score: float = 0.0, input: str | None = None) -> list[Span]: ...  # type: ignore[overload-overlap]
    @overload
    def label(
        self, texts: Iterable[str | Sequence[str]], *, min_score: float = 0.0, input: str | None = None
    ) -> list[list[Span]]: ...
    @overload
    def label(
        self, texts: Iterable[Any], *, min_score: float = 0.0, input: str | None = None
    ) -> list[list[Span] | None]: ...

    def label(self, texts: Any, *, min_score: float = 0.0, input: str | None = None) -> Any:
        """The spans of one string, or of each of many strings or token lists. None gives None."""
        if isinstance(texts, str):
            return self.label([texts], min_score=min_score, input=input)[0]
        try:
            column = texts if isinstance(texts, pa.Array | pa.ChunkedArray) else pa.array(list(texts), from_pandas=True)
        except (pa.ArrowException, UnicodeError, TypeError) as error:
            raise TagbeamError(f"Give strings, or lists of tokens, of valid Unicode: {error}") from None
        table = self.label_table(pa.table({"text": column}), keep=[], min_score=min_score, input=input)
        return table.column(0).to_pylist()

    def label_table(
        self,
        table: Any,
        column: str = "text",
        *,
        keep: Sequence[str] | None = None,
        tags: bool = False,
        min_score: float = 0.0,
        input: str | None = None,
    ) -> pa.Table:
        """The table with the columns that `tagbeam label` adds.

        It may be an Arrow table, a pandas or Polars frame, or a Hugging Face dataset.
        """
        if hasattr(table, "with_format"):  # a Hugging Face dataset; slicing honours its shuffles and filters
            table = table.with_format("arrow")[:]
        options = TableOptions(column=column, keep=keep, tags=tags, min_score=min_score, input=input)
        labelled, counts = label_table(self._loaded, table if isinstance(table, pa.Table) else pa.table(table), options)
        if counts.bad_rows:
            warnings.warn(counts.warning(), stacklevel=2)
        return labelled


def load(model: str | Path = "ner", *, device: Device = "auto", workers: int | None = None) -> Model:
    """Load a built-in model, a `.onnx` file or a model folder. `NAME=MODEL` names its output column."""
    return Model(TableOptions(models=model, device=device, workers=workers))
