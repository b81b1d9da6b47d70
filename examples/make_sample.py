"""Write sample.txt as Parquet, a line a row: python examples/make_sample.py OUTPUT.parquet"""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

lines = Path(__file__).with_name("sample.txt").read_text(encoding="utf-8").splitlines()
output = Path(sys.argv[1])
output.parent.mkdir(parents=True, exist_ok=True)
pq.write_table(pa.table({"id": range(len(lines)), "text": lines}), output)
