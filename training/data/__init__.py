"""Labelled files and word vectors."""
