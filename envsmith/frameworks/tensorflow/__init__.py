"""TensorFlow: how to measure a build, probe it, check it in a job and compile it."""
