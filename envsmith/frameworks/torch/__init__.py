"""PyTorch: how to measure a build, probe it and check it in a job."""
