"""A million phrases, beside `ner` and spaCy's PhraseMatcher: python -m benchmarks.rules --spacy-python PATH"""

import argparse
import csv
import json
import random
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

import tagbeam
from benchmarks.timing import WORK, count_tokens, cpu_name, save, wikipedia
from tagbeam.terminal import table

PHRASES, TEXT_BYTES = 1_000_000, 6_000_000


def make_phrases(texts: list[str]) -> list[str]:
    """The runs of capitalised words in the texts, and then random runs of two to four of those words."""
    chance = random.Random(0)
    runs = [run for text in texts for run in re.findall(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*\b", text)]
    phrases, words = dict.fromkeys(runs), " ".join(runs).split()
    while len(phrases) < PHRASES:
        phrases[" ".join(chance.choices(words, k=chance.randint(2, 4)))] = None
    return list(phrases)


def save_rules(name: str, phrases: list[str], ignore_case: bool = False) -> Path:
    with (path := WORK / name).open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            rows = ((phrase, "NAME", at, "true" * ignore_case) for at, phrase in enumerate(phrases))
            csv.writer(file).writerows([("text", "label", "id", "ignore_case"), *rows])
        else:
            file.writelines(json.dumps({"label": "NAME", "pattern": phrase}) + "\n" for phrase in phrases)
    return path


def timed(action: Callable[[], object]) -> tuple[float, object]:
    started = time.process_time()
    result = action()
    return time.process_time() - started, result


def main(spacy_python: str | None) -> None:
    every = wikipedia()
    step = every.nbytes // TEXT_BYTES
    phrases = make_phrases(every.take(list(range(1, len(every), step // 3))).to_pylist())
    source = pa.table({"text": every.take(list(range(0, len(every), step)))})
    texts, tokens = save("for-rules", {"text": source["text"]}), count_tokens(source["text"].combine_chunks())
    files = {
        "100 phrases": save_rules("few.csv", phrases[:100]),
        "A million, CSV with ids": save_rules("rules.csv", phrases),
        "A million, JSONL": save_rules("rules.jsonl", phrases),
        "A million, ignoring case": save_rules("caseless.csv", phrases, ignore_case=True),
    }
    rows = [["", "load, s", "alone, tokens/s", "spans", "with ner, tokens/s", "ner alone", "cost"]]
    ner = tagbeam.load("ner", device="cpu", workers=1)
    ner.label_table(source)  # so that every timing finds the words known
    ours = {}
    for name, file in files.items():
        loading, alone = timed(lambda file=file: tagbeam.load("rules", rules=file, workers=1))
        models = alone, tagbeam.load("ner", rules=file, device="cpu", workers=1), ner
        rounds = [[timed(lambda m=model: m.label_table(source))[0] for model in models] for _ in range(2)]
        seconds = list(map(min, *rounds))
        spans = len(alone.label_table(source)["rules"].combine_chunks().flatten())
        speeds = [f"{tokens / each:,.0f}" for each in seconds]
        rows.append(
            [name, f"{loading:.2f}", speeds[0], f"{spans:,}", *speeds[1:], f"{1 - seconds[2] / seconds[1]:.0%}"]
        )
        ours[file] = loading, seconds[0]
    print(f"{cpu_name()}; {tokens:,} tokens of Wikipedia, in CPU seconds\n\n{table(rows)}")

    if spacy_python:
        file = files["A million, CSV with ids"]
        said = subprocess.check_output([spacy_python, Path(__file__).with_name("phrase_matcher_peer.py"), file, texts])
        loading, tokenizing, matching, spans = map(float, said.split())
        our_loading, our_seconds = ours[file]
        print(f"\nPhraseMatcher loads in {loading:.1f} s, {loading / our_loading:.1f}x our time; {spans:,.0f} spans")
        print(
            f"{tokens / (tokenizing + matching):,.0f} tokens/s, {(tokenizing + matching) / our_seconds:.1f}x our time"
        )
        print(f"{tokens / matching:,.0f} tokens/s on text that spaCy has already tokenized")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spacy-python", help="a Python that has pyarrow and spacy")
    main(parser.parse_args().spacy_python)
