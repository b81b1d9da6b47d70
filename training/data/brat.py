"""brat's stand-off files: spans in `NAME.ann` for the text in `NAME.txt`."""

import itertools
import re
from pathlib import Path

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.character_spans import AnnotatedTexts, Mark, annotated_texts
from tagbeam.training.data.options import ReadOptions
from tagbeam.training.data.text_files import read_lines, read_text

_SPAN_LINE = re.compile(r"T\d+\s+(\S+) (\d{1,15} \d{1,15}(?:;\d{1,15} \d{1,15})*)(?:\s(.*))?")
_OTHER_LINE = re.compile(r"([REAMN#]\d*|\*)\s|\s*$")  # relations, events, attributes, links and notes


def brat_files(path: Path) -> list[Path]:
    """The `.ann` files that a folder or either file of a pair stands for."""
    if path.is_dir():
        return sorted(path.rglob("*.ann"))
    beside = path.suffix == ".txt" and path.with_suffix(".ann").is_file()
    return [path.with_suffix(".ann")] if beside or path.suffix == ".ann" else []


def read_brat(path: Path, files: list[Path], options: ReadOptions) -> AnnotatedTexts:
    texts: list[str] = []
    used, marks, broken = [], [], 0
    for file in files:
        lines = read_lines(file, options.encoding)
        if not file.with_suffix(".txt").is_file():
            raise TagbeamError(f"{file} is brat's list of spans, and their text {file.with_suffix('.txt')} is missing.")
        if not any(map(str.strip, lines)):
            continue
        text = read_text(file.with_suffix(".txt"), options.encoding)
        for number, line in enumerate(lines, 1):
            if span := _SPAN_LINE.fullmatch(line):
                parts = [(int(start), int(end)) for start, end in map(str.split, span[2].split(";"))]
                # brat breaks a span at each line end. Only words between the parts make it discontinuous.
                if any(text[end:start].strip() for (_, end), (start, _) in itertools.pairwise(parts)):
                    marks += [Mark(len(texts), *part, span[1], None) for part in parts]
                    broken += 1
                else:
                    marks.append(Mark(len(texts), parts[0][0], parts[-1][1], span[1], span[3] or None))
            elif not _OTHER_LINE.match(line):
                raise TagbeamError(f"{file}, line {number}: expected a line like 'T1\\tPER 0 4\\tNora': {line[:80]!r}.")
        texts.append(text)
        used.append(file)
    if not marks:
        raise TagbeamError(f"{path} has no spans.")
    if len(used) < len(files):
        options.say(f"{path}: {len(files) - len(used):,} texts have no annotations at all, and are left out.")
    if broken:
        options.doubt(f"{path} has {broken:,} spans with gaps; each part is read as a span.")
    return annotated_texts(path, texts, list(range(1, len(texts) + 1)), marks, lambda at: str(used[at]), options)
