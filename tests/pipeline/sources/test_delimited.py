import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagbeam import TagbeamError

CELLS = st.lists(st.sampled_from(['"', ",", ";", "\t", "\n", "\r\n", "\r", "é", "a", " ", "\ufeff"]), max_size=5).map(
    "".join
)


def saved(rows, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=9),
    st.sampled_from([",", ";", "\t", "|"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "\ufeff"]),
    st.booleans(),
)
def test_what_pythons_csv_writes_reads_back(read, small_blocks, rows, delimiter, quoting, mark, ended):
    data = mark + saved([("id", "text"), *rows], delimiter=delimiter, quoting=quoting)
    expected = [{"id": first, "text": second} for first, second in rows]
    assert read("a.CSV", data if ended else data.removesuffix("\r\n")) == (expected, {})


@pytest.mark.parametrize(
    "data",
    [
        'id,text\n00501,"a, b"\nNA,0x1F\n',
        "\ufeffsep=;\r\nid;text\r\n00501;a, b\r\n\r\nNA;0x1F",
        'id,text\r\r\n00501,"a, b"\r\r\nNA,0x1F\r\r\n',
        'id,text\r00501,"a, b"\rNA,0x1F\r',
    ],
)
def test_spreadsheets(read, data):
    assert read("a.csv", data) == ([{"id": "00501", "text": "a, b"}, {"id": "NA", "text": "0x1F"}], {})


def test_headers(read):
    assert read("a.csv", '"Your\nname";text\nAna;Hi\n')[0] == [{"Your\nname": "Ana", "text": "Hi"}]
    assert read("a.csv", ",text,text,\n0,a,b,\n")[0] == [{"column_1": "0", "text": "a", "text_3": "b", "column_4": ""}]
    assert read("a.csv", "Name, first;text\nAna;Hi\n")[0] == [{"Name, first": "Ana", "text": "Hi"}]
    assert [row["text"] for row in read("a.csv", 'text\nHi, Ana\n\n"a\nb"\n')[0]] == ["Hi, Ana", "", "a\nb"]


def test_a_line_break_on_the_edge_of_a_mebibyte_and_a_long_cell(read):
    head = 'id,text\n1,"'
    cells = ["x" * (2**20 - 1 - len(head)) + "\r\nend", "y" * 3_000_000]
    assert [row["text"] for row in read("a.csv", f'{head}{cells[0]}"\n2,{cells[1]}\n')[0]] == cells


@pytest.mark.parametrize(
    "cells",
    [['"Hello, said Bo', "plain", 'size 9"'], ['"No," said Bo', "a\rb"], ['"Quoted"', "plain"], ['"Open', "plain"]],
)
def test_quotes_in_plain_tsv_are_text(read, cells):
    for start in ("", "7\t"):
        rows, faults = read("a.tsv", "".join(f"{start}{cell}\n" for cell in ["text", *cells]))
        assert ([row["text"] for row in rows], faults) == (cells, {})


@pytest.mark.parametrize("cell", ['say "hi"', "two\nlines", "a\ttab"])
def test_quoted_tsv(read, cell):
    assert read("a.tsv", saved([("id", "text"), (1, cell)], delimiter="\t")) == ([{"id": "1", "text": cell}], {})


def test_broken_rows_keep_their_place(read):
    rows, faults = read("a.csv", b'id,text\n1,"a\nb"\n2\n3,c,d\n4,caf\xe9\n5,"No," said Bo\n6,size 9"\n')
    assert [row["text"] for row in rows] == ["a\nb", None, None, None, '"No," said Bo', 'size 9"']
    assert {row: fault.line for row, fault in faults.items()} == {1: 4, 2: 5, 3: 6}
    assert rows[3]["id"] == "4"


@pytest.mark.parametrize("later", ["3,plain\n" * 20, '3,plain\n4,"quoted"\n'])
def test_a_quote_that_never_closes(read, small_blocks, later):
    with pytest.raises(TagbeamError, match="opens on line 3 never closes"):
        read("a.csv", f'id,text\n1,"fine"\n2,"open\n{later}')
