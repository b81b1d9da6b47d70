"""Corpora, scores, the model and its training loop."""
