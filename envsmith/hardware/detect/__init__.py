"""Finding out what this machine has."""
