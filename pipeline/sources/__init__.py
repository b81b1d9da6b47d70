"""Finding inputs, cutting them into units, and reading those in batches."""
