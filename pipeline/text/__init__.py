"""From a column of text to tokens and sentences."""
