"""The compiler inside an environment, and the packages that are built with it."""
