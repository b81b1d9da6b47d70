"""The tagger in PyTorch, and its folder on disk."""
