version: 2
name: torch1-ampere
description: PyTorch 1.10 code on Ampere GPUs, for which PyPI's build of 1.10 has no kernels.

# The wheel for CUDA 11 comes from PyTorch's own index. A site that cannot reach it gets conda-forge's build.
torch: "1.10"

pip:
  - torchvision

targets:
  ampere:
    gpu: [A100, RTX 3090]
  cpu:
    gpu: none
