version: 2
name: jax-flax
description: The newest JAX that runs on each kind of machine, with the Flax and Optax of its time.

jax: latest

pip:
  - flax
  - optax

targets:
  gpu:
    gpu: [A100, RTX 4090, H100]
  cpu:
    gpu: none
