"""From a stack and a request to a lock."""
