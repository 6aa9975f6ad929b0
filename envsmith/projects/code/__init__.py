"""Reading a project's own code, without running any of it."""
