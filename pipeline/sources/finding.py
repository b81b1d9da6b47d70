"""The files that a file name, a folder or a glob stands for."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pyarrow import fs

from tagbeam.pipeline.sources.formats import ARROW, ENDINGS, PARQUET, format_of, glob_for
from tagbeam.pipeline.sources.table_marks import MARK_FOLDERS, refuse_parts_of_tables
from tagbeam.pipeline.system.listing import Entry, entry_of, files_below
from tagbeam.pipeline.system.storage import Location, is_utf8
from tagbeam.schemas.errors import TagbeamError

_WILDCARD = re.compile(r"[*?\[]")
_LEFTOVER = re.compile(r"(~|\.(bak|backup|old|orig|te?mp|swp|part|partial|(cr)?download|inprogress|_copying_))$", re.I)
_HUGGING_FACE_NOTES = ("dataset_info.json", "state.json", "dataset_dict.json")
_NAMED = 10


@dataclass(frozen=True)
class Pattern:
    root: Location  # the fixed folder
    parts: list[str]  # the names or wildcards below it

    @classmethod
    def parse(cls, given: str) -> "Pattern":
        """A path that exists is never a glob."""
        whole = Location.parse(given)
        kind = whole.info().type
        if kind == fs.FileType.File:
            return cls(whole.parent, [whole.name])
        wildcard = _WILDCARD.search(given)
        if kind == fs.FileType.Directory or not wildcard:
            return cls(whole, [])
        cut = given.rfind("/", 0, wildcard.start()) + 1
        return cls(Location.parse(given[:cut] or "."), given[cut:].rstrip("/").split("/"))

    def __str__(self) -> str:
        return str(self.root / "/".join(self.parts) if self.parts else self.root)

    def refuse_overlap(self, output: Location) -> None:
        an_output = [*output.path.removeprefix((self.root / "").path).split("/"), "part.parquet"]
        inside = self.root.holds(output) and (not self.parts or _matches(an_output, self.parts))
        if inside or output.holds(self.root):
            raise TagbeamError(f"The output {output} overlaps the input {self}. Choose a separate folder.")


def find_files(pattern: Pattern, output: Location) -> tuple[str, dict[str, Entry], list[str]]:
    """The format, each file of it once and in order, and notes on those left out."""
    root, parts = pattern.root, pattern.parts
    if len(parts) == 1 and (file := root / parts[0]).is_file():
        kind, entry = format_of(file.name), entry_of(file)
        if not kind and entry.size and not _starts_like_parquet(file):
            raise TagbeamError(f"The name of {file} does not tell its format. tagbeam reads {ENDINGS}.")
        return kind or PARQUET, {parts[0]: entry}, []

    def enter(folder: str) -> bool:
        return folder.rpartition("/")[2] in MARK_FOLDERS or _matches(folder.split("/"), parts, so_far=True)

    listed = files_below(root, enter)
    names = sorted(name for name, entry in listed.items() if _matches(name.split("/"), parts, bool(entry.fault)))
    kinds = {name: format_of(name) for name in names}
    doubtful = [name for name in names if not kinds[name] and not listed[name].fault]
    fitting = root.each(lambda name: _starts_like_parquet(root / name), doubtful)
    kinds |= {name: PARQUET for name, fits in zip(doubtful, fitting, strict=True) if fits}
    leftovers = {name: kind for name in doubtful if (kind := _left_over_from(name, kinds[name], listed))}
    leftovers |= dict.fromkeys(_hugging_face_caches(names), ARROW)
    refuse_parts_of_tables(root, listed, [name for name in names if kinds[name] and name not in leftovers])
    kind = _one_format(pattern, {name: own for name, own in kinds.items() if own and name not in leftovers})
    names = [name for name in names if name not in leftovers and (kinds[name] or (listed[name].fault and kind)) == kind]

    first_names: dict[str, str] = {}
    for name in sorted(names, key=lambda name: listed[name].target is not None):  # a file's own name before its links
        if (target := listed[name].target) and output.holds(Location("", target)):
            raise TagbeamError(f"The output {output} overlaps the input, by the link {name}. Choose a separate folder.")
        first_names.setdefault(target or (root / name).path, name)
    once = set(first_names.values())
    notes = _skipped("Skipped as leftovers", (name for name, own in leftovers.items() if own == kind))
    notes += _skipped("Skipped as links to files that are read already", (name for name in names if name not in once))
    if not once:
        raise TagbeamError(" ".join([f"There are no files to label at {pattern}. tagbeam reads {ENDINGS}.", *notes]))
    return kind, dict(_usable(name, listed[name]) for name in names if name in once), notes


def _starts_like_parquet(file: Location) -> bool:
    """Hive and Trino write files with no ending."""
    try:
        with file.open() if file.scheme else Path(file.path).open("rb") as opened:  # Arrow takes only UTF-8 names
            return opened.read(4) == b"PAR1"
    except OSError:
        return True  # planning reports it as unreadable


def _left_over_from(name: str, content: str | None, listed: Collection[str]) -> str | None:
    """The format of which a file with no known ending is a backup, a draft or an unknown packing."""
    base = name[:-1] if name.endswith("~") else name.rpartition(".")[0]
    if content:
        return content if _LEFTOVER.search(name) or (format_of(base) and base in listed) else None
    return None if format_of(base) == PARQUET else format_of(base)


def _hugging_face_caches(names: Collection[str]) -> list[str]:
    """`map` and `filter` leave their results beside a saved dataset's own files."""
    arrows = [name.rpartition("/") for name in names if format_of(name) == ARROW]
    saved = {folder for folder, _, file in arrows if not file.startswith("cache-")}
    return ["".join(parts) for parts in arrows if parts[0] in saved and parts[2].startswith("cache-")]


