"""What --redact leaves and what it takes, beside Presidio: python -m benchmarks.personal_data --presidio-python PATH

Choose settings with --split dev, and report the test set.
"""

import argparse
import gzip
import json
import re
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

import tagbeam
from benchmarks.corpora import corpus_file
from benchmarks.timing import count_tokens, cpu_name, novels, wikipedia
from tagbeam.terminal import table
from tagbeam.training.data.reader import Reader

KINDS = ("PERSON", "CREDIT_CARD", "PHONE_NUMBER", "EMAIL_ADDRESS", "IBAN_CODE", "US_SSN", "IP_ADDRESS")
# Presidio removes these on purpose, so they are not counted among its false alarms.
NOT_OURS = ("LOCATION", "DATE_TIME", "NRP", "ORGANIZATION", "URL")
PROSE = {"novels": ("litbank-en", None), "Wikipedia": ("wikigold", "test")}
PROSE_SENTENCES, SAMPLE_BYTES = 900, 5_000_000


@dataclass(frozen=True)
class Prose:
    texts: list[str]
    others: list[Counter]  # each text's words that are in no person's name


def words(text: str, least: int = 1) -> list[str]:
    return re.findall(rf"\w{{{least},}}", text)


def synthetic(split: str) -> list[dict]:
    return list(map(json.loads, gzip.decompress(corpus_file("pii-synthetic", split).read_bytes()).splitlines()))


def prose(name: str, split: str) -> Prose:
    corpus = Reader().read(corpus_file(name, split))
    tokens, tags, edges = corpus.tokens.to_pylist(), corpus.tags.to_pylist(), corpus.offsets[: PROSE_SENTENCES + 1]
    parts = list(map(slice, edges, edges[1:]))
    others = (" ".join(w for w, tag in zip(tokens[p], tags[p], strict=True) if "PER" not in tag) for p in parts)
    return Prose([" ".join(tokens[part]) for part in parts], [Counter(words(text)) for text in others])


def hidden(records: list[dict], left: list[str], kinds: tuple[str, ...], least: int) -> list[bool]:
    """For each value, whether none of its words of `least` characters or more is left."""
    return [
        set(words(record["text"][span["start"] : span["end"]], least)).isdisjoint(words(text))
        for record, text in zip(records, left, strict=True)
        for span in record["spans"]
        if span["label"] in kinds
    ]


def share_lost(sample: Prose, left: list[str]) -> float:
    lost = sum((others - Counter(words(text))).total() for others, text in zip(sample.others, left, strict=True))
    return lost / sum(others.total() for others in sample.others)


def by_tagbeam(groups: list[list[str]]) -> list[tuple[list[str], float]]:
    """What is left of each group of texts, and the CPU seconds."""
    model, results = tagbeam.load("pii", device="cpu", workers=1), []
    for texts in groups:
        started = time.process_time()
        left = model.redact(texts)
        results.append(([re.sub(r"\[[A-Z]+\]", " ", text) for text in left], time.process_time() - started))
    return results


def by_presidio(python: str, groups: list[list[str]]) -> list[tuple[list[str], float]]:
    """Likewise. The groups after the first two are prose."""

    def without(text: str, spans: list, spared: tuple[str, ...]) -> str:
        gone = {at for kind, start, end in spans if kind not in spared for at in range(start, end)}
        return "".join(" " if at in gone else character for at, character in enumerate(text))

    peer = [python, Path(__file__).with_name("presidio_peer.py")]
    answers = json.loads(subprocess.check_output(peer, input=json.dumps(groups).encode()))
    return [
        (
            [without(*pair, NOT_OURS if at > 1 else ()) for pair in zip(texts, found["spans"], strict=True)],
            found["seconds"],
        )
        for at, (texts, found) in enumerate(zip(groups, answers, strict=True))
    ]


def pattern_alarms() -> str:
    """These texts hold hardly any such values, so every span counts as false."""
    model, plain, rows = tagbeam.load("pii", device="cpu", workers=1), tagbeam.load(device="cpu", workers=1), []
    labels = [label for label in model.labels if label != "PER"]
    for name, texts in (("novels", novels()), ("Wikipedia", wikipedia())):
        sample = texts.take(list(range(0, len(texts), texts.nbytes // SAMPLE_BYTES)))
        source, millions, speeds = pa.table({"text": sample}), count_tokens(sample) / 1e6, []
        spans = model.label_table(source, labels=labels)["pii"].combine_chunks().flatten()
        for labeller, redact in ((plain, False), (model, False), (model, True)):
            started = time.process_time()
            labeller.label_table(source, redact=redact)
            speeds.append(f"{1e6 * millions / (time.process_time() - started):,.0f}")
        counts = Counter(spans.field("label").to_pylist())
        rows.append([name, *(f"{counts[label] / millions:.0f}" for label in labels), *speeds])
    return table([["Spans in a million tokens", *labels, "tokens/s: ner", "pii", "--redact"], *rows])


def main(presidio_python: str | None, split: str) -> None:
    records, other_half = synthetic(split), synthetic("dev" if split == "test" else "test")
    samples = {name: prose(corpus, only or split) for name, (corpus, only) in PROSE.items()}
    groups = [[record["text"] for record in records], *(sample.texts for sample in samples.values())]
    warm_up = [record["text"] for record in other_half]  # libraries load their tables on first use
    runs = {"tagbeam": by_tagbeam([warm_up, *groups])[1:]}
    if presidio_python:
        runs["Presidio"] = by_presidio(presidio_python, [warm_up, *groups])[1:]

    rows = [["Values hidden, %", "values", *(f"{name}{how}" for how in ("", ", every word") for name in runs)]]
    for title, kinds in (
        *((kind, (kind,)) for kind in KINDS),
        ("All of those", KINDS),
        ("Streets", ("STREET_ADDRESS",)),
    ):
        flags = [hidden(records, run[0][0], kinds, least) for least in (4, 1) for run in runs.values()]
        rows.append([title, str(len(flags[0])), *(f"{100 * sum(each) / max(1, len(each)):.1f}" for each in flags)])
    print(f"{cpu_name()}; pii-synthetic {split}\n\n{table(rows)}\n")

    rows = [["", *runs, "ratio"]]
    for at, name in enumerate(["pii-synthetic", *samples]):
        speeds = [count_tokens(pa.array(groups[at])) / run[at][1] for run in runs.values()]
        rows.append([f"{name}: tokens a CPU second", *(f"{s:,.0f}" for s in speeds), f"{speeds[0] / speeds[-1]:.0f}x"])
        if at:
            lost = (f"{100 * share_lost(samples[name], run[at][0]):.2f}" for run in runs.values())
            rows.append([f"{name}: other words removed, %", *lost, ""])
    print(f"{table(rows)}\n\n{pattern_alarms()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presidio-python", help="a Python that has presidio-analyzer and en_core_web_lg")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    main(**vars(parser.parse_args()))
