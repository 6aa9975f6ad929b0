"""One adapter each for uv, py-rattler and git. What they say is parsed here, once."""
