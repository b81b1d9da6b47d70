"""Records with a list of tokens and a list of tags, as in Hugging Face datasets."""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import offsets_of, owners
from tagbeam.training.data.columns import TAG_NAMES, WORD_NAMES, find_name
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.options import ReadOptions
from tagbeam.training.data.records import Records
from tagbeam.training.data.tag_spelling import is_number, standard_tags


def read_token_lists(records: Records, options: ReadOptions) -> Corpus | None:
    """None if the records have no such lists, or --tag-column names something else."""
    lists = {key: v for record in reversed(records.values) for key, v in record.items() if v and _is_flat_list(v)}
    with_words = [key for key, value in lists.items() if isinstance(value[0], str)]
    named = find_name(with_words, [*WORD_NAMES, "sentence"])
    if options.text_column not in with_words and named is None:
        return None
    word_key = options.text_column if options.text_column in with_words else with_words[named or 0]
    tag_keys = [key for key, value in lists.items() if key != word_key and len(value) == len(lists[word_key])]
    if options.tag_column is not None:
        if options.tag_column not in lists:
            return None
        tag_key = str(options.tag_column)
    elif (usual := find_name(tag_keys, TAG_NAMES)) is not None or len(tag_keys) == 1:
        tag_key = tag_keys[usual or 0]
        if others := [key for key in tag_keys if key != tag_key]:
            options.say(f"{records.path}: tags from {tag_key!r}; --tag-column picks {' or '.join(map(repr, others))}.")
    elif (usual := find_name(list(lists), TAG_NAMES)) is not None:
        tag_key = list(lists)[usual]  # of another length, which is reported below
    else:
        raise TagbeamError(f"{records.path} has tokens. Name the list of their tags with --tag-column: {tag_keys}.")

    words: list[str] = []
    tags: list[str] = []
    lengths = []
    for number, record in records:
        row_words, row_tags = record.get(word_key) or [], record.get(tag_key) or []
        if not (_is_flat_list(row_words) and _is_flat_list(row_tags) and len(row_words) == len(row_tags)):
            raise TagbeamError(f"{records.place(number)}: {tag_key!r} needs one tag for each token in {word_key!r}.")
        words += map(str, row_words)
        tags += (str(tag).strip() for tag in row_tags)
        lengths.append(len(row_words))
    names = options.tag_names or _class_names(records, tag_key)
    if not names and all(map(is_number, set(tags))):
        raise TagbeamError(
            f"{records.path} has numbers under {tag_key!r}, and no names for them. "
            "Give those in order from 0, as in --tag-names O,B-PER,I-PER."
        )
    counts = np.array(lengths)
    rows = np.array(records.numbers)[owners(counts)]
    return Corpus(pa.array(words, pa.string()), standard_tags(tags, names), rows, offsets_of(counts[counts > 0]))


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and {str, int}.issuperset(map(type, value))


def _class_names(records: Records, key: str) -> list[str] | None:
    with suppress(LookupError, TypeError, ValueError):
        feature = json.loads(records.notes[b"huggingface"])["info"]["features"][key]
        names = (feature[0] if isinstance(feature, list) else feature["feature"])["names"]
        return [f"{number}={name}" for number, name in enumerate(names)]
    return None
