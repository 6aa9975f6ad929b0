"""What the cache holds, which of it environments need, and deleting the rest."""
