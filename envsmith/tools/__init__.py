"""One adapter each for uv, py-rattler, conda-lock and git. What they say is parsed here, once."""
