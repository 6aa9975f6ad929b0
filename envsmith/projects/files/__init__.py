"""Reading a project's dependency files."""
