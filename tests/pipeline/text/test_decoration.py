"""Decorating a sentence changes no span."""

import doctest
import html.entities
import importlib
import random
import re
import textwrap
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.pipeline.text.edits import Edits
from tagbeam.pipeline.text.matching import FEW_BYTES
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

DEFAULT = TokenizerSettings()
TEXTS = [
    "Yesterday the nurse Maria Lopez flew from Zürich to New York with John Smith, who works for Microsoft.",
    "Dr. Anna Berg told Reuters that the office in London was closed. Then she called Peter Miller in Chicago.",
    "Gestern fuhr die Ärztin Anna Berg mit dem Zug von Hamburg nach Berlin und traf dort Peter Müller.",
]
AROUND = [
    *[("\u200e", "\u200f"), ("\u202a", "\u202c"), ("\u2068", "\u2069"), ("\ufeff", ""), ("&lrm;", r"\u200e")],
    *[("_", "_"), ("__", "__"), ("*", "*"), ("**", "**"), ("~~", "~~"), ("[", "](https://example.org/Paris)")],
    *[("<b>", "</b>"), ('<a href="/x" title="Oslo">', "</a>"), ("<!-- Rome -->", ""), ("", "<sup>12</sup>")],
    *[("\x1b[1m", "\x1b[0m"), ("\x1b[38;5;208m", "\x1b[m"), (r"\u001b[32m", r"\x1b[0m"), ("", "¹"), ("", "[12]")],
]
INSIDE = ["\u200b", "\u200c", "\u200d", "\u2060", "\ufeff", "\u00ad", "&shy;", "<wbr>", "\u00ad\n", "-\n", "-\r\n  "]
SPACES = [" ", " ", "&nbsp;", "\u00a0", r"\u0020", " <i></i>"]


def styled(first):
    return lambda letter: chr(first + ord(letter.upper()) - 65 + 26 * letter.islower()) if letter.isascii() else letter


LETTERS = [
    lambda letter: f"&#{ord(letter)};",
    lambda letter: f"&#x{ord(letter):X};",
    lambda letter: f"&{html.entities.codepoint2name[ord(letter)]};" if not letter.isascii() else letter,
    lambda letter: f"\\u{ord(letter):04x}",
    lambda letter: chr(ord(letter) + 0xFEE0) if letter.isascii() else letter,
    styled(0x1D400),
    styled(0x1D5A0),
]


def decorated(text, chance):
    """The text with its words decorated, and the new places of the words' starts and ends."""
    result, starts, ends = "", {}, {}
    for part in re.finditer(r"\w+|.", text):
        word, before, after = part[0], "", ""
        if word == " ":
            word = chance.choice(SPACES)
        elif len(word) > 2:
            letters = [chance.choice(LETTERS)(letter) if chance.random() < 0.2 else letter for letter in word]
            if len(word) > 5 and chance.random() < 0.4:
                letters.insert(3, chance.choice(INSIDE))
            word = "".join(letters)
            word = word.replace("fi", "ﬁ") if chance.random() < 0.5 else word
            before, after = chance.choice(AROUND) if chance.random() < 0.5 else ("", "")
        starts[part.start()] = len(result + before)
        ends[part.end()] = len(result + before + word)
        result += before + word + after
    return result, starts, ends


def spans_of(model, texts):
    tokens = tokenize(pa.array(texts), DEFAULT)
    spans, scores = model.annotate(tokens.sentences)
    per_row = np.diff(np.searchsorted(spans.starts, tokens.row_offsets))
    found, starts, ends = tokens.locate(spans.starts, spans.ends, per_row)
    rows = np.repeat(np.arange(len(texts)), per_row)
    assert found.to_pylist() == [texts[row][start:end] for row, start, end in zip(rows, starts, ends, strict=True)]
    columns = rows, starts, ends, spans.labels
    return list(zip(*(column.tolist() for column in columns), strict=True)), scores


@pytest.fixture(scope="module", params=["ner", "pos"])
def model(request):
    return OnnxModel.load(request.param, "cpu")


@pytest.mark.parametrize("rows", [1, 300])
def test_decoration_changes_no_span(model, rows):
    chance = random.Random(rows)
    plain = [chance.choice(TEXTS) for _ in range(rows)]
    texts, starts, ends = zip(*(decorated(text, chance) for text in plain), strict=True)
    (expected, expected_scores), (found, scores) = spans_of(model, plain), spans_of(model, texts)
    assert len(expected) >= 3 * rows
    assert found == [(row, starts[row][start], ends[row][end], label) for row, start, end, label in expected]
    assert scores == pytest.approx(expected_scores, abs=0.01)


