"""TensorFlow: how to measure a build, wire it, probe it and compile it."""
