"""Precision, recall and their kin."""
