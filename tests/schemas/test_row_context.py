"""The vote between the mentions of a name in one row."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import offsets_of
from tagbeam.schemas.row_context import RowContext
from tagbeam.schemas.tags import Prediction, TagSet

TAGS = TagSet.iobes(("ORG", "PER"))


def settled(*rows):
    """A token is word/tag/probability."""
    words, tags, chances = zip(*(token.split("/") for row in rows for token in row.split()), strict=True)
    offsets = offsets_of(np.array([len(row.split()) for row in rows]))
    marginals = np.array(chances, np.float32)
    prediction = Prediction(np.array([TAGS.names.index(tag) for tag in tags]), marginals, np.ones_like(marginals))
    spans, scores = RowContext(1.0, ("PER",)).settle(Sentences.encode(pa.array(words), offsets), prediction, TAGS)
    found = zip(spans.starts, spans.ends, spans.labels, scores.tolist(), strict=True)
    return [(" ".join(words[start:end]), TAGS.labels[label], score) for start, end, label, score in found]


@pytest.mark.parametrize(
    ("row", "last"),
    [
        ("Li/B-PER/.99 Zhou/E-PER/1 Zhou/O/.7", ("Zhou", "PER")),
        ("Li/B-PER/.99 Zhou/E-PER/1 Zhou/S-ORG/.6", ("Zhou", "PER")),
        ("Li/B-PER/.99 Zhou/E-PER/1 Zhou/S-ORG/.99", ("Zhou", "ORG")),
        ("Li/B-PER/.99 Zhou/E-PER/1 Zhou/O/0", ("Li Zhou", "PER")),  # skimmed over
        ("Acme/B-ORG/.99 Bank/E-ORG/1 Bank/O/.6", ("Acme Bank", "ORG")),
        ("Acme/S-ORG/.99 Acme/O/.6", ("Acme", "ORG")),
        ("Acme/S-ORG/.7 Acme/S-PER/.6", ("Acme", "ORG")),
        ("Acme/S-PER/.6 Acme/S-ORG/.7", ("Acme", "ORG")),
    ],
)
def test_only_a_clear_name_settles_a_doubtful_one(row, last):
    assert settled(row)[-1][:2] == last


def test_a_settled_span_is_less_sure_than_its_witness():
    ballots = 0.95 / 0.05
    change = 0.4 * ballots
    assert [span[2] for span in settled("Acme/S-ORG/.95 Acme/O/.6")] == pytest.approx(
        [0.95, 0.95 * change / (change + 0.6)]
    )


TOKEN = st.tuples(st.sampled_from("ab"), st.sampled_from(["O", "S-PER", "S-ORG"]), st.sampled_from([".5", ".8", "1"]))


@given(st.lists(st.lists(TOKEN.map("/".join), min_size=1, max_size=5).map(" ".join), min_size=1, max_size=4))
def test_rows_are_independent(rows):
    assert settled(*rows) == [span for row in rows for span in settled(row)]
