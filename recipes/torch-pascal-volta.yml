version: 2
name: torch-pascal-volta
description: The newest PyTorch that still has kernels for Pascal and Volta GPUs.

# Each target gets the newest build that runs on all of its GPUs, so their versions can differ.
torch: latest

pip:
  - torchvision

targets:
  volta:
    gpu: V100
  pascal:
    gpu: [GTX 1080 Ti, P100]
