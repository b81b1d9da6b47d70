"""The files that a file name, a folder or a glob stands for."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pyarrow import fs

from tagbeam.pipeline.sources.table_marks import MARK_FOLDERS, refuse_parts_of_tables
from tagbeam.pipeline.system.listing import Entry, entry_of, files_below
from tagbeam.pipeline.system.storage import Location, is_utf8
from tagbeam.schemas.errors import TagbeamError

_WILDCARD = re.compile(r"[*?\[]")
_LEFTOVER = re.compile(r"(~|\.(bak|backup|old|orig|te?mp|swp|part|partial|(cr)?download|inprogress|_copying_))$", re.I)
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


def find_files(
    pattern: Pattern, output: Location, has_ending: Callable[[str], object], has_content: Callable[[Location], bool]
) -> tuple[dict[str, Entry], list[str]]:
    """Each file of one format once, in order, and notes on those left out. Content tells where the ending does not."""
    root, parts = pattern.root, pattern.parts
    if len(parts) == 1 and (root / parts[0]).is_file():
        return {parts[0]: entry_of(root / parts[0])}, []

    def enter(folder: str) -> bool:
        return folder.rpartition("/")[2] in MARK_FOLDERS or _matches(folder.split("/"), parts, so_far=True)

    listed = files_below(root, enter)
    names = sorted(name for name, entry in listed.items() if _matches(name.split("/"), parts, bool(entry.fault)))
    doubtful = [name for name in names if not has_ending(name) and not listed[name].fault]
    fitting = dict(zip(doubtful, root.each(lambda name: has_content(root / name), doubtful), strict=True))
    leftovers = {
        name: None
        for name in doubtful
        if fitting[name]
        and (_LEFTOVER.search(name) or (has_ending(base := name.rpartition(".")[0]) and base in listed))
    }
    names = [name for name in names if fitting.get(name, True) and name not in leftovers]
    refuse_parts_of_tables(root, listed, names)

    first_names: dict[str, str] = {}
    for name in sorted(names, key=lambda name: listed[name].target is not None):  # a file's own name before its links
        if (target := listed[name].target) and output.holds(Location("", target)):
            raise TagbeamError(f"The output {output} overlaps the input, by the link {name}. Choose a separate folder.")
        first_names.setdefault(target or (root / name).path, name)
    once = set(first_names.values())
    notes = _skipped("Skipped as leftovers", leftovers)
    notes += _skipped("Skipped as links to files that are read already", (name for name in names if name not in once))
    return dict(_usable(name, listed[name]) for name in names if name in once), notes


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
