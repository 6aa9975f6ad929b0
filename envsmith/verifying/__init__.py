"""From an environment to findings."""
