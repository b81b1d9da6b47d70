"""spaCy's NER alone, Parquet to Parquet, in spaCy's own environment: python spacy_peer.py INPUT OUTPUT BATCH"""

import sys

import pyarrow as pa
import pyarrow.parquet as pq
import spacy
from spacy.tokens import Doc

TYPES = {"PERSON": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC"}

nlp = spacy.load("en_core_web_sm", enable=["ner"])
table = pq.read_table(sys.argv[1])
rows = table["text"].to_pylist()
raw = isinstance(rows[0], str)
spans = [
    [
        {
            "label": TYPES.get(entity.label_, entity.label_),
            "text": entity.text,
            "start": entity.start_char if raw else entity.start,
            "end": entity.end_char if raw else entity.end,
        }
        for entity in document.ents
    ]
    for document in nlp.pipe(rows if raw else (Doc(nlp.vocab, row) for row in rows), batch_size=int(sys.argv[3]))
]
pq.write_table(table.append_column("ner", pa.array(spans)), sys.argv[2], compression="zstd")
