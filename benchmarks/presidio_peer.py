"""Presidio with `en_core_web_lg`, in its own environment.

It reads a JSON list of lists of texts, and prints for each list the CPU seconds and each text's spans.
"""

import json
import sys
import time

import tldextract
from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine

# The default would download the list of public suffixes.
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)

engine = BatchAnalyzerEngine(AnalyzerEngine())


def run(texts: list[str]) -> dict:
    started = time.process_time()
    results = engine.analyze_iterator(texts, "en", batch_size=64)
    seconds = time.process_time() - started
    return {"seconds": seconds, "spans": [[(r.entity_type, r.start, r.end) for r in found] for found in results]}


json.dump([run(texts) for texts in json.load(sys.stdin)], sys.stdout)
