"""WebAnno TSV 3, which INCEpTION exports."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.character_spans import report_changes, span_tags
from tagbeam.training.data.columns import sentences_and_documents
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.options import ReadOptions
from tagbeam.training.data.tag_spelling import named_labels
from tagbeam.training.data.text_files import split_lines

_FIRST_FEATURE = 3  # after the token's number, offsets and text
_TOKEN_NUMBER = re.compile(r"(\d+)-\d+(\.\d+)?")  # with a dot, part of the token above
_STACKED = re.compile(r"((?:\\.|[^|\\[])+)(\[\d+\])?")  # a span of several tokens has its number in each
_USUAL = ("NamedEntity.value", "POS.coarseValue", "POS.PosValue")
_NO_SPAN, _NO_LABEL = "_", "*"


def is_webanno(text: str) -> bool:
    return text.startswith("#FORMAT=WebAnno")


def read_webanno(path: Path, text: str, options: ReadOptions) -> Corpus:
    features: list[str] = []
    rows: list[tuple[int, list[str]]] = []  # a token's place among the words, and one of its lines
    words: list[str] = []
    lines, starts, sentence = [], [], ""
    for number, line in enumerate(split_lines(text), 1):
        cells = line.rstrip().split("\t")
        if line.startswith("#T_SP="):
            layer, *names = cells[0].rstrip("|").split("|")
            features += [f"{layer.rpartition('.')[2]}.{name}" for name in names or ["span"]]
        elif cells[0] and not line.startswith("#"):
            token = _TOKEN_NUMBER.fullmatch(cells[0])
            if not token or len(cells) < _FIRST_FEATURE + len(features) or (token[2] and not words):
                raise TagbeamError(f"{path}, line {number}: this is not a token with {len(features)} annotations.")
            if token[1] != sentence:
                starts.append(len(words))
                sentence = token[1]
            if not token[2]:
                words.append(_unescaped(cells[2]))
                lines.append(number)
            rows.append((len(words) - 1, cells))

    column = _FIRST_FEATURE + _choose(features, [cells for _, cells in rows], path, options)
    spans: dict[tuple[str, str | int], tuple[int, int]] = {}
    parts = set()
    for place, cells in rows:
        for label, number_of_span in _STACKED.findall(cells[column]) * (cells[column] != _NO_SPAN):
            key = (label, number_of_span or place)
            spans[key] = (spans.get(key, (place,))[0], place + 1)
            parts |= {key} if "." in cells[0] else set()
    if blank := sum(label == _NO_LABEL for label, _ in spans):
        options.doubt(f"{path} has {blank:,} spans without a label, which were left out.")
    labelled = [(*edges, _unescaped(label)) for (label, _), edges in spans.items() if label != _NO_LABEL]
    firsts, ends, labels = zip(*sorted(labelled, key=lambda span: (span[0], -span[1])), strict=True)
    spelt = named_labels(labels, options.tag_names)
    offsets, _ = sentences_and_documents(len(words), starts, ())
    tags, offsets, dropped = span_tags(np.array(firsts), np.array(ends), [spelt[label] for label in labels], offsets)
    report_changes(path, len(labels), len(parts), dropped, options)
    return Corpus(pa.array(words, pa.string()), tags, np.array(lines), offsets, np.zeros(len(offsets) - 1, int))


def _choose(features: list[str], rows: list[list[str]], path: Path, options: ReadOptions) -> int:
    def has_labels(at: int) -> bool:
        cells = {cells[_FIRST_FEATURE + at] for cells in rows}
        return any(label not in (_NO_SPAN, _NO_LABEL) for cell in cells for label, _ in _STACKED.findall(cell))

    filled = [name for at, name in enumerate(features) if has_labels(at)]
    if not filled:
        raise TagbeamError(f"{path} has no labelled spans.")
    if options.tag_column is None:
        chosen = [name for name in _USUAL if name in filled][:1] or filled
    else:
        wanted = str(options.tag_column).lower()
        chosen = [name for name in filled if wanted in (name.lower(), *name.lower().split("."))]
    if len(chosen) != 1:
        raise TagbeamError(f"{path} has labels in {', '.join(filled)}. Choose one with --tag-column.")
    if options.tag_column is None and len(filled) > 1:
        options.say(f"{path}: tags from {chosen[0]}; --tag-column picks another of {', '.join(filled)}.")
    return features.index(chosen[0])


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "tnr" else match[1], text)
