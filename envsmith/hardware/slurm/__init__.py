"""Finding out what a Slurm cluster has, and placing a job on it."""
