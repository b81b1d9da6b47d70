"""spaCy's PhraseMatcher, in spaCy's own environment: python phrase_matcher_peer.py RULES.csv INPUT.parquet

It prints the CPU seconds for loading, for tokenizing and for matching, and the number of spans.
"""

import csv
import gc
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import spacy
from spacy.matcher import PhraseMatcher
from spacy.util import filter_spans

gc.disable()  # it would slow the loading
nlp, texts = spacy.blank("en"), pq.read_table(sys.argv[2])["text"].to_pylist()
started, matcher = time.process_time(), PhraseMatcher(nlp.vocab)
with Path(sys.argv[1]).open(encoding="utf-8", newline="") as file:
    matcher.add("NAME", nlp.tokenizer.pipe(rule["text"] for rule in csv.DictReader(file)))
loaded = time.process_time()
documents = list(nlp.tokenizer.pipe(texts))
tokenized = time.process_time()
spans = sum(len(filter_spans(matcher(document, as_spans=True))) for document in documents)
print(loaded - started, tokenized - loaded, time.process_time() - tokenized, spans)
