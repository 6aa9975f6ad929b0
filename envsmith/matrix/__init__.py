"""The typed rows of matrices/, and the files that hold measurements."""
