version: 2
name: plugin
jax: '0.6.2'
python: '3.11'
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-64'
    gpu: 'V100'
