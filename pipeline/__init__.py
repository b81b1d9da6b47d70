"""From tables to labelled Parquet."""
