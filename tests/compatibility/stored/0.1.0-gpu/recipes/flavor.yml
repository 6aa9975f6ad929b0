version: 1
name: flavor
tensorflow: '1.15'
flavor: 'nvidia'
channels: [https://channel.example/lab]
variables: {TF_CPP_MIN_LOG_LEVEL: 1}
targets:
  lab:
    platform: 'linux-64'
    gpu: 'A100'
