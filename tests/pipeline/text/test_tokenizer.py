import itertools
import textwrap
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import tokenizer_scores
from tagbeam.pipeline.text.matching import FEW_BYTES
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

DEFAULT = TokenizerSettings()
STORED = TokenizerSettings.from_json({})


def sentences(text, settings=DEFAULT):
    split = tokenize(pa.array([text]), settings).sentences
    words = split.words.take(split.tokens).to_pylist()
    return [" ".join(words[start:end]) for start, end in itertools.pairwise(split.offsets)]


OTHER_LANGUAGES = [
    ("Il rentre d'Irlande jusqu’à l'été, dont L'Oréal.", ["Il rentre d' Irlande jusqu’ à l' été , dont L' Oréal ."]),
    ("La storia dell'Umbria e l' «Unità» di Sant'Anna.", ["La storia dell' Umbria e l' « Unità » di Sant' Anna ."]),
    ("D'Angelo met N'Golo and got two d's.", ["D'Angelo met N'Golo and got two d 's ."]),
    (
        "Am 3. Juni gewann der 1. FSV Mainz. Er war 3. Das half.",
        ["Am 3. Juni gewann der 1. FSV Mainz .", "Er war 3 .", "Das half ."],
    ),
    ("The bust of V. I. Lenin cost US$5.", ["The bust of V. I. Lenin cost US$ 5 ."]),
    ("Det er en af EU's planer", ["Det er en af EU's planer"]),
    ("Bremen im Winter", ["Bremen im Winter"]),
    ("Dies kostet die 2 Mio. Euro in Sachsen-Anhalt.", ["Dies kostet die 2 Mio. Euro in Sachsen-Anhalt ."]),
    ("She was 3. May came with the Saxony-Anhalt map.", ["She was 3 .", "May came with the Saxony - Anhalt map ."]),
    ("Ana de la Cruz's Lima-based firm", ["Ana de la Cruz 's Lima - based firm"]),
    ("YK:n mukaan Oulussa on 4. kerta, t.ex. S:t Olof.", ["YK:n mukaan Oulussa on 4. kerta , t.ex. S:t Olof ."]),
    ("Ali İzmir'de ve II. Selim ile.", ["Ali İzmir'de ve II. Selim ile ."]),
    ("Жил в г. Улан-Удэ до 2001 г. Потом уехал.", ["Жил в г. Улан-Удэ до 2001 г .", "Потом уехал ."]),
    ("Bio je u UN-u 2004. godine.", ["Bio je u UN-u 2004. godine ."]),
    ("他走了。“好。”2020年见http://a.cn/b吧", ["他 走 了 。", "“ 好 。 ”", "2020 年 见 http://a.cn/b 吧"]),
]
MARKUP = [
    ("Ada &amp;amp; Bo&#xEB;l&nbsp;&notit; AT&T;", ["Ada & Boël & notit ; AT&T ;"]),
    ('<p>Ada</p><P class="Riga">Bo<BR>Cy <img alt="a > b"/>', ["Ada", "Bo", "Cy"]),
    ("<a href=/1>Ada</a><a href=/2>Bo</a> <span>C</span><span>y</span>", ["Ada", "Bo Cy"]),
    ("Ada<!-- <b>Riga</b> --><script>if (a<b) Riga()</script><style>p {}</style> left<sup>3</sup>", ["Ada left"]),
    ("<Ada Berg> <Riga> <a@b.org> a<b or c>d", ["< Ada Berg > < Riga > < a@b.org > a < b or c > d"]),
    ("See [Ada **Berg**](https://x.org/a_(b)) and f[0](x)", ["See Ada Berg and f ( x )"]),
    ("snake_case 2*3 @ada_ 5 km² 10³ * ****", ["snake_case 2 * 3 @ada_ 5 km² 10³ * ****"]),
    ("在**杭州**。ｶﾞｽ（１）", ["在 杭 州 。", "ガス （ 1 ）"]),
    (r"Bye,\r\nAda\tBo \"Cy\" \ud83d\ude00 D:\new\tab", ["Bye ,", "Ada", 'Bo " Cy " 😀 D : \\ new \\ tab']),
    ("\x1b]8;;http://x.org\x1b\\Ada\x1b]8;;\x07 \\033[0;31mBo", ["Ada Bo"]),
    ("می\u200cروم", ["می\u200cروم"]),
    (
        "a Riga-\nbased EU-\nfed 9-\nman in Wilkes-\r\n Barre, RI-\nGA",
        ["a Riga - based EU - fed 9 - man in Wilkes - Barre , RIGA"],
    ),
    ("Ada Berg\tBo Lind\t\tRiga", ["Ada Berg", "Bo Lind", "Riga"]),
    (
        "MRS. BERG OF ACME CORP. LEFT ST. PAUL, VA. SHE SAT.",
        ["MRS. BERG OF ACME CORP. LEFT ST. PAUL , VA .", "SHE SAT ."],
    ),
    (
        "ADA BERG,1991,HEAD OFFICE,SECOND FLOOR,SALES AND SERVICE,DENVER\nTORONTO,2",
        ["ADA BERG , 1991 , HEAD OFFICE , SECOND FLOOR , SALES AND SERVICE , DENVER", "TORONTO , 2"],
    ),
    (
        "Ada Berg     head of sales and service since 1991       Denver\nToronto   a",
        ["Ada Berg head of sales and service since 1991 Denver", "Toronto a"],
    ),
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I don't know. She cannot go!", ["I do n't know .", "She can not go !"]),
        (
            "Dr. J. Smith's firm, Acme Inc. paid $1,200.50 (5%).",
            ["Dr. J. Smith 's firm , Acme Inc. paid $ 1,200.50 ( 5 % ) ."],
        ),
        ("He left the U.S. The rest stayed.", ["He left the U.S.", "The rest stayed ."]),
        (
            "See https://example.org/a?b=1, or mail a.b@example.org.",
            ["See https://example.org/a?b=1 , or mail a.b@example.org ."],
        ),
        ('"Stop!" he said. "Why?" Nobody knew.', ['" Stop ! " he said .', '" Why ? "', "Nobody knew ."]),
        ("A well-known e-mail from O'Neil at AT&T", ["A well - known e-mail from O'Neil at AT&T"]),
        ("It is No. 1 today. 2. Mix well.", ["It is No . 1 today .", "2 . Mix well ."]),
        ("Привет, мир! Это Москва.", ["Привет , мир !", "Это Москва ."]),
        ("यह दिल्ली है। वह मुंबई है।", ["यह दिल्ली है ।", "वह मुंबई है ।"]),
        ("أين عمر؟ هو هنا.", ["أين عمر ؟", "هو هنا ."]),
        ("我在北京。你好，世界", ["我 在 北 京 。", "你 好 ， 世 界"]),
        ("ソニーのPS5は2020年にジョン・レノンが", ["ソニー の PS5 は 2020 年 に ジョン ・ レノン が"]),
        ("เขาไปเชียงใหม่", ["เขา ไป เชี ย ง ให ม่"]),
        ("Hi👩‍👩‍👧 Jose\u0301!", ["Hi 👩‍👩‍👧 Jose\u0301 !"]),
        ("Home\nAbout Us\r\nMaria Lopez\rContact", ["Home", "About Us", "Maria Lopez", "Contact"]),
        ("A heading\n\nand more \u00a0\nThe end", ["A heading", "and more", "The end"]),
        *OTHER_LANGUAGES,
        *MARKUP,
    ],
)
def test_examples(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize("space", "\u00a0\u1680\u2003\u2009\u202f\u205f\u3000\x00")
def test_every_kind_of_space_separates(space):
    assert sentences(f"Ana{space}left{space}") == ["Ana left"]


def test_typographic_marks_split_like_ascii():
    curly = "“I don’t,” said O’Neil’s ex–wife—‘not in 1990–95…’ Then she left."
    table = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "–": "-", "—": "--", "…": "..."})
    assert [sentence.translate(table) for sentence in sentences(curly)] == sentences(curly.translate(table))


