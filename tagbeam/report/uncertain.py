"""The rows of an output folder that are most worth correcting."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tagbeam.api.model import Span
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.text.text_column import row_bytes
from tagbeam.report.labelled_rows import LabelledRows, read_sample
from tagbeam.report.picking import pick_rows
from tagbeam.report.tool_imports import TASK_MAKERS, Task, Tool, import_file
from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.character_spans import AnnotatedTexts
from tagbeam.training.data.reader import Reader


def uncertain(
    output: str | Path,
    out: str | Path | None = None,
    *,
    rows: int = 200,
    tool: Tool = "label-studio",
    spans: str | None = None,
    exclude: str | Path | Sequence[str | Path] = (),
    overwrite: bool = False,
) -> list[Task]:
    """`tagbeam uncertain` as a function. Returns the tool's tasks, best first, and writes them to any `out`."""
    if tool not in TASK_MAKERS:
        raise TagbeamError(f"--tool is {' or '.join(TASK_MAKERS)}, not {tool!r}.")
    if rows < 1:
        raise TagbeamError(f"--rows must be at least 1, not {rows}.")
    if out and not overwrite and Location.parse(out).is_file():
        raise TagbeamError(f"{out} exists. Name another file with --out, or pass --overwrite.")
    sample = read_sample(str(output))
    if sample.job.terms.redact:
        raise TagbeamError(f"{output} is redacted, so its names cannot be corrected. Label again without --redact.")
    names = [spans] if spans else list(sample.labelled)
    if len(names) > 1 or names[0] not in sample.labelled:
        raise TagbeamError(f"{output} has spans in {', '.join(sample.labelled)}. Choose one with --spans.")
    labelled = sample.labelled[names[0]]
    if labelled.texts is None:
        raise TagbeamError(f"{output} does not have the text. Label again, with the text's column in --keep.")

    sizes = np.concatenate([np.zeros(0, int), *map(row_bytes, labelled.texts.chunks)])
    known = itertools.chain.from_iterable(map(_texts_in, [exclude] if isinstance(exclude, str | Path) else exclude))
    picked = pick_rows(labelled.spans, sizes, lambda row: _text(labelled, row), rows, known)
    if not picked:
        raise TagbeamError(f"No row of {output} has a span that is in doubt{' and not excluded' * bool(exclude)}.")
    origins = sample.row_ids.take(picked).to_pylist() if sample.row_ids.num_columns else [{}] * len(picked)
    tasks = [
        TASK_MAKERS[tool](_text(labelled, row), _character_spans(labelled, row), origin)
        for row, origin in zip(picked, origins, strict=True)
    ]
    if out:
        Location.parse(out).write(import_file(tasks, tool))
    return tasks


def _text(labelled: LabelledRows, row: int) -> str:
    items = labelled.items(row)
    return items if isinstance(items, str) else " ".join(items)


def _character_spans(labelled: LabelledRows, row: int) -> list[Span]:
    spans = labelled.spans[row].as_py()
    if not labelled.counts_tokens:
        return spans
    starts = [0, *itertools.accumulate(len(token) + 1 for token in labelled.items(row))]
    return [span | {"start": starts[span["start"]], "end": starts[span["end"]] - 1} for span in spans]


def _texts_in(file: str | Path) -> Iterator[str]:
    source = Reader().read(Path(file))
    if isinstance(source, AnnotatedTexts):
        yield from source.texts.to_pylist()
    else:
        words = source.tokens.to_pylist()
        yield from (" ".join(words[start:end]) for start, end in itertools.pairwise(source.offsets))
