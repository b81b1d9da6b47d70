"""What a user asks of the labelling of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tagbeam.pipeline.annotators.catalogue import PII, RULES_ALONE
from tagbeam.pipeline.system.onnx_sessions import Device
from tagbeam.schemas.errors import TagbeamError

Files = Sequence[str | Path] | str | Path


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The options of `tagbeam label` that apply to any table."""

    models: Files | None = None  # each is `[NAME=]MODEL`
    column: Sequence[str] | str = "text"
    input: str | None = None
    keep: Sequence[str] | None = None
    tags: bool = False
    min_score: float = 0.0
    labels: Sequence[str] | str | None = None
    rules: Files | None = None
    redact: bool = False
    numbered: bool = False
    phone_region: str = "US"
    device: Device = "auto"
    workers: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "phone_region", self.phone_region.upper())
        if not self.model_specs:
            raise TagbeamError(f"Labelling needs at least one model. For rules alone, name the model {RULES_ALONE!r}.")
        if not self.columns:
            raise TagbeamError("Labelling needs at least one column.")
        if self.wanted == []:
            raise TagbeamError("--labels needs at least one label.")
        if self.numbered and not self.redact:
            raise TagbeamError("--numbered numbers what --redact writes, and needs that option.")
        if not 0 <= self.min_score <= 1:
            raise TagbeamError(f"--min-score is a probability between 0 and 1, not {self.min_score}.")
        if self.workers is not None and self.workers < 1:
            raise TagbeamError(f"--workers must be at least 1, not {self.workers}.")

    @property
    def model_specs(self) -> Sequence[str | Path]:
        return _each(self.models) if self.models is not None else [PII if self.redact else "ner"]

    @property
    def rule_sources(self) -> list[str]:
        return [] if self.rules is None else _distinct(list(map(str, _each(self.rules))))

    @property
    def columns(self) -> list[str]:
        return _distinct(self.column)

    @property
    def kept(self) -> list[str] | None:
        return None if self.keep is None else _distinct(self.keep)

    @property
    def wanted(self) -> list[str] | None:
        """The labels to keep."""
        if self.labels is None:
            return None
        return sorted({label.strip() for listed in _distinct(self.labels) for label in listed.split(",")} - {""})


def _each(files: Files) -> Sequence[str | Path]:
    return [files] if isinstance(files, str | Path) else files


def _distinct(names: Sequence[str] | str) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names))
