"""One job on two cores beside two separate jobs: python -m benchmarks.scaling [MODEL]

The cases take turns and each keeps its best time, since a shared machine's speed drifts.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.timing import count_tokens, labelling, run_once, save, wikipedia
from tagbeam.terminal import table

ROUNDS = 3


def main(model: str) -> None:
    texts = wikipedia()
    sources = [save("one-word", {"text": ["Hello"]}), save("scaling", {"text": texts})]

    def job(source: Path, cores: int = 1) -> float:
        return run_once(labelling("-m", model), source, cores).seconds

    def two_jobs(source: Path) -> float:
        """One job on each core: what the hardware itself gives two cores."""

        def on_core(core: int) -> float:
            os.sched_setaffinity(0, [core])  # of this thread
            return job(source)

        with ThreadPoolExecutor(2) as threads:
            return sum(threads.map(on_core, sorted(os.sched_getaffinity(0))[:2])) / 4

    cases = {"one core": job, "two cores": lambda source: job(source, 2), "two separate jobs": two_jobs}
    rounds = [{name: [case(source) for source in sources] for name, case in cases.items()} for _ in range(ROUNDS)]
    seconds = {name: min(r[name][1] for r in rounds) - min(r[name][0] for r in rounds) for name in cases}
    tokens, first = count_tokens(texts), next(iter(seconds.values()))
    rows = [[name, f"{tokens / spent:,.0f}", f"{first / spent:.2f}"] for name, spent in seconds.items()]
    print(table([["", "tokens/s", "ratio"], *rows]))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "ner")
