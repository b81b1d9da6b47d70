"""A job and its output folder: planning, resuming and committing."""
