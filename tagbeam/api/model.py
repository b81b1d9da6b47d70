"""The Python API for labelling. It imports neither Beam nor torch."""

import logging
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, Unpack, overload

import pyarrow as pa

from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.pipeline.system.onnx_sessions import Device
from tagbeam.pipeline.tables.loaded_models import LoadedModels, ModelFile, card_share
from tagbeam.pipeline.tables.options import Files, TableOptions
from tagbeam.pipeline.tables.whole_table import label_table
from tagbeam.schemas.errors import TagbeamError

if TYPE_CHECKING:
    from tagbeam.pipeline.annotators.rules import Rules

_MISSING = ("nan", "<NA>", "NaT")  # how the missing values of NumPy and pandas print


class Span(TypedDict):
    """`start` and `end` count code points in a text, and tokens in a list of tokens."""

    label: str
    text: str
    start: int
    end: int
    score: float
    id: NotRequired[str | None]  # if the rules have ids


class _Choices(TypedDict, total=False):
    min_score: float
    labels: Sequence[str] | str | None
    input: str | None


class Model:
    """A loaded model; get one from `load`. Safe to use from many threads."""

    def __init__(self, loaded: LoadedModels) -> None:
        self._loaded = loaded
        [(self.name, self._marker)] = loaded.markers.items()
        self.labels: tuple[str, ...] = self._marker.labels

    @property
    def _model(self) -> OnnxModel | None:
        return self._loaded.models.get(self.name)

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        """The pickle holds the model and the rules, whose files may be gone or replaced when it is read."""
        loaded, serialised = self._loaded, self._model and self._model.serialised
        return _unpickle, (serialised, self._marker.rules, loaded.options, dict(loaded.files), loaded.rule_files)

    @overload
    def label(self, texts: float | None, **choices: Unpack[_Choices]) -> None: ...
    @overload
    def label(self, texts: str, **choices: Unpack[_Choices]) -> list[Span]: ...  # type: ignore[overload-overlap]
    @overload
    def label(self, texts: Iterable[str | Sequence[str]], **choices: Unpack[_Choices]) -> list[list[Span]]: ...
    @overload
    def label(self, texts: Iterable[Any], **choices: Unpack[_Choices]) -> list[list[Span] | None]: ...

    def label(self, texts: Any, **choices: Unpack[_Choices]) -> Any:
        """The spans of one string, or of each of many strings or token lists. None and NaN give None.

        The keywords are `min_score`, `labels` and `input`, as in `label_table`.
        """
        return self._first_column(texts, **choices)

    def redact(self, texts: Any, *, numbered: bool = False, **choices: Unpack[_Choices]) -> Any:
        """One string, or each of many, with every span replaced by its label. It takes what `label` takes."""
        return self._first_column(texts, redact=True, numbered=numbered, **choices)

    def _first_column(self, texts: Any, **options: Any) -> Any:
        if isinstance(texts, str | bytes):
            return self._first_column([texts], **options)[0]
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
        return self.label_table(pa.Table.from_arrays([column], ["text"]), keep=[], **options).column(0).to_pylist()

    def label_table(
        self,
        table: Any,
        column: str | Sequence[str] = "text",
        *,
        keep: Sequence[str] | None = None,
        tags: bool = False,
        min_score: float = 0.0,
        labels: Sequence[str] | str | None = None,
        input: str | None = None,
        redact: bool = False,
        numbered: bool = False,
    ) -> pa.Table:
        """The table with the columns that `tagbeam label` adds.

        It may be an Arrow table, a pandas or Polars frame, or a Hugging Face dataset.
        """
        if hasattr(table, "with_format"):  # a Hugging Face dataset; slicing honours its shuffles and filters
            table = table.with_format("arrow")[:]
        options = TableOptions(
            column=column,
            keep=keep,
            tags=tags,
            min_score=min_score,
            labels=labels,
            input=input,
            redact=redact,
            numbered=numbered,
        )
        if hasattr(table, "iloc") and options.kept is not None and all(name in table for name in options.columns):
            # Columns of a pandas frame that go unused need not suit Arrow.
            table = table.loc[:, [str(name) in (*options.columns, *options.kept) for name in table.columns]]
        labelled, counts = label_table(self._loaded, table if isinstance(table, pa.Table) else pa.table(table), options)
        for note in counts.notes:
            logging.getLogger("tagbeam").warning(note)
        if counts.bad_rows:
            warnings.warn(counts.warning(), stacklevel=2)
        return labelled


def _unpickle(
    serialised: bytes | None,
    rules: "Rules | None",
    options: TableOptions,
    files: dict[str, ModelFile],
    rule_files: tuple[ModelFile, ...],
) -> Model:
    # While these two are held, loading finds them by their digests and reads no file.
    _held = (
        serialised and OnnxModel.of(serialised, "a pickle", options.device, card_share(options)),
        rules and rules.shared(),
    )
    return Model(LoadedModels.load(options, files, rule_files))


def load(
    model: str | Path = "ner",
    *,
    rules: Files | None = None,
    phone_region: str = "US",
    device: Device = "auto",
    workers: int | None = None,
) -> Model:
    """Load a built-in model, a `.onnx` file or a model folder. `NAME=MODEL` names its output column.

    `rules` is a file of rules or several; the model "rules" is those alone.
    """
    options = TableOptions(models=model, rules=rules, phone_region=phone_region, device=device, workers=workers)
    return Model(LoadedModels.load(options))
