"""The typed rows of matrices/. Nothing here writes."""
