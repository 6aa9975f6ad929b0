version: 1
name: tf1-ampere
description: TensorFlow 1 code, tf.contrib included, on Ampere GPUs, through NVIDIA's build of 1.15.

# This build comes from NVIDIA's own package index, which is reported retired, and envsmith has not proven it.
# Code that does without tf.contrib also runs on `tensorflow: "2.5"`, through tf.compat.v1.
tensorflow: "1.15"
flavor: nvidia

targets:
  ampere:
    gpu: [A100, RTX 3090]
