import json
import re

import pytest


def score(cli, tmp_path, gold, predicted):
    rows = zip(gold.split(), predicted.split(), strict=True)
    (tmp_path / "tags.txt").write_text("".join(f"w {left} {right}\n" for left, right in rows))
    return json.loads(cli("score", tmp_path / "tags.txt", "--json").out)


def test_right_edges_of_wrong_spans_score_nothing(cli, tmp_path):
    scores = score(cli, tmp_path, "B E B E", "B I I E")
    assert (scores["f1"], scores["accuracy"]) == (0, 50)


@pytest.mark.parametrize("header", ["word\tgold\tpred", "Wort\ty_true\ty_hat", "word,gold,predicted"])
def test_a_header_is_no_token_and_the_scheme_may_come_last(cli, tmp_path, header):
    rows = "a\tX-B\tX-B\nb\tX-I\tX-I\nc\to\tX-B\n"
    (tmp_path / "tags").write_text(f"{header}\n" + (rows.replace("\t", ",") if "," in header else rows))
    scores = json.loads(cli("score", tmp_path / "tags", "--json").out)
    assert (scores["tokens"], scores["gold"], scores["found"], scores["correct"]) == (3, 1, 2, 1)


def test_error_detection(cli, tmp_path):
    scores = score(cli, tmp_path, "c i i c c i c", "c i c c c c c")
    assert (scores["precision"], scores["recall"], scores["f0_5"]) == pytest.approx((100, 100 / 3, 500 / 7))


def test_confusions(cli, tmp_path):
    scores = score(cli, tmp_path, "B-A B-A O B-A I-A O B-B O", "B-B B-B O B-A O O O B-A")
    assert [tuple(entry.values()) for entry in scores["confusions"]] == [
        *(("A", "B", 2), ("A", "(other edges)", 1), ("B", "(none)", 1), ("(none)", "A", 1))
    ]


def test_every_figure_of_conlleval(cli, data):
    runs = sorted((data / "scorer").glob("*.txt.gz"))
    assert len(runs) == 6
    for run in runs:
        scores = json.loads(cli("score", run, "--json").out)

        def shares(entry):
            return [f"{entry[name]:.2f}" for name in ("precision", "recall", "f1")]

        ours = [*(str(scores[name]) for name in ("tokens", "gold", "found", "correct")), f"{scores['accuracy']:.2f}"]
        ours += shares(scores)
        for entry in scores["labels"].values():
            ours += [*shares(entry), str(entry["found"])]
        expected = run.with_name(run.name.replace(".txt.gz", ".expected.txt")).read_text()
        assert ours == re.findall(r"(?<![A-Z])\d+(?:\.\d+)?", expected)


def test_evaluate_takes_a_folder_or_a_file(cli, toy_model, toy_files):
    outputs = [cli("evaluate", model, toy_files[1]).out for model in (toy_model, toy_model / "model.onnx")]
    assert outputs[0] == outputs[1]
    assert re.search(r"all +100.00 +100.00 +100.00", outputs[0])


def test_evaluate_refuses_a_file_for_another_task(cli, toy_files):
    assert "are not the model's" in cli("evaluate", "pos", toy_files[1]).err


def test_check(cli, tmp_path):
    shared = "We O\nsaw O\nAna B-PER\nand O\nBo B-PER\n\n"
    (tmp_path / "train").write_text(shared * 3 + "in O\nOslo I-LOC\n")
    (tmp_path / "dev").write_text(shared + "Acme B-ORG\n")
    (tmp_path / "vectors").write_text("we 1 2\nsaw 3 4\n")
    out = cli("check", tmp_path / "train", tmp_path / "dev", "--vectors", tmp_path / "vectors").out
    for expected in (
        "4 sentences, 17 tokens; task: spans; scheme: IOB2",
        "PER 6, LOC 1",
        "line 20: I-LOC on 'Oslo', after O",
        "LOC is rare",
        "The training data has no ORG",
        "1 of its 1 sentences",
        "Warning: 2 vectors cover 35.3%",
    ):
        assert expected in out


@pytest.mark.parametrize(
    ("tags", "scheme", "lines"),
    [
        ("I-A B-A O I-A O B-A O I-A", "IOB1", [6]),
        ("B-A E-A S-A B-A O", "IOBES", [4]),
        ("U-A B-A L-A", "BILOU", []),
        ("I-A O", "IO", []),
    ],
)
def test_check_knows_the_schemes(cli, tmp_path, tags, scheme, lines):
    (tmp_path / "file").write_text("".join(f"w {tag}\n" for tag in tags.split()))
    out = cli("check", tmp_path / "file").out
    assert f"scheme: {scheme}\n" in out
    assert [int(line) for line in re.findall(r"line (\d+):", out)] == lines
