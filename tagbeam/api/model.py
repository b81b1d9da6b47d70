"""The Python API for labelling. It imports neither Beam nor torch."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict, overload

import pyarrow as pa

from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.pipeline.system.onnx_sessions import Device
from tagbeam.pipeline.tables.loaded_models import LoadedModels, ModelFile, card_share
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.pipeline.tables.whole_table import label_table
from tagbeam.schemas.errors import TagbeamError

_SHORT_TEXT = 100_000  # characters; such a text needs no table and no threads
_MISSING = ("nan", "<NA>", "NaT")  # how the missing values of NumPy and pandas print


class Span(TypedDict):
    """`start` and `end` count code points in a text, and tokens in a list of tokens."""

    label: str
    text: str
    start: int
    end: int
    score: float


class Model:
    """A loaded model; get one from `load`. Safe to use from many threads."""

    def __init__(self, options: TableOptions, files: Mapping[str, ModelFile] | None = None) -> None:
        self._options, self._loaded = options, LoadedModels.load(options, files)
        [(self.name, self._model)] = self._loaded.models.items()
        self.labels: tuple[str, ...] = self._model.tag_set.labels

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        """The pickle holds the file itself, which may be gone or replaced by the time that it is read."""
        return _unpickle, (self._model.serialised, self.name, self._options)

    @overload
    def label(self, texts: float | None, *, min_score: float = 0.0, input: str | None = None) -> None: ...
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
        """The spans of one string, or of each of many strings or token lists. None and NaN give None."""
        if isinstance(texts, str) and len(texts) < _SHORT_TEXT and not input and 0 <= min_score <= 1:
            with suppress(UnicodeError):  # the long way explains it
                labeller = self._loaded.labeller("text", min_score=min_score)
                return labeller.label(pa.array([texts.encode()], pa.large_binary())).columns[0].values.to_pylist()
        if isinstance(texts, str | bytes):
            return self.label([texts], min_score=min_score, input=input)[0]
        if hasattr(texts, "columns") or hasattr(texts, "column_names") or isinstance(texts, Mapping):
            raise TagbeamError("This is a table. Give `label` one of its columns, or use label_table(table, column).")
        if not isinstance(texts, Iterable):
            if texts is None or str(texts) in _MISSING:
                return None
            raise TagbeamError(f"Give a string, or many, and not {type(texts).__name__}.")
        try:
            column = texts if isinstance(texts, pa.Array | pa.ChunkedArray) else pa.array(list(texts), from_pandas=True)
        except (pa.ArrowException, UnicodeError, TypeError) as error:
            raise TagbeamError(f"Give strings, or lists of tokens, of valid Unicode: {error}") from None
        table = self.label_table(pa.table({"text": column}), keep=[], min_score=min_score, input=input)
        return table.column(0).to_pylist()

    def label_table(
        self,
        table: Any,
        column: str | Sequence[str] = "text",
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
        if hasattr(table, "iloc") and options.kept is not None and all(name in table for name in options.columns):
            # Columns of a pandas frame that go unused need not suit Arrow.
            table = table.loc[:, [str(name) in (*options.columns, *options.kept) for name in table.columns]]
        labelled, counts = label_table(self._loaded, table if isinstance(table, pa.Table) else pa.table(table), options)
        if counts.bad_rows:
            warnings.warn(counts.warning(), stacklevel=2)
        return labelled


def _unpickle(serialised: bytes, name: str, options: TableOptions) -> Model:
    model = OnnxModel.of(serialised, name, options.device, card_share(options))
    return Model(options, {name: ModelFile(name, model.digest)})


def load(model: str | Path = "ner", *, device: Device = "auto", workers: int | None = None) -> Model:
    """Load a built-in model, a `.onnx` file or a model folder. `NAME=MODEL` names its output column."""
    return Model(TableOptions(models=model, device=device, workers=workers))
