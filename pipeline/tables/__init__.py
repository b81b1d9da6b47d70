"""An Arrow table in, and a labelled one out."""
