"""The `tagbeam` command."""