@pytest.mark.parametrize("newline", ["\n", r"\n", "<br>"])
def test_wrapping_changes_no_sentence(newline):
    wrapped = [textwrap.fill(text, width).replace("\n", newline) for text in TEXTS for width in range(34, 100)]
    plain = [text for text in TEXTS for _ in range(34, 100)]
    expected, found = (tokenize(pa.array(texts), DEFAULT).sentences for texts in (plain, wrapped))
    assert found.words.take(found.tokens).equals(expected.words.take(expected.tokens))
    assert found.offsets.tolist() == expected.offsets.tolist()


def code_in(text, settings=DEFAULT):
    tokens = tokenize(pa.array([text]), settings)
    each = np.arange(len(tokens.starts))
    return "".join(tokens.sentences.words.take(tokens.sentences.tokens[tokens.in_code(each, each + 1)]).to_pylist())


@pytest.mark.parametrize(
    "code",
    [
        "```python\nRiga.__init__(*Ada)\n\nBo = '<b>'\n```",
        "~~~\nRiga\n~~~",
        "`Riga.get('a')`",
        "``Riga``",
        "import Riga.Maps as Ada, Bo  # Cy",
        "from Riga import (\n    Ada,\n    Bo,\n)",
        "import { Ada, Bo } from '@riga/maps';",
        "#include <Riga.h>",
        "using Riga.Maps;",
        "class Riga(Ada):",
        ">>> ada = Riga(len(Bo))",
        "$ pip install Riga",
    ],
)
def test_code_is_known_and_kept_as_written(code):
    text = f"Ada wrote this:\n{code}\nThen Bo left."
    assert code_in(text) == "".join(code.split())
    assert code_in(text, replace(DEFAULT, spans_in_code=True)) == ""


@pytest.mark.parametrize(
    "prose",
    [
        "``Stop,'' said Ada, ``now.''",
        "`Stop,' said Ada, `now.'",
        "Ada`s dog and Bo`s cat",
        "Firms\nimport Canadian steel and\nfrom Peru import copper too.",
        "Riga(Latvia)\nofficer(s) Ada (Riga)",
        "Ada\n~~~~~~~~\nBo\n~~~~~~~~",
        "end of an example\n```\nAda wrote it.",
    ],
)
def test_prose_is_not_code(prose):
    assert code_in(prose) == ""


def test_code_in_html_is_decoded():
    assert code_in("Use <code>Riga&lt;<b>T</b>&gt;</code> here") == "Riga<T>"


BITS = [
    *"<>&;\\_*`[]()-\n\t\r a1A¹ﬁ\u00ad\u200b\u200d北.",
    "<b>",
    "</p>",
    "&amp;",
    "&#9;",
    "&nvlt;",
    "\x1b[1m",
    r"\n",
    "```",
]
BITS += ["](/x)", "<!--", "-->", "-\n", "import a", " der ", "<code>", "</code>"]


@given(st.lists(st.lists(st.sampled_from(BITS), max_size=25).map("".join), min_size=1, max_size=8))
def test_any_markup_gives_ordered_tokens_that_ignore_other_rows(rows):
    def each_token(texts):
        tokens = tokenize(pa.array(texts), DEFAULT)
        each = np.arange(len(tokens.starts))
        assert (np.diff(np.column_stack([tokens.starts, tokens.ends]).ravel()) >= 0).all()
        written, starts, ends = tokens.locate(each, each + 1, np.diff(tokens.row_offsets))
        written.validate(full=True)
        words = tokens.sentences.words.take(tokens.sentences.tokens).to_pylist()
        return list(zip(words, starts, ends, tokens.sentence_numbers(), tokens.in_code(each, each + 1), strict=True))

    alone = [token for row in rows for token in each_token([row])]
    assert each_token([*rows, "x" * 2 * FEW_BYTES + "&amp;"])[:-2] == alone


@given(
    st.lists(
        st.tuples(st.text("ab", max_size=2), st.text("xy", min_size=1, max_size=3), st.text("c", max_size=2)),
        min_size=1,
    )
)
def test_edits_lead_back_to_the_original(parts):
    old, new, starts, ends, origins = "", "", [], [], []
    for kept, removed, added in parts:
        origins += [(len(old) + at, len(old) + at + 1) for at in range(len(kept))]
        starts.append(len(old + kept))
        old, new = old + kept + removed, new + kept + added
        ends.append(len(old))
        origins += [(starts[-1], ends[-1]), (ends[-1], ends[-1])][: len(added)]
    edits = Edits(np.array(starts), np.array(ends), pa.array([added for _, _, added in parts]))
    assert edits.apply(pa.array([old])).to_pylist() == [new]
    each = np.arange(len(new))
    assert list(zip(edits.old_starts(each), edits.old_ends(each + 1), strict=True)) == origins


@pytest.mark.parametrize("name", ["cleaning", "decoding", "edits", "given_tokens", "matching", "typesetting"])
def test_worked_examples(name):
    result = doctest.testmod(importlib.import_module(f"tagbeam.pipeline.text.{name}"))
    assert result.attempted > result.failed == 0
