"""spaCy's NER alone, Parquet to Parquet, in spaCy's own environment: python spacy_peer.py MODEL INPUT OUTPUT BATCH"""

import sys

import pyarrow as pa
import pyarrow.parquet as pq
import spacy
from spacy.tokens import Doc

TYPES = {"PERSON": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC"}

nlp = spacy.load(sys.argv[1], enable=["ner", "transformer"] if sys.argv[1].endswith("trf") else ["ner"])
table = pq.read_table(sys.argv[2])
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
    for document in nlp.pipe(rows if raw else (Doc(nlp.vocab, row) for row in rows), batch_size=int(sys.argv[4]))
]
pq.write_table(table.append_column("ner", pa.array(spans)), sys.argv[3], compression="zstd")
