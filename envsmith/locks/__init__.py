"""A lock, and the files that hold one: conda-lock.yml, environment.yml and packs."""
