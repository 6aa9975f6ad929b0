version: 1
name: stored
description: Every key that a recipe for the test channel can have.
tensorflow: 2.22.0
python: 3.11
pip: [pandas]
conda: [tool]
channels: [https://channel.example/lab]
pins: strict
exclude_newer: 2026-06-01
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  laptop: {gpu: none, platform: linux-64, glibc: 2.28}
