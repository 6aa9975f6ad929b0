version: 2
name: tf1-ampere
description: TensorFlow 1 code, tf.contrib included, on Ampere GPUs, through TensorFlow 2.5's kernels.

tensorflow: "1.15"
flavor: compat

targets:
  ampere:
    gpu: [A100, RTX 3090]