def _one_format(pattern: Pattern, kinds: dict[str, str]) -> str:
    by_kind: dict[str, list[str]] = {}
    has_arrow = ARROW in kinds.values()
    for name, kind in kinds.items():
        if not (has_arrow and name.rpartition("/")[2] in _HUGGING_FACE_NOTES):
            by_kind.setdefault(kind, []).append(name)
    if PARQUET in by_kind or len(by_kind) < 2:
        return PARQUET if PARQUET in by_kind else next(iter(by_kind), PARQUET)
    choices = []
    for kind, names in by_kind.items():
        *folders, last = pattern.parts or ["**"]
        at_the_end = all(fnmatchcase(name.rpartition("/")[2], last) for name in names) and last != "**"
        tail = (
            [last.rstrip("*.") + glob_for(names)] if at_the_end else [last, *["**"] * (last != "**"), glob_for(names)]
        )
        choices.append(f"'{Pattern(pattern.root, [*folders, *tail])}' for {kind}, such as {names[0]}")
    raise TagbeamError(f"{pattern} holds files of several formats. Choose one with a glob: {'; '.join(choices)}.")


def _usable(name: str, entry: Entry) -> tuple[str, Entry]:
    if is_utf8(name):
        return name, entry
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace"), Entry(fault="its name is not UTF-8")


def some_of(names: Iterable[str], most: int = _NAMED) -> str:
    """
    >>> some_of("abc", 2)
    'a, b, and 1 more'
    """
    listed = list(names)
    return ", ".join(listed[:most]) + (f", and {len(listed) - most:,} more" if len(listed) > most else "")


def _skipped(why: str, names: Iterable[str]) -> list[str]:
    return [f"{why}: {listed}."] if (listed := some_of(names)) else []


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _matches(path: list[str], pattern: list[str], so_far: bool = False) -> bool:
    """Whether the pattern names this file or a folder above it; or, `so_far`, something that may lie below it.

    `**` stands for any number of folders.
    """
    if not pattern:
        return not any(map(_is_hidden, path))
    if not path:
        return so_far
    if pattern[0] == "**":
        return _matches(path, pattern[1:], so_far) or (not _is_hidden(path[0]) and _matches(path[1:], pattern, so_far))
    asked_for = not _is_hidden(path[0]) or pattern[0][0] in "._"
    return asked_for and fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:], so_far)
