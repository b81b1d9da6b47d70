"""How speed follows the number of tags and of cores: python -m benchmarks.scaling

The cases take turns and each keeps its best time, since a shared machine's speed drifts.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import tagbeam
from benchmarks.accuracy import model_file
from benchmarks.timing import WORK, count_tokens, labelling, novels, run_once, save
from tagbeam.schemas.model_info import ONNX_FILE
from tagbeam.schemas.tags import TagSet
from tagbeam.terminal import table
from tagbeam.training.network.model_folder import TrainedModel

ROWS, ROUNDS = 45_000, 2


def with_73_tags(source: Path) -> Path:
    """The 17-tag model with 14 more labels that it never predicts, so that only decoding differs."""
    model = TrainedModel.load(source.parent)
    tag_set = TagSet.iobes((*model.info.tag_set.labels, *(f"Z{number:02}" for number in range(14))))
    tagger = model.retagged(model.tagger.settings, tag_set)
    tagger.output.bias.data[len(model.info.tag_set.names) :] = -20
    replace(model, tagger=tagger, info=replace(model.info, tag_set=tag_set)).save(WORK / "73-tags")
    tagbeam.to_onnx(WORK / "73-tags", WORK / "73-tags" / ONNX_FILE)
    return WORK / "73-tags"


def main() -> None:
    default, texts = model_file("conll2003-en-1"), novels()[:ROWS]
    sources = [save("one-word", {"text": ["Hello"]}), save("scaling", {"text": texts})]

    def job(model: Path, cores: int = 1):
        return lambda source: run_once(labelling("-m", model), source, cores).seconds

    def two_jobs(source: Path) -> float:
        """One job on each core: what the hardware itself gives two cores."""

        def on_core(core: int) -> float:
            os.sched_setaffinity(0, [core])  # of this thread
            return job(default)(source)

        with ThreadPoolExecutor(2) as threads:
            return sum(threads.map(on_core, sorted(os.sched_getaffinity(0))[:2])) / 4

    cases = {
        "17 tags, one core": job(default),
        "two cores": job(default, 2),
        "two separate jobs": two_jobs,
        "45 tags (chunks)": job(model_file("conll2000")),
        "73 tags": job(with_73_tags(default)),
    }
    rounds = [{name: [case(source) for source in sources] for name, case in cases.items()} for _ in range(ROUNDS)]
    seconds = {name: min(r[name][1] for r in rounds) - min(r[name][0] for r in rounds) for name in cases}
    tokens, first = count_tokens(texts), next(iter(seconds.values()))
    rows = [[name, f"{tokens / spent:,.0f}", f"{first / spent:.2f}"] for name, spent in seconds.items()]
    print(table([["", "tokens/s", "ratio"], *rows]))


if __name__ == "__main__":
    main()