@pytest.mark.parametrize("width", [45, 60, 72, 80, 100])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_wrapped_prose_reads_as_unwrapped(width, newline):
    prose = "The board met on Monday and asked its new chair Maria Lopez to go to New York for the talks. " * 9
    assert sentences(textwrap.fill(prose, width).replace("\n", newline)) == sentences(prose)


def test_a_headline_does_not_join_its_paragraph():
    headline = "Council Leaders Agree To Rebuild The Old Harbour Bridge In Bergen"
    assert sentences(f"{headline}\nMaria Lopez said {'so and ' * 30}left.")[0] == headline


def test_long_sentences_are_cut_at_punctuation_if_there_is_any():
    def cut(text):
        return [len(sentence.split()) for sentence in sentences(text)]

    assert cut("word " * 99 + ", " + "word " * 300) == [100, 256, 44]
    assert cut("word " * 255 + "Maria Lopez left") == [255, 3]


def test_settings():
    text = "IL-2/x anti-war 0.5 20mg don't O'Neil Dr."
    assert sentences(text, TokenizerSettings(False, False, False, False, False, False, False, False)) == [text]
    split = sentences(text, TokenizerSettings(True, True, True, False, True, True, True, True))
    assert split == ["IL - 2 / x anti - war 0 . 5 20 mg don ' t O ' Neil Dr ."]


