"""What an output folder holds, for people to read."""
