"""Activating an environment in the shell that the user works in."""
