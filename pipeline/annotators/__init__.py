"""Tokens in, scored spans out."""
