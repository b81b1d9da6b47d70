"""spaCy's NER alone, Parquet to Parquet, in spaCy's own environment: python spacy_peer.py MODEL INPUT OUTPUT BATCH

With `+openblas` after MODEL it multiplies with NumPy, since spaCy's BLIS has only a plain kernel for recent AMD CPUs.
"""

import sys

import pyarrow as pa
import pyarrow.parquet as pq
import spacy
from spacy.tokens import Doc
from thinc.api import NumpyOps, set_current_ops

name, openblas, _ = sys.argv[1].partition("+openblas")
if openblas:
    set_current_ops(NumpyOps(use_blis=False))
nlp = spacy.load(name, enable=["ner", "transformer"] if name.endswith("trf") else ["ner"])
table = pq.read_table(sys.argv[2])
rows = table["text"].to_pylist()
size = int(sys.argv[4])
if isinstance(rows[0], str):
    spans = [
        [{"label": e.label_, "text": e.text, "start": e.start_char, "end": e.end_char} for e in document.ents]
        for document in nlp.pipe(rows, batch_size=size)
    ]
else:  # documents, as lists of sentences of tokens
    spans = []
    for row in rows:
        found, first = [], 0
        for sentence in nlp.pipe((Doc(nlp.vocab, tokens) for tokens in row), batch_size=size):
            found += [
                {"label": e.label_, "text": e.text, "start": first + e.start, "end": first + e.end}
                for e in sentence.ents
            ]
            first += len(sentence)
        spans.append(found)
pq.write_table(table.append_column("ner", pa.array(spans)), sys.argv[3], compression="zstd")
