"""The GPU path: python -m benchmarks.cuda [--bert MODEL]

With a GPU it times the whole command beside BERT. Without one it times the host's part alone, which bounds any GPU.
For a GPU the text is repeated, which spares the host its new words: about a tenth of its work on a large corpus.
"""

import argparse
import importlib.util
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks.peers import BERT
from benchmarks.timing import WORK, count_tokens, labelling, novels, run_once, save, start_up, wikipedia
from tagbeam.cli.main import main as command_line
from tagbeam.pipeline.annotators import onnx_model
from tagbeam.pipeline.system import cards
from tagbeam.pipeline.system.hardware import usable_cores
from tagbeam.pipeline.system.onnx_sessions import cpu_session, resolve_device
from tagbeam.schemas.model_info import INTEREST_OUTPUT

_CARD_BYTES = 80 << 30


def copies(texts: pa.Array, count: int) -> tuple[Path, int]:
    shutil.rmtree(WORK / "copies", ignore_errors=True)
    first = save("copies/0", {"text": texts})
    for number in range(1, count):
        first.with_stem(str(number)).hardlink_to(first)
    return first.parent, count * count_tokens(texts)


def instant_graph(outputs, inputs, _):
    """Stands in for a GPU that takes no time. Of 16 words, two are of interest: one is a span, and one is doubted."""
    if outputs == [INTEREST_OUTPUT]:
        return [np.where(np.arange(len(inputs["word_ids"]) + 1) % 8 == 7, 0, -9).astype(np.float32)[:, None]]
    kinds = (inputs["tokens"] & 15).astype(np.uint8)
    tags = (kinds == 7).view(np.int8) * np.int32(4)
    return tags, *[1 - (kinds == 15) * np.float32(0.1)] * 2


def label_without_a_gpu(source: str, output: str) -> int:
    fakes = {
        "card_memories": lambda: [cards.CardMemory(_CARD_BYTES, _CARD_BYTES)],
        "_register_arena": lambda card, budget: None,
        "cuda_session": lambda model, _: SimpleNamespace(
            run=instant_graph, get_modelmeta=cpu_session(model).get_modelmeta
        ),
    }
    with patch.multiple(cards, **fakes), patch.object(onnx_model, "resolve_device", lambda _: "cuda"):
        return command_line(["label", source, output])


def report(name: str, command, source: Path, tokens: int, cores: int | None = None) -> None:
    start, seconds = start_up(command, cores), run_once(command, source, cores).seconds
    print(
        f"{name}: {tokens / (seconds - start):,.0f} tokens/s ({tokens:,} in {seconds:.1f} s, {start:.1f} s to start)",
        flush=True,
    )


def main(bert_model: str) -> None:
    def bert(source, output):
        return [sys.executable, "-m", "benchmarks.peers", "bert", bert_model, source, output, 65_536]

    def host(source, output):
        return [sys.executable, "-m", "benchmarks.cuda", "--host", source, output]

    texts = {"Wikipedia": wikipedia(), "novels": novels()[:110_000]}
    if resolve_device("auto") == "cuda":
        for name, text in texts.items():
            report(f"tagbeam, {name}", labelling("--device", "cuda"), *copies(text, 4 * usable_cores()))
        some = texts["Wikipedia"][:30_000]
        if importlib.util.find_spec("transformers"):
            report("bert-base-NER in bfloat16, Wikipedia", bert, save("bert", {"text": some}), count_tokens(some))
        return
    print("There is no GPU, or no GPU runtime, so only the host is timed.")
    texts = {"Wikipedia": pa.concat_arrays([wikipedia(), wikipedia("en-wikipedia-2014")]), "novels": novels()}
    for name, text in texts.items():
        source, tokens = copies(text, 1)
        for cores in sorted({1, usable_cores()}):
            report(f"Host alone, {name}, {cores} cores", host, source, tokens, cores)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bert", default=BERT, help="its name or folder")
    parser.add_argument("--host", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    sys.exit(label_without_a_gpu(*arguments.host) if arguments.host else main(arguments.bert))