def test_a_megabyte_without_spaces_is_no_trouble():
    assert len(tokenize(pa.array(["a-" * 500_000, "a." * 500_000, "a" * 10**6]), DEFAULT).starts) == 10**6 + 2


pieces = st.sampled_from([*" \n\r.,!\"'-@/:)1aA", "n't", "Mr.", "http://", "\u00a0", "é", "\u0301", "🙂", "\u2029"])
texts = st.none() | st.text(max_size=30) | st.lists(pieces, max_size=40).map("".join)


@given(st.lists(texts, max_size=6), st.builds(TokenizerSettings, *[st.booleans()] * 12, clean_text=st.just(False)))
def test_tokens_cover_the_text_and_ignore_other_rows(rows, settings):
    together = tokenize(pa.array(rows, pa.string()), settings)
    each = np.arange(len(together.starts))
    words, starts, ends = together.locate(each, each + 1, np.diff(together.row_offsets))
    assert words.equals(together.sentences.words.take(together.sentences.tokens))
    assert (together.sentences.lengths > 0).all()
    for text, (first, end) in zip(rows, itertools.pairwise(together.row_offsets), strict=True):
        tokens = [text[a:b] for a, b in zip(starts[first:end], ends[first:end], strict=True)]
        assert tokens == words[first:end].to_pylist()
        assert all(tokens)
        blank = [c for c in text or "" if c.isspace() or c < " " or "\x7f" <= c <= "\x9f" or c in "\u200b\ufeff"]
        assert "".join(tokens) == "".join(c for c in text or "" if c not in blank)
        alone = tokenize(pa.array([text], pa.string()), settings)
        assert alone.sentence_numbers().tolist() == together.sentence_numbers()[first:end].tolist()


@pytest.mark.parametrize(
    ("corpus", "tokens", "sentences"), [("ud-en-ewt", 98.9, 84.5), ("uner-hr-set", 99.5, 90), ("uner-da-ddt", 99.3, 85)]
)
def test_treebanks(data, corpus, tokens, sentences):
    scores = tokenizer_scores.scores("test", corpus)
    assert scores["tokens"] >= tokens
    assert scores["sentences"] >= sentences


def test_a_stored_model_keeps_the_tokens_that_it_was_trained_with():
    text = "<b>MR. Li</b>\tund l'eau&amp;Ems-Kanal im\u200b9. Mai 北京"
    assert sentences(text, STORED) == ["< b > MR .", "Li < / b > und l'eau&amp ; Ems - Kanal i m 9 .", "Mai 北京"]


def test_later_settings_leave_a_stored_runs_digest_alone():
    assert STORED.digested() == (
        "TokenizerSettings(split_hyphens=True, split_prefixes=False, split_slashes=True, split_clitics=True, "
        "split_apostrophes=False, split_numbers=False, split_units=True, split_abbreviations=False)"
    )
    assert TokenizerSettings().digested() == STORED.digested()


def test_a_chunk_is_split_alike_with_and_without_the_patterns():
    """`@` after a no-break space sends a chunk to the patterns, and changes none of its other tokens."""
    words = ["Oslo", "dr", "Dr", "MR", "A", "cannot", "Im", "www", "mailto", "1984", "Ωμέγα", "عمر", "北京", ""]
    ends = ["", *map("".join, itertools.product('.,;:!?")]', repeat=2)), *".,:", '.")']
    chunks = list(map("".join, itertools.product(["", '"', "(["], words, ends)))
    settings = replace(DEFAULT, many_languages=False)
    plain, other = (tokenize(pa.array([chunk + end for chunk in chunks]), settings) for end in ("", "\u00a0@"))
    plain, other = (split.sentences.words.take(split.sentences.tokens).to_pylist() for split in (plain, other))
    assert plain == [word for word in other if word != "@"]


PIECES = [
    "don't",
    "Mr.",
    "U.S.",
    "cannot",
    "20mg",
    "a@b.org",
    "www.x.com/y",
    "e-mail",
    "1,5",
    ":-)",
    "é",
    " ",
    "\n",
    "'s",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join),
    st.builds(TokenizerSettings, *[st.booleans()] * 14),
)
def test_a_short_text_is_split_as_it_is_in_a_large_batch(text, settings):
    alone = tokenize(pa.array([text]), settings)
    together = tokenize(pa.array([text, "x" * 2 * FEW_BYTES]), settings)
    assert (alone.starts.tolist(), alone.ends.tolist()) == (together.starts[:-1].tolist(), together.ends[:-1].tolist())
