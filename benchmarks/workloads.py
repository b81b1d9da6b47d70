"""The built-in model on inputs of every shape, through each interface: python -m benchmarks.workloads [WORD [ROWS]]

With a word, only the workloads whose names hold it are run, after the ordinary one that they are compared with.
ROWS shrinks the inputs, to check that they run.
"""

import bz2
import gzip
import json
import lzma
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.timing import TAGBEAM, WORK, Command, count_tokens, labelling, measure, novels, run_once, save, start_up
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.terminal import table

ROWS = 24_000  # a tenth of the novels
_LOAD = "import sys, pyarrow.parquet as pq, tagbeam; table = pq.read_table(sys.argv[1]); "
_PACKERS = {
    "": bytes,
    "gz": partial(gzip.compress, compresslevel=6),
    "xz": partial(lzma.compress, preset=1),
    "bz2": bz2.compress,
}
_PACKERS["zst"] = partial(pa.compress, codec="zstd")
_BEAM = "import sys, apache_beam as beam, tagbeam; p = beam.Pipeline('FnApiRunner'); p | "


def python(program: str) -> Command:
    return lambda source, output: [sys.executable, "-c", program, source, output]


def tokens_of(texts: pa.Array) -> pa.Array:
    split = tokenize(texts, TokenizerSettings()).sentences
    return split.words.take(split.tokens)


def save_as(ending: str, texts: pa.Array, name: str = "workload", **others: object) -> Path:
    """In a format other than Parquet, such as `jsonl.zst`."""
    rows, (kind, _, codec) = pa.table({"text": texts}), ending.partition(".")
    sink = pa.BufferOutputStream()
    if kind == "jsonl":
        for at, row in enumerate(rows.to_pylist()):
            sink.write(json.dumps(row | {key: values[at % 2] for key, values in others.items()}).encode() + b"\n")
    elif kind == "arrow":
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write_table(rows, 1000)
    elif kind == "txt":
        sink.write("\n".join(texts.to_pylist()).encode())
    else:
        pyarrow.csv.write_csv(rows, sink, pyarrow.csv.WriteOptions(delimiter="," if kind == "csv" else "\t"))
    (path := WORK / f"{name}.{ending}").write_bytes(_PACKERS[codec](sink.getvalue().to_pybytes()))
    return path


def save_phrases(words: pa.Array, count: int) -> Path:
    """Pairs of the text's own words, so that many phrases begin to match."""
    distinct = words.filter(pc.utf8_is_alpha(words)).unique()
    pairs = (distinct.take(picks) for picks in np.random.default_rng(0).integers(len(distinct), size=(2, count)))
    rules = pa.table({"text": pc.binary_join_element_wise(*pairs, " "), "label": pa.repeat("TERM", count)})
    pyarrow.csv.write_csv(rules, path := WORK / f"rules-{count}.csv")
    return path


