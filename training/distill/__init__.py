"""Labels from slow teachers."""
