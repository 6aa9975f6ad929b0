"""Changing an environment that exists: `add`, `drop` and `upgrade`. Start at apply.py."""
