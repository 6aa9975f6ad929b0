"""The end of a job script's check. It runs in the environment's own Python, where `stop` ends the job."""

CODE = """\
import torch  # noqa: E402 (slow, so it comes last)

if not torch.cuda.is_available():
    stop("PyTorch does not list the GPU")
"""
