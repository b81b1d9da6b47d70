"""Which rows would teach a model most: those with likely mistakes that no row picked so far has shown."""

import heapq
import re
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.schemas.ragged import Ints

_REPEAT_WORTH = 0.25  # of a name, each time that it has been picked
_MOST_SHARED = 0.6  # of a row's runs of words, beyond which it is a duplicate
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+")  # Chinese and Japanese by character


def pick_rows(
    spans: pa.ListArray, sizes: Ints, text: Callable[[int], str], count: int, known: Iterable[str]
) -> list[int]:
    """The best first. A row's worth is the number of wrong names to expect in it, over the work of reading it."""
    flat = spans.flatten()
    names = pc.dictionary_encode(pc.utf8_lower(flat.field("text")))
    doubts = pa.table({"row": pc.list_parent_indices(spans), "name": names.indices, "score": flat.field("score")})
    doubts = doubts.group_by(["row", "name"], use_threads=False).aggregate([("score", "min")]).sort_by("row")
    rows, name_of, scores = (doubts[column].to_numpy() for column in ("row", "name", "score_min"))
    if not len(rows):
        return []
    chances = (1 - scores) / (1 + sizes[rows] / np.median(sizes[rows]))
    firsts, worth_of_name = np.searchsorted(rows, np.arange(len(spans) + 1)), np.ones(len(names.dictionary))

    queue = [(-worth, row) for row, worth in enumerate(np.bincount(rows, chances).tolist()) if worth > 0]
    heapq.heapify(queue)
    seen = {run for known_text in known for run in _runs_of_words(known_text)}
    picked: list[int] = []
    # A row's worth only falls as others are picked, so it is worked out again only when it comes to the top.
    while queue and len(picked) < count:
        _, row = heapq.heappop(queue)
        own = slice(firsts[row], firsts[row + 1])
        entry = (-float(chances[own] @ worth_of_name[name_of[own]]), row)
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        elif len((runs := _runs_of_words(text(row))) & seen) <= _MOST_SHARED * len(runs):
            picked.append(row)
            seen |= runs
            worth_of_name[name_of[own]] *= _REPEAT_WORTH
    return picked


def _runs_of_words(text: str) -> set[int]:
    """Of three words each, whatever their case, and the numbers and marks between them."""
    words = _WORD.findall(text.casefold())
    return {hash(tuple(words[at : at + 3])) for at in range(max(1, len(words) - 2))}
