"""The built-in model on inputs of every shape, through each interface: python -m benchmarks.workloads [WORD]

With a word, only the workloads whose names hold it are run, after the ordinary one that they are compared with.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.timing import TAGBEAM, Command, count_tokens, labelling, measure, novels, run_once, save, start_up
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.terminal import table

ROWS = 24_000  # a tenth of the novels
_LOAD = "import sys, pyarrow.parquet as pq, tagbeam; table = pq.read_table(sys.argv[1]); "
_BEAM = "import sys, apache_beam as beam, tagbeam; p = beam.Pipeline('FnApiRunner'); p | "


def python(program: str) -> Command:
    return lambda source, output: [sys.executable, "-c", program, source, output]


def tokens_of(texts: pa.Array) -> pa.Array:
    split = tokenize(texts, TokenizerSettings()).sentences
    return split.words.take(split.tokens)


def workloads() -> Iterator[tuple[str, object, Command]]:
    """A name, a function that writes the input and counts its tokens, and the command."""
    texts, random, plain = novels()[:ROWS], np.random.default_rng(0), labelling()
    words = tokens_of(texts)

    def rows_of(tokens: pa.Array, size: int) -> pa.Array:
        offsets = np.arange(0, len(tokens) + 1, size, dtype=np.int32)
        return pc.binary_join(pa.ListArray.from_arrays(offsets, tokens), " ")

    def text(rows: pa.Array, **others: object) -> tuple[Path, int]:
        return save("workload", {"text": rows, **others}), count_tokens(rows)

    def tiny_files() -> tuple[Path, int]:
        paths = [save(f"tiny/{number}", {"text": texts[4 * number : 4 * number + 4]}) for number in range(5000)]
        return paths[0].parent, count_tokens(texts[:20_000])

    def token_lists() -> tuple[Path, int]:
        offsets = tokenize(texts, TokenizerSettings()).sentences.offsets.astype(np.int32)
        return save("workload", {"text": pa.ListArray.from_arrays(offsets, words)}), len(words)

    def cyrillic() -> tuple[Path, int]:
        letters = {ord(first) + at: ord(other) + at for first, other in ("aа", "AА") for at in range(26)}
        return text(pa.array([row.translate(letters) for row in texts.to_pylist()]))

    def distinct() -> tuple[Path, int]:
        letters = random.integers(97, 123, (500_000, 8), np.uint8)
        return text(rows_of(pa.array(letters.view("S8").ravel()).cast(pa.string()), 20))

    yield "ordinary paragraphs", lambda: text(texts), plain
    yield "ten times as many, in one row group", lambda: text(novels()[: 10 * ROWS]), plain
    yield "rows of 5 tokens", lambda: text(rows_of(words, 5)), plain
    yield "rows of 100,000 tokens", lambda: text(rows_of(words, 100_000)), plain
    yield "5,000 tiny files", tiny_files, plain
    yield "200 more columns", lambda: text(texts, **{f"c{at}": random.random(ROWS) for at in range(200)}), plain
    yield "token input", token_lists, plain
    yield "--tags", lambda: text(texts), labelling("--tags")
    yield "pos", lambda: text(texts), labelling("-m", "pos")
    yield "ner and pos", lambda: text(texts), labelling("-m", "ner", "-m", "pos")
    yield "Cyrillic letters", cyrillic, plain
    yield "every token distinct", distinct, plain
    yield "API: label_table", lambda: text(texts), python(_LOAD + "tagbeam.load().label_table(table)")
    strings = python(_LOAD + "tagbeam.load().label(table['text'].to_pylist())")
    yield "API: label, a million strings", lambda: text(rows_of(tokens_of(novels()[: 4 * ROWS]), 5)[: 10**6]), strings
    yield "Beam: LabelParquet", lambda: text(texts), python(_BEAM + "tagbeam.LabelParquet(*sys.argv[1:]); p.run()")
    tables = "beam.io.ReadFromParquetBatched(sys.argv[1]) | tagbeam.LabelTables(); p.run()"
    yield "Beam: LabelTables", lambda: text(texts), python(_BEAM + tables)


def latencies() -> list[list[str]]:
    ten_rows, sentence = save("ten", {"text": novels()[500:510]}), "Maria Lopez flew to New York on Monday to see Tom."
    one_call = f"import tagbeam; model = tagbeam.load()\nfor _ in range({{}}): model.label({sentence!r})"
    few, many = (measure([sys.executable, "-c", one_call.format(calls)], None).seconds for calls in (1, 501))
    times = {
        "tagbeam --help": min(measure([TAGBEAM, "--help"], None).seconds for _ in range(3)),
        "tagbeam tag": min(measure([TAGBEAM, "tag", sentence], None).seconds for _ in range(3)),
        "tagbeam label, ten rows": min(run_once(labelling(), ten_rows, None).seconds for _ in range(3)),
        "API: label, one sentence": (many - few) / 500,
    }
    return [[name, f"{seconds:.3g}"] for name, seconds in times.items()]


def main(word: str) -> None:
    rows, ordinary, starts = [], None, {}
    for name, write, command in workloads():
        if ordinary and word not in name:
            continue
        source, tokens = write()
        starts[command] = starts.get(command) or start_up(command)
        cost = run_once(command, source)
        speed = tokens / (cost.seconds - starts[command])
        ordinary = ordinary or speed
        rows.append([name, f"{speed:,.0f}", f"{speed / ordinary:.2f}", f"{cost.megabytes:.0f}"])
    print(table([["one core", "tokens/s", "ratio", "MB"], *rows]))
    print(table([[f"{len(os.sched_getaffinity(0))} cores", "seconds"], *latencies()]))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