def workloads(size: int) -> Iterator[tuple[str, object, Command]]:
    """A name, a function that writes the input and counts its tokens, and the command."""
    texts, random, plain = novels()[:size], np.random.default_rng(0), labelling()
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

    def other_format(ending: str, **others: object) -> tuple[Path, int]:
        return save_as(ending, texts, **others), count_tokens(texts)

    def two_columns() -> tuple[Path, int]:
        halves = {"title": texts[: size // 2], "text": texts[size // 2 : size // 2 * 2]}
        return save("workload", halves), sum(map(count_tokens, halves.values()))

    yield "ordinary paragraphs", lambda: text(texts), plain
    yield "ten times as many, in one row group", lambda: text(novels()[: 10 * size]), plain
    yield "rows of 5 tokens", lambda: text(rows_of(words, 5)), plain
    yield "rows of 100,000 tokens", lambda: text(rows_of(words, 100_000)), plain
    yield "5,000 tiny files", tiny_files, plain
    yield "200 more columns", lambda: text(texts, **{f"c{at}": random.random(size) for at in range(200)}), plain
    yield "token input", token_lists, plain
    yield "--tags", lambda: text(texts), labelling("--tags")
    yield "pos", lambda: text(texts), labelling("-m", "pos")
    yield "ner and pos", lambda: text(texts), labelling("-m", "ner", "-m", "pos")
    yield "Cyrillic letters", cyrillic, plain
    yield "every token distinct", distinct, plain
    for ending in ("jsonl", "jsonl.zst", "jsonl.gz", "jsonl.xz", "jsonl.bz2", "csv", "tsv", "arrow"):
        yield f"format .{ending}", partial(other_format, ending), plain
    yield "format .jsonl, with a key of mixed kinds", partial(other_format, "jsonl", mixed=(1, "one")), plain
    yield "format .txt, --lines", partial(other_format, "txt"), labelling("--lines")
    yield "two columns", two_columns, labelling("--column", "title", "--column", "text")
    yield "--labels PER,ORG", lambda: text(texts), labelling("--labels", "PER,ORG")
    rules = save_phrases(words, 1_000_000 * size // ROWS)
    yield "--rules, a million phrases", lambda: text(texts), labelling("--rules", rules)
    yield "--rules with no model", lambda: text(texts), labelling("--rules", rules, "-m", "rules")
    yield "pii", lambda: text(texts), labelling("-m", "pii")
    yield "--redact", lambda: text(texts), labelling("--redact")
    yield "--redact --numbered", lambda: text(texts), labelling("--redact", "--numbered")
    files = python("import sys, tagbeam; tagbeam.label_files(*sys.argv[1:])")
    yield "API: label_files, .jsonl", partial(other_format, "jsonl"), files
    yield "API: redact", lambda: text(texts), python(_LOAD + "tagbeam.load('pii').label_table(table, redact=True)")
    yield "API: label_table", lambda: text(texts), python(_LOAD + "tagbeam.load().label_table(table)")
    strings = python(_LOAD + "tagbeam.load().label(table['text'].to_pylist())")
    yield "API: label, a million strings", lambda: text(rows_of(tokens_of(novels()[: 4 * size]), 5)[: 10**6]), strings
    yield "Beam: LabelParquet", lambda: text(texts), python(_BEAM + "tagbeam.LabelParquet(*sys.argv[1:]); p.run()")
    tables = "beam.io.ReadFromParquetBatched(sys.argv[1]) | tagbeam.LabelTables(); p.run()"
    yield "Beam: LabelTables", lambda: text(texts), python(_BEAM + tables)


def one_word(like: Path) -> Path:
    """An input that the same command takes, whose time is taken off as that of starting."""
    word = pa.array(["Hello"])
    return (
        save_as("txt", word, "one-word") if like.suffix == ".txt" else save("one-word", {"title": word, "text": word})
    )


def latencies() -> list[list[str]]:
    ten_rows, sentence = save("ten", {"text": novels()[500:510]}), "Maria Lopez flew to New York on Monday to see Tom."
    times = {
        "tagbeam --help": min(measure([TAGBEAM, "--help"], None).seconds for _ in range(3)),
        "tagbeam tag": min(measure([TAGBEAM, "tag", sentence], None).seconds for _ in range(3)),
        "tagbeam label, ten rows": min(run_once(labelling(), ten_rows, None).seconds for _ in range(3)),
    }
    return [[name, f"{seconds:.3g}"] for name, seconds in times.items()]


def every_core(size: int) -> list[list[str]]:
    """One large file of each format, beside the same rows in Parquet."""
    texts, command = novels()[: 10 * size], labelling()
    start, tokens = start_up(command, None), count_tokens(texts)
    sources = [save("workload", {"text": texts}), *(save_as(e, texts) for e in ("jsonl", "jsonl.zst", "csv"))]
    costs = [run_once(command, source, None) for source in sources]
    speeds = [tokens / (cost.seconds - start) for cost in costs]
    return [
        ["".join(source.suffixes), f"{speed:,.0f}", f"{speed / speeds[0]:.2f}", f"{cost.megabytes:.0f}"]
        for source, speed, cost in zip(sources, speeds, costs, strict=True)
    ]


def main(word: str = "", size: str = str(ROWS)) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    rows, ordinary, starts, cores = [], None, {}, f"{len(os.sched_getaffinity(0))} cores"
    for name, write, command in workloads(int(size)):
        if ordinary and word not in name:
            continue
        source, tokens = write()
        starts[command] = starts.get(command) or min(run_once(command, one_word(source)).seconds for _ in range(2))
        cost = run_once(command, source)
        speed = tokens / (cost.seconds - starts[command])
        ordinary = ordinary or speed
        rows.append([name, f"{speed:,.0f}", f"{speed / ordinary:.2f}", f"{cost.megabytes:.0f}"])
    print(table([["one core", "tokens/s", "ratio", "MB"], *rows]))
    if word in "format":
        print(table([[f"one large file, {cores}", "tokens/s", "ratio", "MB"], *every_core(int(size))]))
    print(table([[cores, "seconds"], *latencies()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
