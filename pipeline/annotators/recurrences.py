"""Where what was found once stands again in its row: in any case, with or without accents, even in a URL or a tag."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.annotators.marks import Marks
from tagbeam.pipeline.annotators.passage import Passage, rows_of, texts_of
from tagbeam.pipeline.annotators.phrases import Phrases, without_case
from tagbeam.pipeline.annotators.pii_people import LINKS, TITLES
from tagbeam.schemas.ragged import Bools, Ints, offsets_of, ranges, string_bytes

_NO_NAMES = pa.array(f"{TITLES} {LINKS} jr sr st the and of".split())


def loosely(texts: pa.Array) -> pa.Array:
    folded = without_case(texts)
    if string_bytes(folded)[0].max(initial=0) < 128:
        return folded
    return pc.replace_substring_regex(folded, r"[\x{300}-\x{36f}]+", "")


def _spellings(passage: Passage, marks: Marks, is_person: Bools) -> tuple[pa.Array, Ints]:
    """What to look for, and the mark that each comes from. A person also goes by each name, and by all as one."""
    words, written = passage.words, texts_of(passage.text, marks.starts, marks.ends)
    first, after = words.covered(marks[is_person])
    tokens = words.distinct.take(words.tokens[ranges(first, after - first)])
    names = pc.binary_join(pa.ListArray.from_arrays(offsets_of(after - first).astype(np.int32), tokens), " ")
    # Tokens are free of markup. A name that lies in a tag or in a URL has none of its own.
    has_tokens = (first < after) & (np.array(words.touched(marks[is_person])) == (first, after)).all(0)
    names = pc.if_else(has_tokens, names, written.filter(is_person))
    single = pc.split_pattern_regex(names, r"[^\pL\pM'’]+")
    people = np.flatnonzero(is_person)
    texts, sources = [written, names, pc.binary_join(single, "")], [np.arange(len(marks)), people, people]
    spaced = pc.utf8_split_whitespace(written.filter(is_person))
    for split in (single, spaced):  # Kim Jong-un is Jong and Jong-un, but not un
        parts, part_of = split.flatten(), pc.list_parent_indices(split).to_numpy()
        bare = pc.utf8_rtrim(pc.utf8_lower(parts), ".")
        minor = pc.and_(pc.utf8_is_lower(parts), pc.invert(pc.utf8_is_lower(names)).take(part_of))
        minor = pc.or_(pc.or_(minor, pc.less(pc.utf8_length(bare), 2)), pc.is_in(bare, _NO_NAMES))
        major = ~minor.to_numpy(zero_copy_only=False)
        texts.append(parts.filter(major))
        sources.append(people[part_of[major]])
    return pa.concat_arrays(texts), np.concatenate(sources)


def recurrences(passages: Sequence[Passage], found: Sequence[Marks], is_person: Bools) -> list[Marks]:
    """For each of several columns of the same rows. `is_person` is by label. Each mark is like the one it repeats."""
    if not any(map(len, found)):
        return list(found)
    texts, rows, sources = [], [], []
    for passage, marks in zip(passages, found, strict=True):
        spellings, owners = _spellings(passage, marks, is_person[marks.labels])
        texts.append(spellings)
        rows.append(rows_of(passage.text, marks.starts)[owners])
        sources.append(marks[owners])
    phrases, source = Phrases(pa.concat_arrays(texts), loosely, np.concatenate(rows)), Marks.join(sources)

    def again(passage: Passage) -> Marks:
        matches = map(phrases.find, (passage.pieces, passage.words.of_cleaned_rows()))
        return Marks.join([replace(source[numbers], starts=starts, ends=ends) for starts, ends, numbers in matches])

    return [passage.fitted(again(passage)) for passage in passages]
