import io
import sys

import pytest


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"word " * 3_400_000, "over the limit of 16 MiB"),
        (lambda: "Maria left".encode("utf-16"), "is UTF-16"),
        (lambda: "Maria left".encode("utf-16-be"), "is UTF-16"),
        (lambda: b"caf\xe9", "not UTF-8, at byte 3"),
    ],
)
def test_input_that_cannot_be_labelled_names_the_cause(cli, monkeypatch, make, cause):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(make())))
    result = cli("tag", "-")
    assert (result.status, cause in result.err) == (1, True)
