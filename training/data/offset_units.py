"""What a file's character offsets count. Python counts code points, browsers UTF-16 units, and some CRLF as one."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Bools, Ints, offsets_of
from tagbeam.training.data.options import OFFSET_UNITS, ReadOptions

_NOWHERE = -1
_SAMPLE = 1000
_FIRST_UNSPACED = "\u0e00"  # from Thai on come the scripts in which a name may end anywhere among letters
# What counts against a reading of a span. A name that the file marks elsewhere counts for it.
_IMPOSSIBLE, _CUTS_A_WORD, _ODD_EDGE, _SEEN_ELSEWHERE = 6, 4, 1, -2


def unit_offsets(text: str, unit: str) -> Ints:
    """Where each character starts, and then the end.

    >>> unit_offsets("🙂\\r\\na", "utf-16-lf")
    array([0, 2, 3, 3, 4])
    """
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    sizes = np.ones(len(codes), np.int8)
    for least in {"utf-16": [0x10000], "bytes": [0x80, 0x800, 0x10000]}.get(unit.removesuffix("-lf"), []):
        sizes += codes >= least
    if unit.endswith("-lf"):
        sizes[1:][(codes[:-1] == ord("\r")) & (codes[1:] == ord("\n"))] = 0
    return offsets_of(sizes)


class WrittenSpans:
    """Spans with their offsets as a file has them. `owners` are their texts, and `quotes` what they say they cover."""

    def __init__(self, texts: Sequence[str], owners: Ints, edges: Ints, quotes: Sequence[str | None]) -> None:
        self.text = "".join(text + "\n" for text in texts)
        self.firsts = offsets_of(np.array([len(text) + 1 for text in texts]))
        self.owners, self.edges, self.quotes = owners, edges, quotes

    def located(self, path: Path, place: Callable[[int], str], options: ReadOptions) -> Ints:
        """`[span, start or end]` in code points from the start of each span's text, without white space at the ends."""
        if options.offsets not in (None, *OFFSET_UNITS):
            raise TagbeamError(f"--offsets is one of {', '.join(OFFSET_UNITS)}, not {options.offsets!r}.")
        unit = options.offsets or self._best_unit(path, options)
        edges = (self._in_unit(unit) if options.offsets else self._readings[unit]).tolist()
        for at, (start, end) in enumerate(edges):
            if fault := self._fault(at, start, end):
                tried = "" if options.offsets else " No way of counting fits: code points, UTF-16 units or bytes."
                raise TagbeamError(f"{place(int(self.owners[at]))}: {fault}.{tried}")
            edges[at] = self._trimmed(start, end)
        return np.array(edges) - self.firsts[self.owners, None]

    def _in_unit(self, unit: str) -> Ints:
        """Offsets into the joined text, if the file counts in this unit."""
        starts = unit_offsets(self.text, unit)
        wanted = self.edges + starts[self.firsts[self.owners], None]
        places = np.searchsorted(starts, wanted, side="right") - 1
        possible = ((starts[places] == wanted) & (places < self.firsts[self.owners + 1, None])).all(axis=1)
        return np.where((possible & (places[:, 0] < places[:, 1]))[:, None], places, _NOWHERE)

    @cached_property
    def _readings(self) -> dict[str, Ints]:
        plain = self.text.isascii() and "\r" not in self.text
        return {unit: self._in_unit(unit) for unit in (OFFSET_UNITS[:1] if plain else OFFSET_UNITS)}

    def _best_unit(self, path: Path, options: ReadOptions) -> str:
        best = OFFSET_UNITS[0]
        tied: list[str] = []
        for unit in list(self._readings)[1:]:
            disputed = _spread((self._readings[best] != self._readings[unit]).any(axis=1))
            ours, theirs = (self._readings[name][disputed].tolist() for name in (best, unit))
            lead = sum(map(self._misfit, disputed, theirs)) - sum(map(self._misfit, disputed, ours))
            if lead < 0:
                best, tied = unit, []
            elif lead == 0 and any(self._trimmed(*a) != self._trimmed(*b) for a, b in zip(ours, theirs, strict=True)):
                tied.append(unit)
        self._refuse_if_shifted(best, path)
        if best != OFFSET_UNITS[0]:
            options.say(f"{path}: the offsets fit the unit {best}{' (CRLF as one)' * best.endswith('-lf')}.")
        if tied:
            options.doubt(
                f"The offsets in {path} were read as {best}, but {tied[0]} fits as well. Say which with --offsets."
            )
        return best

    def _refuse_if_shifted(self, unit: str, path: Path) -> None:
        """Careless edges are everywhere. Those that gather after emoji and line ends are offsets of another unit."""
        cuts, usual = (
            [self._cuts_a_word(*self._readings[unit][at]) for at in spans if not self.quotes[at]]
            for spans in (_spread(~self._is_settled), _spread(self._is_settled))
        )
        if sum(cuts) > 2 and np.mean(cuts) > 0.25 + sum(usual) / max(len(usual), 1):
            raise TagbeamError(
                f"No way of counting fits the offsets in {path}: after emoji or CRLF, {sum(cuts):,} of {len(cuts):,} "
                f"spans cut a word even as {unit}. If they are right, pass --offsets {unit}."
            )

    @cached_property
    def _is_settled(self) -> Bools:
        """Whether a span has no emoji or CRLF before its end."""
        usual = [self._readings[unit] for unit in self._readings if unit != "bytes"]
        return np.all([edges == usual[0] for edges in usual], axis=(0, 2))

    @cached_property
    def _settled_names(self) -> set[str]:
        return {self.text[start:end] for start, end in self._readings[OFFSET_UNITS[0]][self._is_settled].tolist()}

    def _misfit(self, at: int, edges: list[int]) -> int:
        if self._fault(at, *edges):
            return _IMPOSSIBLE
        covered = self.text[slice(*edges)]
        odd_edges = sum(unicodedata.category(edge)[0] not in "LNM" for edge in (covered[0], covered[-1]))
        seen = not self._is_settled[at] and covered in self._settled_names
        return _CUTS_A_WORD * self._cuts_a_word(*edges) + _ODD_EDGE * odd_edges + _SEEN_ELSEWHERE * seen

    def _cuts_a_word(self, start: int, end: int) -> bool:
        pairs = (self.text[max(edge - 1, 0) : edge + 1] for edge in (start, end))
        return any(len(pair) == 2 and pair.isalnum() and max(pair) < _FIRST_UNSPACED for pair in pairs)

    def _fault(self, at: int, start: int, end: int) -> str | None:
        quote, covered = self.quotes[at], self.text[start:end]
        if start != _NOWHERE and (quote in (None, covered) or _unspaced(quote or "") == _unspaced(covered)):
            return None
        written, size = "{}-{}".format(*self.edges[at]), np.diff(self.firsts[self.owners[at] :][:2])[0] - 1
        if start == _NOWHERE:
            return f"the span {written} does not lie in a text of {size} characters"
        return f"the span says {quote!r:.100}, but characters {written} are {covered!r:.100}"

    def _trimmed(self, start: int, end: int) -> tuple[int, int]:
        covered = self.text[start:end]
        return end - len(covered.lstrip()), start + len(covered.rstrip())


def _spread(chosen: Bools) -> list[int]:
    """An even sample of the chosen spans."""
    spans = np.flatnonzero(chosen)
    return spans[:: max(1, len(spans) // _SAMPLE)].tolist()


def _unspaced(text: str) -> str:
    """Browsers join runs of spaces, and Label Studio writes a line break as a backslash and a letter."""
    return "".join(text.replace("\\n", "").replace("\\r", "").split())
