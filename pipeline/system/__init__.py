"""The machine: storage, cores and cards, threads and processes."""
