"""Everything but the input that decides what the output holds, and the seal that ties a file to both."""

import hashlib
import json
from dataclasses import dataclass, fields
from functools import cached_property
from operator import attrgetter
from typing import Any

from tagbeam.pipeline.sources.unit import Unit
from tagbeam.schemas.output import InputKind

# Stored files carry seals over these, so the lists never change. A later term counts only where it is not its default.
_FIRST_TERMS = ("models", "tokenizer_version", "column", "input", "keep", "row_id", "tags", "min_score", "limit")
_UNIT_KEYS = ("checksum", "data_bytes", "end_group", "first_group", "first_row", "modified", "path", "rows", "size")
_unit_values = attrgetter("checksum", "data_bytes", "end", "start", "first_row", "modified", "path", "rows", "size")


@dataclass(frozen=True)
class Terms:
    models: list[list[str]]  # each model's name and SHA-256, in order
    tokenizer_version: int
    column: str | list[str]  # a list only if there are several
    input: InputKind | list[InputKind]  # likewise
    keep: list[str] | None
    row_id: bool
    tags: bool
    min_score: float
    limit: int | None
    lines: bool = False
    encoding: str | None = None
    rules: list[str] | None = None  # each file's SHA-256
    ids: bool = False  # whether the rules have any
    labels: list[str] | None = None
    redact: bool = False
    numbered: bool = False
    phone_region: str = "US"

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.models]

    @property
    def kinds(self) -> dict[str, InputKind]:
        """Of the labelled columns."""
        if isinstance(self.column, str) and isinstance(self.input, str):
            return {self.column: self.input}
        return dict(zip(self.column, list[Any](self.input), strict=True))

    @cached_property
    def stored(self) -> dict[str, Any]:
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if field.name in _FIRST_TERMS or value != field.default}

    @cached_property
    def _text(self) -> str:
        return json.dumps(self.stored, sort_keys=True)

    def seal(self, unit: Unit) -> str:
        """Kept in the unit's output file, so that the file itself can be matched to this job."""
        sealed = json.dumps(dict(zip(_UNIT_KEYS, _unit_values(unit), strict=True)))
        return hashlib.sha256(f"[{self._text}, {sealed}]".encode()).hexdigest()[:24]

    def differences(self, earlier: "Terms") -> list[str]:
        before, now = earlier._shown(), self._shown()
        return [f"{name} was {before[name]} and is now {now[name]}" for name in now if now[name] != before[name]]

    def _shown(self) -> dict[str, str]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        shown = {
            "the model": ", ".join(f"{name} ({digest[:12]})" for name, digest in values.pop("models")),
            "the tokenizer version": str(values.pop("tokenizer_version")),
            "--rules": ", ".join(f"a file with SHA-256 {digest[:12]}" for digest in values.pop("rules") or ())
            or "not set",
        }
        del values["ids"]  # it follows from the rules
        return shown | {
            f"--{name.replace('_', '-')}": "not set" if v is None else repr(v) for name, v in values.items()
        }
