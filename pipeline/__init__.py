"""From Parquet to labelled Parquet. Only the `beam_*` modules import Beam."""
