"""Which input columns may stand beside redacted text."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from tagbeam.pipeline.sources.nested_types import leaves
from tagbeam.pipeline.text.text_column import top_level_names
from tagbeam.schemas.errors import TagbeamError

_NO_TEXT = (
    *(pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal),
    *(pa.types.is_boolean, pa.types.is_temporal, pa.types.is_null),
)


def _may_hold_text(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return _may_hold_text(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _may_hold_text(kind.value_type)
    if kind.num_fields:
        return any(map(_may_hold_text, leaves(kind)))
    return not any(is_kind(kind) for is_kind in _NO_TEXT)


def safe_columns(
    schemas: Iterable[pa.Schema], redacted: Sequence[str], keep: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    """The columns to keep, and what the user should be told of the others."""
    holds_text: dict[str, bool] = {}
    for schema in schemas:
        for field in schema:
            holds_text[field.name] = holds_text.get(field.name, False) or _may_hold_text(field.type)
    originals, notes = top_level_names(redacted), []
    if keep is None:
        kept = [name for name, text in holds_text.items() if not text and name not in originals]
        if dropped := [name for name, text in holds_text.items() if text and name not in redacted]:
            notes.append(
                f"These columns hold text, and are left out: {_listed(dropped)}. "
                "Redact them too with --column, or keep them as they are with --keep."
            )
    else:
        kept = [name for name in keep if name not in redacted]
        if holders := [name for name in kept if name in originals]:
            raise TagbeamError(f"--keep names {holders[0]!r}, which holds the text that --redact is to replace.")
    if kept:
        notes.append(f"These columns are kept as they are, and not searched: {_listed(kept)}.")
    return kept, notes


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
