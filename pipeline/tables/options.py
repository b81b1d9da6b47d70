"""What a user asks of the labelling of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tagbeam.pipeline.system.onnx_sessions import Device
from tagbeam.schemas.errors import TagbeamError


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The options of `tagbeam label` that apply to any table."""

    models: Sequence[str | Path] | str | Path = "ner"  # each is `[NAME=]MODEL`
    column: Sequence[str] | str = "text"
    input: str | None = None
    keep: Sequence[str] | None = None
    tags: bool = False
    min_score: float = 0.0
    device: Device = "auto"
    workers: int | None = None

    def __post_init__(self) -> None:
        if not self.model_specs:
            raise TagbeamError("Labelling needs at least one model.")
        if not self.columns:
            raise TagbeamError("Labelling needs at least one column.")
        if not 0 <= self.min_score <= 1:
            raise TagbeamError(f"--min-score is a probability between 0 and 1, not {self.min_score}.")
        if self.workers is not None and self.workers < 1:
            raise TagbeamError(f"--workers must be at least 1, not {self.workers}.")

    @property
    def model_specs(self) -> Sequence[str | Path]:
        return [self.models] if isinstance(self.models, str | Path) else self.models

    @property
    def columns(self) -> list[str]:
        return _distinct(self.column)

    @property
    def kept(self) -> list[str] | None:
        return None if self.keep is None else _distinct(self.keep)


def _distinct(names: Sequence[str] | str) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names))
